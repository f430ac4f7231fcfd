"""Put a backup in place. It is unpacked and checked in full before anything that is there is touched."""

import json
import shutil
import sqlite3
import tempfile
import zipfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path, PurePosixPath

from django.conf import settings
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from tqdm import tqdm

from recovery.archives import DAMAGE
from webapp.errors import Refusal
from webapp.transfer import manifest
from webapp.transfer.backup import DATABASE, FORMAT, KEPT, MANIFEST, MEDIA, database_path

NEWER = "This backup was made by a newer release of Facemend. Update this one first."
DAMAGED = "This backup is damaged or incomplete, so nothing was changed."


def restore_backup(path: Path, *, replace: bool) -> str:
    """Returns when the backup was made. The caller holds the data folder, and migrates the database afterwards."""
    connection.close()
    with _open(path) as archive:
        created = _created(archive)
        if _holds_data() and not replace:
            raise Refusal(
                f"{settings.HOME} holds an installation. Add --replace to delete it and put the backup in its place, "
                "or set FACEMEND_HOME to a new folder."
            )
        for abandoned in settings.HOME.glob("restoring-*"):
            shutil.rmtree(abandoned)
        with tempfile.TemporaryDirectory(dir=settings.HOME, prefix="restoring-") as new:
            _unpack(archive, Path(new))
            _check_database(Path(new, DATABASE))
            _swap(Path(new))
    return created


def _open(path: Path) -> zipfile.ZipFile:
    with path.open("rb") as file:
        start = file.read(2)
    if start != b"PK":
        raise Refusal("This is not a backup. To restore the faces in a photo, use `facemend recover`.")
    try:
        return zipfile.ZipFile(path)
    except DAMAGE:
        raise Refusal(DAMAGED) from None


def _created(archive: zipfile.ZipFile) -> str:
    names = archive.namelist()
    if MANIFEST not in names or DATABASE not in names:
        exported = manifest.NAME in names
        raise Refusal("This is not a backup." + " It is an exported gallery: use `facemend import`." * exported)
    try:
        about = json.loads(archive.read(MANIFEST))
        if about["format"] > FORMAT:
            raise Refusal(NEWER)
        return str(about["created"])
    except (*DAMAGE, KeyError, TypeError):
        raise Refusal(DAMAGED) from None


def _holds_data() -> bool:
    """Whether anyone has used this folder. A database that is damaged counts, and one that is in use is refused."""
    if database_path().exists():
        try:
            with closing(sqlite3.connect(database_path(), timeout=1)) as database:
                # This needs the only connection, and folds the write-ahead log into the file.
                database.execute("PRAGMA journal_mode=DELETE")
                if database.execute("SELECT 1 FROM sqlite_master WHERE name = 'galleries_gallery'").fetchone():
                    rows = database.execute("SELECT 1 FROM auth_user UNION ALL SELECT 1 FROM galleries_gallery")
                    if rows.fetchone():
                        return True
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise Refusal(f"Facemend is still running on {settings.HOME}. Stop it first.") from None
            return True
    return any(path.is_file() for path in Path(settings.MEDIA_ROOT).rglob("*"))


def _unpack(archive: zipfile.ZipFile, folder: Path) -> None:
    entries = [entry for entry in archive.infolist() if entry.filename.partition("/")[0] in (DATABASE, MEDIA, *KEPT)]
    needed, free = sum(entry.file_size for entry in entries), shutil.disk_usage(folder).free
    if needed > free:
        raise Refusal(f"The backup unpacks to {needed / 1e9:,.1f} GB, and the disk has {free / 1e9:,.1f} GB free.")
    for entry in tqdm(entries, unit="file", disable=None):
        if ".." in PurePosixPath(entry.filename).parts:
            raise Refusal(DAMAGED)
        try:
            archive.extract(entry, folder)
        except DAMAGE as error:
            if isinstance(error, OSError) and error.errno:
                raise
            raise Refusal(DAMAGED) from None


def _check_database(path: Path) -> None:
    try:
        with closing(sqlite3.connect(path)) as database:
            sound = database.execute("PRAGMA quick_check").fetchall() == [("ok",)]
            applied = set(database.execute("SELECT app, name FROM django_migrations"))
    except sqlite3.DatabaseError:
        sound = False
    if not sound:
        raise Refusal(DAMAGED)
    if applied - MigrationLoader(None).disk_migrations.keys():
        raise Refusal(NEWER)


def _swap(new: Path) -> None:
    """Move what is here aside and the backup in, and undo both if a step fails.

    The photos' folder may be a mount point, so its content moves and not the folder.
    """
    media, database = Path(settings.MEDIA_ROOT), database_path()
    media.mkdir(mode=0o700, exist_ok=True)
    present = [Path(f"{database}{suffix}") for suffix in ("", "-wal", "-shm")] + list(media.iterdir())
    present += [settings.HOME / name for name in KEPT if (new / name).exists() or name != "secret_key"]
    old = Path(tempfile.mkdtemp(dir=settings.HOME, prefix="replaced-"))
    moves = [(path, old / path.name) for path in present if path.exists()]
    moves += [(path, media / path.name) for path in new.glob(f"{MEDIA}/*")]
    moves += [(new / name, settings.HOME / name) for name in KEPT if (new / name).exists()]
    try:
        _move_all([*moves, (new / DATABASE, database)])
    except BaseException:
        old.rmdir()
        raise
    shutil.rmtree(old)


def _move_all(moves: Sequence[tuple[Path, Path]]) -> None:
    done = []
    try:
        for source, target in moves:
            shutil.move(source, target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            shutil.move(target, source)
        raise
