import io
from argparse import ArgumentParser
from collections import Counter
from pathlib import Path, PurePosixPath
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from tqdm import tqdm

from recovery.images import find_photos
from webapp.accounts.audit import counted, operator
from webapp.galleries.services import find_gallery
from webapp.photos import intake
from webapp.photos.models import Batch


class Command(BaseCommand):
    help = "Queue the photos of a folder on this server, and skip those that the gallery has seen."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", metavar="DIR", type=Path, help="searched with all its subfolders")
        parser.add_argument("--gallery", metavar="NAME", required=True, help="an existing gallery")
        parser.add_argument("--enroll", action="store_true", help="enroll a subfolder per person, instead of analysing")

    def handle(self, *args: Any, folder: Path, gallery: str, enroll: bool, **options: Any) -> None:
        target = find_gallery(gallery)
        if not target:
            raise CommandError(f"There is no gallery named “{gallery}”. Create it in the browser first.")
        if not folder.is_dir():
            raise CommandError(f"{folder} is not a folder.")
        kind = Batch.Kind.ENROL if enroll else Batch.Kind.ANALYSE
        batch = None
        counts: Counter[str] = Counter()
        for path in tqdm(find_photos([folder]), unit="photo", disable=None):
            name = PurePosixPath(path.relative_to(folder).as_posix())
            person = intake.folder_person(name) if enroll else ""
            try:
                file, problem = path.open("rb"), ""
            except OSError as error:
                file, problem = io.BytesIO(), f"This file cannot be read: {error.strerror}."
            with file:
                if not problem and intake.has_seen(target, kind, file, str(name), person):
                    counts["seen"] += 1
                    continue
                batch = batch or intake.start_batch(kind, target, actor=operator(), name=folder.resolve().name)
                photo = intake.add_file(batch, file, str(name), person=person, bulk=True, problem=problem)
            counts["skipped" if photo.skipped else "queued"] += 1
            if photo.skipped:
                tqdm.write(f"{photo.name}: {photo.skipped}", file=self.stderr)
        queued = counted(counts["queued"], "photo")
        self.stdout.write(f"Queued {queued}; {counts['seen']:,} seen before, {counts['skipped']:,} unusable.")
        if batch:
            self.stdout.write(f"Follow them at {batch.get_absolute_url()}")
