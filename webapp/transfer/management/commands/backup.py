from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings

from webapp.accounts.audit import counted, operator
from webapp.errors import Refusal
from webapp.ops import setup
from webapp.transfer import backup
from webapp.transfer.files import FileCommand, new_file


class Command(FileCommand):
    help = "Copy the accounts, galleries, photos and results to one file. The server can go on running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path, help="the ZIP to write")
        parser.add_argument("--replace", action="store_true", help="write over FILE, once the new backup is complete")

    def handle(self, *, file: Path, replace: bool, **_: Any) -> None:
        backup.require_embedded()
        if not backup.database_path().exists():
            raise Refusal(f"There is no installation in {settings.HOME}. Is FACEMEND_HOME set as for the server?")
        setup.prepare()
        with new_file(file, replace=replace) as output:
            count = backup.write_backup(output, actor=operator())
        self.stdout.write(f"Wrote {file}: {counted(count, 'photo')}, {file.stat().st_size / 1e6:,.1f} MB.")
