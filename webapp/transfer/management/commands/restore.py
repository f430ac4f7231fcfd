from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings

from webapp.ops import setup
from webapp.transfer import backup, restoring
from webapp.transfer.files import FileCommand


class Command(FileCommand):
    help = "Put a backup in place, with the server stopped. To restore the faces in a photo, use `facemend recover`."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path, help="written by `facemend backup`")
        parser.add_argument("--replace", action="store_true", help="delete the installation that is there")

    def handle(self, *, file: Path, replace: bool, **_: Any) -> None:
        backup.require_embedded()
        with setup.hold_folder():
            created = restoring.restore_backup(file, replace=replace)
            setup.prepare()
        self.stdout.write(f"Restored the backup of {created[:16].replace('T', ' ')} UTC to {settings.HOME}.")
