from argparse import SUPPRESS, ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand
from django.db import connection
from django.urls import get_resolver
from gunicorn.app.base import BaseApplication

from webapp.ops import listening, setup, supervisor


class Server(BaseApplication):
    def __init__(self, **options: Any) -> None:
        self.options = options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            if name in self.cfg.settings:
                self.cfg.set(name, value)

    def load(self) -> Any:
        from webapp.celery import app
        from webapp.wsgi import application

        # Import now what the first request would otherwise wait for.
        get_resolver().reverse_dict  # noqa: B018
        app.amqp  # noqa: B018
        return application


class Command(BaseCommand):
    help = "Bring the database up to date and run the web server, with no worker and no scheduler."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        listening.add_arguments(parser)
        parser.add_argument("--socket", type=int, help=SUPPRESS)

    def handle(self, *, host: str, port: int, socket: int | None, **_: Any) -> None:
        supervisor.follow_supervisor()
        if socket is None:
            listener = listening.listen(host, port)
            setup.prepare()
            print(listening.welcome(listener), flush=True)
            connection.close()
            socket = listener.detach()
        Server(
            bind=f"fd://{socket}",
            workers=settings.WEB_PROCESSES,
            # Threads, because a request may spend a long time waiting for a worker or for a slow upload.
            worker_class="gthread",
            threads=settings.WEB_THREADS,
            preload_app=True,
            graceful_timeout=supervisor.STOP_SECONDS - 2,
            timeout=120,
            loglevel="warning",
            umask=0o077,
            control_socket_disable=True,
        ).run()
