from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from webapp.accounts.audit import operator
from webapp.errors import Conflict, Refusal
from webapp.galleries.services import find_gallery
from webapp.jobs.models import Worker
from webapp.ops import setup
from webapp.transfer.files import FileCommand
from webapp.transfer.importing import import_gallery


class Command(FileCommand):
    help = "Enroll the people of an exported gallery, or of any ZIP with a folder for each person."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path, help="the ZIP to read")
        parser.add_argument(
            "--gallery",
            metavar="NAME",
            default="",
            help="the gallery to add to, which is made if it is new (default: a new one, named as in the export)",
        )

    def handle(self, *, file: Path, gallery: str, **_: Any) -> None:
        setup.prepare()
        if file.is_dir():
            raise Refusal(f"{file} is a folder. Enroll it with `facemend add --enroll`.")
        try:
            with file.open("rb") as source:
                batch = import_gallery(source, file.name, name=gallery, into=find_gallery(gallery), actor=operator())
        except Conflict as conflict:
            raise Refusal(f"{conflict} Use --gallery to add to it, or to give another name.") from None
        self.stdout.write(f"Queued for the gallery “{batch.gallery}”. Follow it at {batch.get_absolute_url()}")
        if not Worker.objects.alive().exists():
            self.stdout.write("No worker is running. The people are enrolled once `facemend serve` runs.")
