import signal
import socket
import threading
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand

from webapp.jobs import sweeper
from webapp.jobs.models import Job, Worker
from webapp.jobs.outages import surviving
from webapp.ops import listening, setup, supervisor
from webapp.ops.management.commands.worker import add_worker_count


class Command(BaseCommand):
    help = "Run the web server, the workers and the scheduler. Ctrl-C stops all of them."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        listening.add_arguments(parser)
        add_worker_count(parser)

    def handle(self, *, host: str, port: int, workers: int, **_: Any) -> None:
        stopping = threading.Event()
        # The socket is ours, so a request that comes while the web server restarts waits and is not refused.
        with setup.hold_folder(), listening.listen(host, port) as listener:
            setup.prepare()
            for folder in (settings.SCRATCH / "spool", settings.FILE_UPLOAD_TEMP_DIR):
                for path in folder.iterdir():
                    if path.is_file():
                        path.unlink(missing_ok=True)
            sweeper.watch(trust_silence=False)
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                    signal.signal(number, lambda *_: stopping.set())
            worker = supervisor.Child("worker", "--workers", str(workers))
            web = supervisor.Child("web", "--socket", str(listener.fileno()), descriptors=[listener.fileno()])
            try:
                print(listening.welcome(listener), flush=True)
                threading.Thread(target=sweeper.run, daemon=True).start()
                while not stopping.wait(0.2):
                    worker.revive()
                    web.revive()
            finally:
                with surviving():
                    # Celery takes seconds to stop even when idle, so the jobs table says when it may be ended.
                    supervisor.stop([worker, web], settled=lambda: web.process.poll() is not None and _idle())
                    sweeper.watch(trust_silence=False)


def _idle() -> bool:
    ours = Worker.objects.filter(host=socket.gethostname()).values("pk")
    return not Job.objects.filter(state=Job.State.RUNNING, worker__in=ours).exists()
