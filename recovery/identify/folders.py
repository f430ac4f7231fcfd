"""A gallery from a folder that has one subfolder for each person."""

import hashlib
import unicodedata
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from recovery.faces.finder import find_faces, subject
from recovery.identify.cache import Described, FeatureCache
from recovery.identify.descriptors import Descriptor
from recovery.identify.gallery import Gallery
from recovery.identify.records import Template
from recovery.images import PhotoError, find_photos, load_photo
from recovery.parallel import map_photos


def person_name(folder_name: str) -> str:
    """`Ada_Lovelace` is Ada Lovelace, in whichever Unicode form the file system keeps."""
    text = folder_name.encode(errors="surrogateescape").decode(errors="replace")
    return " ".join(unicodedata.normalize("NFC", text).replace("_", " ").split()) or text


def photos_by_person(folder: Path) -> tuple[dict[Path, str], list[Path]]:
    """The photos anywhere below each subfolder, with its person's name, and the photos that are in no subfolder."""
    if not folder.is_dir():
        raise PhotoError(f"{folder} is not a folder. It should hold one subfolder of photos for each person.")
    try:
        paths = find_photos([folder])
    except OSError as error:
        raise PhotoError(f"The folder {error.filename} cannot be read: {error.strerror}.") from error
    named = {path: person_name(path.relative_to(folder).parts[0]) for path in paths if path.parent != folder}
    if not named:
        raise PhotoError(f"{folder} has no subfolder with photos. It should hold one for each person.")
    return named, [path for path in paths if path.parent == folder]


def load_gallery(folder: Path, descriptor: Descriptor, *, parallel: bool = False) -> tuple[Gallery, list[str]]:
    """The folder's people, and a note on each photo that was skipped or showed several faces.

    An entry is its photo's path. Features are cached by content. Raises `PhotoError` if nobody can be enrolled.
    """
    named, loose = photos_by_person(folder)
    notes = [f"{path}: Skipped. It is in no person's subfolder." for path in loose]
    gallery = descriptor.gallery()
    with FeatureCache(folder, descriptor.key) as cache:
        digests = cache.digests(named, _digest)
        missing = {digest: path for path, digest in digests.items() if not cache.holds(digest)}
        describe = partial(_describe, descriptor)
        work: Iterable[Described] = (
            map_photos(describe, missing.values(), label="Gallery") if parallel else map(describe, missing.values())
        )
        for digest, described in zip(missing, work, strict=True):
            cache.put(digest, described)
        for path, name in named.items():
            template, note = (path in digests and cache.get(digests[path])) or _describe(descriptor, path)
            if template:
                gallery.add(str(path), name, Template.from_bytes(template))
            if note:
                notes.append(f"{path}: {note}")
    if not len(gallery):
        raise PhotoError(f"Nobody in {folder} could be enrolled. {notes[-1]}")
    return gallery, notes


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _describe(descriptor: Descriptor, path: Path) -> Described:
    try:
        photo = load_photo(path)
        if photo.reconstruction:
            raise PhotoError("It is a reconstruction, and an estimate is never enrolled.")
        if descriptor.cropped:
            return descriptor.template(photo, None).to_bytes(), ""
        faces = find_faces(photo)
        if not faces:
            raise PhotoError("No face was found in it.")
        face = subject(faces, photo)
        if face.too_hidden:
            raise PhotoError("Too little of the face shows.")
    except PhotoError as error:
        return b"", f"Skipped. {error}"
    x0, y0, x1, y1 = face.box
    which = "one over the centre" if x0 <= photo.width / 2 <= x1 and y0 <= photo.height / 2 <= y1 else "largest"
    note = f"Of its {len(faces)} faces, the {which} was enrolled." if len(faces) > 1 else ""
    return descriptor.template(photo, face).to_bytes(), note
