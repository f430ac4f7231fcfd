"""Read the files of a ZIP archive into memory, one at a time. Nothing is unpacked to disk."""

import lzma
import os
import struct
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO

from recovery.images import MAX_BYTES, is_junk

MAX_FILES = 100_000
MAX_UNPACKED = 20_000_000_000
# macOS adds a junk twin for each file, and folders have entries too.
MAX_ENTRIES = 4 * MAX_FILES
MAX_DIRECTORY_BYTES = 250 * MAX_ENTRIES

ENCRYPTED, UTF8_NAME = 0x1, 0x800
DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, struct.error, EOFError, OSError, ValueError, OverflowError)


class ArchiveError(ValueError):
    """A whole archive cannot be used. The message is a plain sentence for the person who sent it."""


@dataclass(frozen=True)
class Member:
    """A file of an archive: its relative path, in composed Unicode, and its `data` or else a `problem` in words."""

    path: PurePosixPath
    data: bytes | None = None
    problem: str = ""


def is_archive(file: IO[bytes]) -> bool:
    """Whether a file starts as a ZIP archive does, whatever its name."""
    file.seek(0)
    start = file.read(4)
    file.seek(0)
    return start in (b"PK\x03\x04", b"PK\x05\x06")


def read_archive(
    source: str | os.PathLike[str] | IO[bytes], only: Callable[[PurePosixPath], bool] = lambda path: True
) -> Iterator[Member]:
    """The files of an archive in the order of their paths, without junk, and `only` those that are wanted.

    A folder that wraps everything is dropped when there are folders inside it, so both `Ada/1.jpg` and
    `People/Ada/1.jpg` give `Ada/1.jpg`. Raises `ArchiveError` before the first file if the archive is damaged or past
    the limits.
    """
    if isinstance(source, str | os.PathLike):
        with Path(source).open("rb") as file:
            yield from read_archive(file, only)
        return
    with _open(source) as archive:
        entries = [(path, entry) for entry in archive.infolist() if (path := _safe_path(entry))]
        if len(entries) > MAX_FILES:
            raise _too_many_files()
        if sum(entry.file_size for _, entry in entries) > MAX_UNPACKED:
            raise ArchiveError(f"This archive unpacks to more than the limit of {MAX_UNPACKED // 10**9} GB.")
        depth = _wrapping_depth([path for path, _ in entries])
        for path, entry in sorted(entries, key=lambda pair: pair[0]):
            if only(inner := PurePosixPath(*path.parts[depth:])):
                yield _read(archive, entry, inner)


def _too_many_files() -> ArchiveError:
    return ArchiveError(f"This archive holds more than the limit of {MAX_FILES:,} files.")


def _open(file: IO[bytes]) -> zipfile.ZipFile:
    try:
        # ZipFile builds an object for every entry as it opens, so the directory's stated size is checked first.
        end = zipfile._EndRecData(file)  # type: ignore[attr-defined]
        if end and (end[4] > MAX_ENTRIES or end[5] > MAX_DIRECTORY_BYTES):
            raise _too_many_files()
        return zipfile.ZipFile(file)
    except ArchiveError:
        raise
    except (*DAMAGE, NotImplementedError) as error:
        raise ArchiveError("This archive is damaged or incomplete, and cannot be read.") from error


def _safe_path(entry: zipfile.ZipInfo) -> PurePosixPath | None:
    """The entry's path with no root, drive or `..`; None for a folder or junk."""
    name = entry.filename
    if not entry.flag_bits & UTF8_NAME:
        # macOS writes UTF-8 without saying so, and ZipFile then reads it as the DOS code page that Windows uses.
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    if name.endswith(("/", "\\")):
        return None
    written = PureWindowsPath(unicodedata.normalize("NFC", name))
    path = PurePosixPath(*(part for part in written.parts[bool(written.anchor) :] if part != ".."))
    return path if path.parts and not is_junk(path) else None


def _wrapping_depth(paths: list[PurePosixPath]) -> int:
    depth, deepest = 0, max((len(path.parts) for path in paths), default=0)
    while depth + 2 < deepest and all(
        len(path.parts) > depth + 1 and path.parts[depth] == paths[0].parts[depth] for path in paths
    ):
        depth += 1
    return depth


def _read(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, path: PurePosixPath) -> Member:
    if entry.flag_bits & ENCRYPTED:
        return Member(path, problem="This file is protected by a password.")
    if entry.file_size > MAX_BYTES:
        return Member(path, problem=f"This file is larger than the limit of {MAX_BYTES // 10**6} MB.")
    # Only these two methods let ZipFile stop at the stated size when a file unpacks to more.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return Member(path, problem="This file is packed by an unusual method. Make the archive with Deflate.")
    try:
        with archive.open(entry) as file:
            return Member(path, file.read(entry.file_size + 1))
    except (*DAMAGE, NotImplementedError):
        return Member(path, problem="This file is damaged inside the archive.")
