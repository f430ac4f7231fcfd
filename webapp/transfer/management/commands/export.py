from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from webapp.accounts.audit import counted, operator
from webapp.errors import Refusal
from webapp.galleries.services import find_gallery
from webapp.ops import setup
from webapp.transfer.exporting import export_gallery
from webapp.transfer.files import FileCommand, new_file


class Command(FileCommand):
    help = "Write a gallery's people and their photos to a ZIP, with a folder for each person."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path, help="the ZIP to write")
        parser.add_argument("--gallery", metavar="NAME", required=True)
        parser.add_argument("--replace", action="store_true", help="write over FILE if it exists")

    def handle(self, *, file: Path, gallery: str, replace: bool, **_: Any) -> None:
        setup.prepare()
        if not (source := find_gallery(gallery)):
            raise Refusal(f"There is no gallery named “{gallery}”.")
        with new_file(file, replace=replace) as output:
            output.writelines(export_gallery(source, actor=operator()))
        self.stdout.write(f"Wrote {counted(source.people.count(), 'person', 'people')} to {file}.")
