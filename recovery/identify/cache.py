"""Gallery folders' features, kept under `FACEMEND_HOME` by the photos' content."""

import os
import sqlite3
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Self

from recovery.paths import WEIGHTS, home

Described = tuple[bytes, str]  # a stored template, empty if the photo was skipped, and a note

FILE = "features-1.sqlite3"
SCHEMA = """
PRAGMA secure_delete = ON;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS files (folder BLOB, path BLOB, stamp TEXT, digest BLOB, PRIMARY KEY (folder, path));
CREATE TABLE IF NOT EXISTS features (digest BLOB, key TEXT, template BLOB, note TEXT, PRIMARY KEY (digest, key));
"""
BATCH = 64


class FeatureCache:
    """One folder's use of the cache. Features of photos and folders that are gone are erased on the way.

    A cache that is damaged is started anew, and one that cannot be written is replaced by memory.
    """

    def __init__(self, folder: Path, descriptor: str) -> None:
        self._folder = os.fsencode(folder.resolve())
        self._key = f"{descriptor} {_finder_checksum()}"
        self._unsaved: dict[bytes, Described] = {}
        self._database = _connect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._save()
        self._database.close()

    def digests(self, paths: Iterable[Path], digest: Callable[[Path], bytes]) -> dict[Path, bytes]:
        """The digest of each of the folder's files that can be read. Only those that have changed are read."""
        rows = self._database.execute("SELECT path, stamp, digest FROM files WHERE folder = ?", [self._folder])
        before = {path: (stamp, known) for path, stamp, known in rows}
        now, digests = {}, {}
        for path in paths:
            with suppress(OSError):
                status, name = path.stat(), os.fsencode(path.absolute())
                stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
                old_stamp, known = before.get(name, ("", b""))
                digests[path] = known if stamp == old_stamp else digest(path)
                now[name] = stamp, digests[path]
        folders = [folder for (folder,) in self._database.execute("SELECT DISTINCT folder FROM files")]
        gone = [folder for folder in folders if not Path(os.fsdecode(folder)).exists()]
        if now != before or gone:
            with suppress(sqlite3.OperationalError), self._database as database:
                database.executemany("DELETE FROM files WHERE folder = ?", [[one] for one in (self._folder, *gone)])
                entries = [(self._folder, name, *row) for name, row in now.items()]
                database.executemany("INSERT INTO files VALUES (?, ?, ?, ?)", entries)
                database.execute("DELETE FROM features WHERE digest NOT IN (SELECT digest FROM files)")
        return digests

    def holds(self, digest: bytes) -> bool:
        return self.get(digest) is not None

    def get(self, digest: bytes) -> Described | None:
        query = "SELECT template, note FROM features WHERE digest = ? AND key = ?"
        return self._unsaved.get(digest) or self._database.execute(query, [digest, self._key]).fetchone()

    def put(self, digest: bytes, described: Described) -> None:
        """Saved in batches, so that an interrupted run keeps most of its work."""
        self._unsaved[digest] = described
        if len(self._unsaved) % BATCH == 0:
            self._save()

    def _save(self) -> None:
        rows = [(digest, self._key, *described) for digest, described in self._unsaved.items()]
        with suppress(sqlite3.OperationalError):  # a full disk costs only the next run's time
            with self._database as database:
                database.executemany("INSERT OR REPLACE INTO features VALUES (?, ?, ?, ?)", rows)
            self._unsaved.clear()


def _finder_checksum() -> int:
    """Other weights would find other landmarks and masks."""
    paths = sorted(path for name in ("detector", "face", "landmarks") for path in WEIGHTS.glob(f"{name}*"))
    return zlib.crc32(b"".join(path.read_bytes() for path in paths))


def _connect() -> sqlite3.Connection:
    with suppress(OSError, sqlite3.Error):
        path = home() / "cache" / FILE
        path.parent.mkdir(mode=0o700, exist_ok=True)
        try:
            return _open(path)
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError:
            path.unlink()
            return _open(path)
    return _open(":memory:")


def _open(path: Path | str) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=60)
    try:
        database.executescript(SCHEMA)
    except sqlite3.Error:
        database.close()
        raise
    return database
