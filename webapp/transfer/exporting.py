"""Write a gallery as a ZIP with a folder per person. It is streamed, so it needs neither memory nor a scratch file."""

import io
import itertools
import re
import time
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

from django.db.models import Q

from recovery.images import SUFFIXES, check_photo, is_junk
from webapp.accounts.audit import Action, record
from webapp.errors import Refusal
from webapp.galleries.models import Gallery
from webapp.jobs.models import Job
from webapp.photos import pictures
from webapp.photos.models import Photo
from webapp.text import name_key
from webapp.transfer import manifest

LONGEST_STEM_BYTES = 150
FORBIDDEN = re.compile(r'[\\/:*?"<>|]')
WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", re.IGNORECASE)


class _Pipe(io.RawIOBase):
    """Keeps what is written until it is taken."""

    def __init__(self) -> None:
        self._blocks: list[bytes] = []

    def write(self, block: bytes) -> int:  # type: ignore[override]
        self._blocks.append(bytes(block))
        return len(block)

    def take(self) -> bytes:
        blocks, self._blocks = self._blocks, []
        return b"".join(blocks)


def export_gallery(gallery: Gallery, *, actor: str) -> Iterator[bytes]:
    """The ZIP, in pieces: the people with their enrolled photos as they were sent, and those that wait to be."""
    record(actor, Action.EXPORTED, "exported the gallery's people and their photos", gallery)
    return _pieces(gallery)


def _pieces(gallery: Gallery) -> Iterator[bytes]:
    photos, pipe, people, folders = _photos(gallery), _Pipe(), [], {manifest.NAME}
    with zipfile.ZipFile(pipe, "w") as archive:
        for row in gallery.people.all():
            details = {name: getattr(row, name) for name in ("name", "external_id", "notes", "consent")}
            person, files = manifest.Person(folder=_free_name(row.name, "", folders), **details), {manifest.NAME}
            people.append(person)
            for photo in photos[row.pk]:
                if (content := _content(photo)) is not None:
                    person.photos.append(entry := _entry(photo, content, files))
                    _write(archive, f"{person.folder}/{entry.file}", content)
                    yield pipe.take()
        settings = {name: getattr(gallery, name) for name in ("name", "cropped", "keep_days", "keep_api_photos")}
        text = manifest.Manifest(format=manifest.FORMAT, people=people, **settings).model_dump_json(indent=1)
        _write(archive, manifest.NAME, text.encode())
    yield pipe.take()


def _photos(gallery: Gallery) -> dict[int | None, list[Photo]]:
    rows = gallery.photos.filter(Q(enrolment__isnull=False) | Q(job__state__in=Job.UNFINISHED), is_archive=False)
    fields = ("uuid", "name", "gallery", "person", "enrolment__box", "enrolment__rotation", "job__args")
    found = defaultdict(list)
    for photo in rows.exclude(person=None).select_related("enrolment", "job").only(*fields):
        found[photo.person_id].append(photo)
    return found


def _content(photo: Photo) -> bytes | None:
    """None for a photo that was deleted since the export began. A file that is lost must not pass unnoticed."""
    try:
        return pictures.read(photo.original)
    except FileNotFoundError:
        if Photo.objects.filter(pk=photo.pk).exists():
            raise Refusal(f"The file of photo {photo.pk} is missing from the storage. Delete that photo.") from None
        return None


def _entry(photo: Photo, content: bytes, taken: set[str]) -> manifest.Photo:
    path = PurePosixPath(photo.name)
    stem, suffix = path.stem, path.suffix
    if suffix.lower() not in SUFFIXES:
        stem, suffix = path.name, "." + check_photo(content).rpartition("/")[2].replace("x-portable-anymap", "pnm")
    face = vars(photo.enrolment) if hasattr(photo, "enrolment") else photo.job.args if photo.job else {}
    file = _free_name(stem, suffix, taken)
    return manifest.Photo(file=file, name=photo.name, box=face.get("box"), rotation=face.get("rotation", 0))


def _free_name(stem: str, suffix: str, taken: set[str]) -> str:
    """A name that Windows, macOS and Linux all accept and show, and that differs from those `taken` in any case."""
    stem = FORBIDDEN.sub("_", stem).encode()[:LONGEST_STEM_BYTES].decode(errors="ignore").strip(". ") or "_"
    if WINDOWS_DEVICE.match(stem) or is_junk(PurePosixPath(stem + suffix)):
        stem = f"_{stem}"
    names = itertools.chain([stem + suffix], (f"{stem} ({number}){suffix}" for number in itertools.count(2)))
    name = next(name for name in names if name_key(name) not in taken)
    taken.add(name_key(name))
    return name


def _write(archive: zipfile.ZipFile, name: str, content: bytes) -> None:
    """Photos do not shrink, but unpackers that stream can find the end of a deflated entry only."""
    entry = zipfile.ZipInfo(name, time.localtime()[:6])
    archive.writestr(entry, content, zipfile.ZIP_DEFLATED, compresslevel=6 if name == manifest.NAME else 0)
