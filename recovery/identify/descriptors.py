"""Descriptors: what turns a face into a template or a probe."""

import zlib
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import ClassVar

import numpy as np

from recovery.face import Face
from recovery.faces import shape
from recovery.identify import cohort, views
from recovery.identify.files import replacing
from recovery.identify.gallery import Gallery
from recovery.identify.network import Network
from recovery.identify.people import Layout, ViewGallery
from recovery.identify.records import Probe, Template
from recovery.identify.reference import TEXTURE
from recovery.identify.texture import MOST_TURN, load_texture, turn
from recovery.images import Photo
from recovery.paths import home
from recovery.vectors import unit

STEPS = 24  # of a stored byte, in the root mean square of a block's values
# A covered probe is described under its view's cover, with its occluder smoothed over, and as it is. Each misleads
# the network in its own way, so they are mixed: the first row meets that view, and the second the bare one.
MIXTURE = np.array([[1, 0.45, 0.4], [0, 0.35, 1]], np.float32)


@dataclass(frozen=True)
class Descriptor(ABC):
    """A way to describe faces. `key` changes whenever its features would; `name` is for users.

    With `cropped`, a picture is one aligned face, and the face that goes with it is None.
    """

    key: str
    name: str
    cropped: ClassVar[bool] = False

    @abstractmethod
    def template(self, photo: Photo, face: Face | None) -> Template:
        """The description of a face to enrol."""

    @abstractmethod
    def probe(self, photo: Photo, face: Face | None) -> Probe:
        """The description of a face to name."""

    @abstractmethod
    def gallery(self) -> Gallery:
        """An empty gallery for this descriptor's templates."""

    def as_template(self, probe: Probe) -> Template:
        """A template made of a probe, for when its photo is not at hand."""
        return Template(probe.descriptor, probe.vectors)


@dataclass(frozen=True)
class PhotoDescriptor(Descriptor):
    """The descriptor of faces in everyday photos: the built-in features and, if there is a `network`, its views.

    The built-in features are local, so a mask applies to them directly. A network sees the whole face, so the mask
    is applied before it: a face is enrolled under each standard cover, and a probe takes the one nearest its mask.
    """

    network: Network | None = None

    def template(self, photo: Photo, face: Face | None) -> Template:
        assert face
        blocks = []
        if self.network:
            crop, hidden, _ = _aligned(photo, face)
            if views.choose(hidden) != views.BARE:  # or strangers who wear the same thing would match
                crop = views.paint(crop, views.grow(hidden))
            blocks += list(self.network([views.paint(crop, view.cover) for view in views.VIEWS.values()]))
        worth = max(_percent(1 / (1 + (turn(face.landmarks) / MOST_TURN) ** 4)), np.int8(1))
        return Template(self.key, np.r_[_to_bytes([*blocks, _texture(photo, face)]), worth, _percent(face.occluded)])

    def probe(self, photo: Photo, face: Face | None) -> Probe:
        assert face
        crop, hidden, matrix = _aligned(photo, face)
        view = views.choose(hidden)
        if not self.network:
            plan, blocks = [TEXTURE], [_texture(photo, face)]
        elif view == views.BARE:
            plan, blocks = [view], list(self.network([crop]))
        else:
            mask = views.grow(hidden)
            looks = self.network(
                [views.paint(crop, views.VIEWS[view].cover | mask), views.smooth_over(crop, mask), crop]
            )
            plan, blocks = [view, views.BARE, TEXTURE], [*unit(MIXTURE @ looks), _texture(photo, face)]
        shown = np.packbits(views.OVAL & ~hidden, axis=1)
        return Probe(self.key, _to_bytes(blocks), "+".join(plan), shown, matrix, face.occluded)

    def gallery(self) -> Gallery:
        return ViewGallery(self.key, self.layout)

    def layout(self) -> Layout:
        return _layout(self)

    def as_template(self, probe: Probe) -> Template:
        """The probe's first description stands for every view, moved as the cohort's mean moves between views."""
        layout, plan = self.layout(), probe.plan.split("+")
        vectors, own = layout.cohort.mean(0), layout.blocks[plan[0]]
        vectors[-1] = _percent(probe.occluded)
        if self.network:
            change = probe.vectors[: own.stop - own.start] - vectors[own]
            vectors[: layout.blocks[TEXTURE].start] += np.tile(change, len(views.VIEWS))
        if TEXTURE in plan:
            vectors[layout.blocks[TEXTURE]] = probe.vectors[-load_texture().size :]
        return Template(probe.descriptor, np.rint(vectors).clip(-127, 127).astype(np.int8))


def _aligned(photo: Photo, face: Face) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The face and its mask in the aligned frame, and the matrix that leads there."""
    matrix = views.align(face.landmarks)
    return shape.crop(photo.pixels, matrix, views.FRAME), face.mask.warp(matrix, views.FRAME), matrix


def _texture(photo: Photo, face: Face) -> np.ndarray:
    return unit(load_texture().describe(photo.pixels, face.landmarks, face.mask))


def _percent(share: float) -> np.int8:
    return np.int8(round(100 * share))


def _to_bytes(blocks: list[np.ndarray]) -> np.ndarray:
    """Unit vectors end to end, at a byte a value."""
    scaled = np.concatenate([block * STEPS * len(block) ** 0.5 for block in blocks])
    return np.rint(scaled).clip(-127, 127).astype(np.int8)


@lru_cache(maxsize=4)
def _layout(descriptor: PhotoDescriptor) -> Layout:
    described = _describe_cohort(descriptor)
    names = list(views.VIEWS) if descriptor.network else []
    sizes = [(described.shape[1] - 2 - load_texture().size) // len(names) for _ in names] + [load_texture().size]
    parts = [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]
    return Layout(dict(zip([*names, TEXTURE], parts, strict=True)), described)


def _describe_cohort(descriptor: PhotoDescriptor) -> np.ndarray:
    """This takes seconds, so the result is kept in the data folder, if that can be written."""
    name = f"cohort-{descriptor.key}-{zlib.crc32(cohort.FILE.read_bytes()):08x}.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.load(home() / "cache" / name)
    described = np.array([descriptor.template(photo, face).vectors for photo, face in cohort.strangers()])
    with suppress(OSError), replacing(home() / "cache" / name) as file:
        np.save(file, described)
    return described
