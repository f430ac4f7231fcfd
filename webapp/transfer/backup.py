"""Copy an embedded installation to one ZIP while it runs, with rows and files as they were at one moment.

Files are pinned by hard links, so that a photo deleted while the ZIP is written is still there to be copied. Most are
linked with no lock held. The database's write lock is then taken just long enough to link what has changed meanwhile
and to begin reading the rows.
"""

import json
import os
import shutil
import sqlite3
import uuid
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import timedelta
from importlib.metadata import version
from pathlib import Path
from typing import IO, NamedTuple

from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone
from tqdm import tqdm

from webapp.accounts.audit import Action, record
from webapp.errors import Refusal
from webapp.photos.models import Discarded, Photo, Result, Run

FORMAT = 1
MANIFEST = "backup.json"
DATABASE = "facemend.sqlite3"
MEDIA = "media"
KEPT = ("secret_key", "models", "descriptor.json")  # the rest of the data folder is scratch and caches
LONGEST_BACKUP = timedelta(days=1)
# No worker will finish these, and the calls' pictures are never kept.
FORGET_PROCESSES = """
    DELETE FROM jobs_worker;
    DELETE FROM jobs_job WHERE json_extract(args, '$.files') IS NOT NULL;
    UPDATE jobs_job SET state = 'queued' WHERE state = 'running';
"""


class Holding(NamedTuple):
    """The folders of a photo and of its runs. `mark` changes whenever the files in them do."""

    folders: tuple[str, ...]
    mark: tuple


def require_embedded() -> None:
    if connection.vendor != "sqlite" or settings.S3_BUCKET:
        raise Refusal("This is for SQLite and local files. Back up PostgreSQL and S3 with their own tools.")


def database_path() -> Path:
    return Path(connection.settings_dict["NAME"])


def write_backup(file: IO[bytes], *, actor: str) -> int:
    """Returns the number of photos in it."""
    record(actor, Action.EXPORTED, "made a backup of the installation")
    with _staging() as staging:
        links = _freeze(staging)
        about = {"format": FORMAT, "release": version("facemend"), "created": timezone.now().isoformat()}
        with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
            archive.writestr(MANIFEST, json.dumps(about))
            archive.write(staging / DATABASE, DATABASE, zipfile.ZIP_DEFLATED, 1)
            for entry in (settings.HOME / name for name in KEPT):
                for path in filter(Path.is_file, [entry, *entry.rglob("*")]):
                    archive.write(path, path.relative_to(settings.HOME))
            for files in tqdm(links, unit="photo", disable=None):
                for name, link in files.items():
                    archive.write(link, f"{MEDIA}/{name}")
    return len(links)


@contextmanager
def _staging() -> Iterator[Path]:
    """A folder on the photos' own file system. If this process is killed, the sweep removes it."""
    note = Discarded.objects.create(folder=f"backup-{uuid.uuid4().hex}", due=timezone.now() + LONGEST_BACKUP)
    folder = Path(settings.MEDIA_ROOT, note.folder)
    try:
        folder.mkdir(mode=0o700, parents=True)
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        note.delete()


def _freeze(staging: Path) -> list[dict[str, Path]]:
    """Put a copy of the database in `staging`. Returns each of its photos' files, from storage name to link."""
    linked = {holding: _link(holding, staging) for holding in _holdings()}
    with closing(sqlite3.connect(database_path())) as source, closing(sqlite3.connect(staging / DATABASE)) as copy:
        with transaction.atomic():
            links = [linked[holding] if holding in linked else _link(holding, staging) for holding in _holdings()]
            source.executescript("BEGIN; SELECT count(*) FROM sqlite_master;")
        source.backup(copy)
        copy.execute("PRAGMA journal_mode=DELETE")
        copy.execute("DELETE FROM photos_discarded")
        copy.executescript(FORGET_PROCESSES)
    return links


def _holdings() -> list[Holding]:
    runs = defaultdict(list)
    for photo_id, folder in Run.objects.values_list("photo", "folder"):
        runs[photo_id].append(folder)
    patches = Counter(Result.objects.filter(patch__isnull=False).order_by().values_list("run__photo", flat=True))
    photos = Photo.objects.filter(skipped="").values_list("pk", "uuid", "job", "job__finished")
    return [Holding((Photo(uuid=name).folder, *runs[pk]), (*job, patches[pk])) for pk, name, *job in photos]


def _link(holding: Holding, staging: Path) -> dict[str, Path]:
    links = {}
    for folder in holding.folders:
        with suppress(FileNotFoundError), os.scandir(Path(settings.MEDIA_ROOT, folder)) as entries:
            for entry in entries:
                with suppress(FileNotFoundError):
                    if entry.is_file():
                        os.link(entry, link := staging / uuid.uuid4().hex)
                        links[f"{folder}/{entry.name}"] = link
    return links
