"""The public entry point: a photo in, faces with their results out."""

import os
import uuid
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from recovery import identify
from recovery.face import Face
from recovery.faces.finder import find_faces, subject
from recovery.identify import Candidate, Comparison, Descriptor, Gallery, Identification, Probe, Verdict
from recovery.identify.folders import load_gallery
from recovery.images import Photo, PhotoError, PhotoSource, load_photo, save_photo
from recovery.restore import Restoration, restore_photo

FilePath = str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class People:
    """Enrolled people: a gallery and the descriptor that made it. Use one from a single thread at a time.

    With `cropped`, every picture is one aligned face and no detector runs. `notes` has a sentence for each photo of
    the enrolled folder that was skipped or showed several faces.
    """

    descriptor: Descriptor
    gallery: Gallery
    cropped: bool = False
    notes: list[str] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        """Everyone who has an enrolled photo, sorted."""
        return sorted(self.gallery.names)

    def add(self, name: str, source: PhotoSource) -> str:
        """Enrol a photo's subject: the face over its centre, or else the largest. Returns the entry, for `remove`."""
        if not name.strip():
            raise ValueError("A name cannot be empty.")
        photo = _load(source)
        if photo.reconstruction:
            raise PhotoError("This is a reconstruction, and an estimate is never enrolled. Use the original photo.")
        face = None if self.cropped else find_subject(photo)
        if face and face.too_hidden:
            raise PhotoError("Too little of this face shows to enroll it.")
        entry = uuid.uuid4().hex
        self.gallery.add(entry, name, self.descriptor.template(photo, face))
        return entry

    def remove(self, entry: FilePath) -> None:
        """Forget one enrolled photo: an entry that `add` gave, or the path of a photo of the enrolled folder."""
        self.gallery.remove(str(Path(entry)))


@dataclass(frozen=True, eq=False)
class FaceResult:
    """One face of a photo. `box` is (x0, y0, x1, y1) in the pixels of the upright, full-size photo.

    `face` holds the landmarks and the mask, and is None for an aligned crop. `probe` and `identification` are None
    when the photo met no people.
    """

    box: tuple[float, float, float, float]
    face: Face | None
    probe: Probe | None = None
    identification: Identification | None = None

    @property
    def verdict(self) -> Verdict:
        return self.identification.verdict if self.identification else "unknown"

    @property
    def candidates(self) -> tuple[Candidate, ...]:
        """The likeliest people, best first, whatever the verdict."""
        return self.identification.candidates if self.identification else ()

    @property
    def name(self) -> str | None:
        """The person, only if the verdict is `match`."""
        return self.candidates[0].name if self.verdict == "match" else None

    @property
    def occluded(self) -> float:
        """The hidden share of the face, from 0 to 1."""
        return self.face.occluded if self.face else self.identification.occluded if self.identification else 0.0

    def to_dict(self) -> dict[str, Any]:
        return {
            "box": [round(value, 2) for value in self.box],
            "landmarks": self.face.landmarks.astype(float).round(2).tolist() if self.face else [],
            "occluded": round(float(self.occluded), 4),
            "verdict": self.verdict,
            "candidates": [{"name": one.name, "score": float(one.score)} for one in self.candidates],
        }


@dataclass(frozen=True, eq=False)
class Analysis:
    """A decoded photo and its faces, largest first."""

    photo: Photo
    faces: tuple[FaceResult, ...]

    @cached_property
    def restoration(self) -> Restoration:
        """The photo with its faces restored. It is worked out on first use."""
        return restore_photo(self.photo, [result.face for result in self.faces if result.face])

    def save_restored(self, path: FilePath) -> None:
        """Write the restored photo as PNG, JPEG or WebP, labelled a reconstruction in its metadata."""
        pixels, lost = self.restoration.pixels, self.restoration.lost
        if lost is not None and Path(path).suffix.lower() in (".png", ".webp"):
            pixels = np.dstack([pixels, ~lost * np.uint8(255)])
        save_photo(pixels, path, reconstruction=True)

    def save_mask(self, path: FilePath) -> None:
        """Write a picture of the photo's size, white where a face is hidden."""
        save_photo(self.restoration.mask, path)

    def to_dict(self) -> dict[str, Any]:
        """The photo's size and its faces, as plain JSON values."""
        faces = [result.to_dict() for result in self.faces]
        return {"width": self.photo.width, "height": self.photo.height, "faces": faces}


def enroll(
    folder: FilePath | None = None, *, descriptor: str | None = None, cropped: bool = False, parallel: bool = False
) -> People:
    """The people of a folder that has a subfolder for each, or nobody yet.

    `descriptor` is `sface`, `builtin` or an ONNX file's path; the default is the commands'. `parallel` uses every
    core, through processes that import the main script, which must then guard its work by `__name__ == "__main__"`.
    """
    describer = identify.crop_descriptor() if cropped else identify.load_descriptor(descriptor)
    if folder is None:
        return People(describer, describer.gallery(), cropped)
    gallery, notes = load_gallery(Path(folder), describer, parallel=parallel)
    gallery.refresh()
    return People(describer, gallery, cropped, notes)


def analyse(
    source: PhotoSource,
    people: People | None = None,
    *,
    faces: Sequence[Face] | None = None,
    limit: int = 5,
    exclude: Callable[[Face | None], Collection[str]] = lambda face: (),
) -> Analysis:
    """Find the faces of a path, bytes, a file, a Pillow image or an RGB array, and rank `people` for each.

    `faces` takes the place of detection. Each face gets up to `limit` candidates, and none that `exclude` names for
    it. Raises `PhotoError` for what is no usable picture; a picture with no face gives no faces.
    """
    if not isinstance(people, People | None):
        raise TypeError(f"`people` must be what `enroll` returns, not a {type(people).__name__}.")
    if limit < 1:
        raise ValueError("`limit` must be at least 1.")
    photo = _load(source)
    found: Sequence[Face | None] = (
        [None] if people and people.cropped else find_faces(photo) if faces is None else faces
    )
    boxes = [face.box if face else (0, 0, photo.width, photo.height) for face in found]
    if people is None:
        return Analysis(photo, tuple(map(FaceResult, boxes, found)))
    probes = [people.descriptor.probe(photo, face) for face in found]
    rankings = [
        people.gallery.rank(probe, exclude=exclude(face), limit=limit)
        for probe, face in zip(probes, found, strict=True)
    ]
    return Analysis(photo, tuple(map(FaceResult, boxes, found, probes, identify.flag_repeats(rankings))))


def compare(first: PhotoSource, second: PhotoSource, *, descriptor: str | None = None) -> Comparison:
    """Whether the subjects of two photos are one person, by the part that both show."""
    one, other = ((photo, find_subject(photo)) for photo in map(_load, (first, second)))
    return identify.compare(identify.load_descriptor(descriptor), one, other)


def _load(source: PhotoSource) -> Photo:
    if source is None:
        raise TypeError("The photo is None, which is what cv2.imread gives for a file that it cannot read.")
    return load_photo(source)


def find_subject(photo: Photo) -> Face:
    """The face over the photo's centre, or else its largest."""
    if faces := find_faces(photo):
        return subject(faces, photo)
    raise PhotoError("No face was found in this photo.")
