import os
import socket
from argparse import SUPPRESS, ArgumentParser
from typing import Any

from django.core.management import BaseCommand

from webapp.ops import supervisor, workforce


class Command(BaseCommand):
    help = "Run workers, with no web server and no scheduler."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        workforce.add_arguments(parser)
        parser.add_argument("--child", action="store_true", help=SUPPRESS)

    def handle(self, *, workers: int, child: bool, **_: Any) -> None:
        if child:
            _work()
        else:
            workforce.run(workers)


def _work() -> None:
    """Celery's own pool will not do: on the embedded broker, a child that is killed while idle stalls it for good."""
    from webapp.celery import app
    from webapp.jobs import tasks

    supervisor.follow_supervisor()
    tasks.process().start()
    worker = app.Worker(
        hostname=f"{os.getpid()}@{socket.gethostname()}",
        pool_cls="solo",
        concurrency=1,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    worker.start()
    os._exit(worker.exitcode or 0)  # an orderly exit can crash a thread that is inside the engine
