import os
import socket
from argparse import ArgumentParser, ArgumentTypeError
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand

from webapp.ops import download, supervisor


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError("must be a whole number above 0")
    return int(text)


def add_worker_count(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--workers", type=_count, default=settings.WORKERS, help="photos to work on at once (default %(default)s)"
    )


class Command(BaseCommand):
    help = "Run workers, with no web server and no scheduler."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_worker_count(parser)

    def handle(self, *, workers: int, **_: Any) -> None:
        from webapp.celery import app

        supervisor.follow_supervisor()
        if not os.environ.get("FACEMEND_DESCRIPTOR", "").removeprefix("sface"):
            download.fetch_in_background()
        worker = app.Worker(
            hostname=f"{os.getpid()}@{socket.gethostname()}",
            pool_cls="prefork",
            concurrency=workers,
            quiet=True,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        worker.start()
        raise SystemExit(worker.exitcode)
