import threading
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand

from webapp.jobs import sweeper
from webapp.ops import listening, setup, supervisor, workforce


class Command(BaseCommand):
    help = "Run the web server, the workers and the scheduler. Ctrl-C stops all of them."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        listening.add_arguments(parser)
        workforce.add_arguments(parser)

    def handle(self, *, host: str, port: int, workers: int, **_: Any) -> None:
        # The socket is ours, so a request that comes while the web server restarts waits and is not refused.
        with setup.hold_folder(), listening.listen(host, port) as listener:
            setup.prepare()
            for folder in (settings.SCRATCH / "spool", settings.FILE_UPLOAD_TEMP_DIR):
                for path in folder.iterdir():
                    if path.is_file():
                        path.unlink(missing_ok=True)
            sweeper.watch(trust_silence=False)
            print(listening.welcome(listener), flush=True)
            threading.Thread(target=sweeper.run, daemon=True).start()
            web = supervisor.Child("web", "--socket", str(listener.fileno()), descriptors=[listener.fileno()])
            workforce.run(workers, beside=[web])
