"""Descriptors: what turns a face into a template or a probe."""

import zlib
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np

from recovery.face import Face
from recovery.faces import shape
from recovery.identify import cohort, views
from recovery.identify.files import replacing
from recovery.identify.gallery import Gallery
from recovery.identify.network import Network, unit
from recovery.identify.people import Space, ViewGallery
from recovery.identify.records import Probe, Template
from recovery.identify.texture import load_texture
from recovery.images import Photo
from recovery.paths import home

FRAME = (views.SIDE, views.SIDE)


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
    """A descriptor of faces in everyday photos, with one vector for each of its `view_names`."""

    view_names: ClassVar[tuple[str, ...]]
    ridge: ClassVar[float]

    def template(self, photo: Photo, face: Face | None) -> Template:
        assert face
        return Template(self.key, self._enrol(photo, face).astype(np.float16))

    def probe(self, photo: Photo, face: Face | None) -> Probe:
        assert face
        matrix = views.align(face.landmarks)
        hidden = face.mask.warp(matrix, FRAME)
        plan, vectors = self._describe(photo, face, matrix, hidden)
        shown = shape.hull(shape.transform(face.landmarks, matrix), FRAME) | views.OVAL
        return Probe(self.key, vectors.astype(np.float16), plan, np.packbits(shown & ~hidden, 1), matrix, face.occluded)

    def gallery(self) -> Gallery:
        return ViewGallery(self.key, Space(self.view_names, self.ridge, self.cohort))

    def as_template(self, probe: Probe) -> Template:
        """The probe's first description stands for every view, moved as the cohort's mean moves between them."""
        means = self.cohort().mean(1)
        own = means[self.view_names.index(probe.plan.split("+")[0])]
        return Template(probe.descriptor, (probe.vectors[0] - own + means).astype(np.float16))

    def cohort(self) -> np.ndarray:
        """The synthetic strangers' descriptions: (view, stranger, value)."""
        return _cohort(self)

    def _stranger(self, photo: Photo, face: Face) -> np.ndarray:
        return self._enrol(photo, face)

    @abstractmethod
    def _enrol(self, photo: Photo, face: Face) -> np.ndarray:
        """A vector for each view."""

    @abstractmethod
    def _describe(self, photo: Photo, face: Face, matrix: np.ndarray, hidden: np.ndarray) -> tuple[str, np.ndarray]:
        """A probe's plan and vectors. `hidden` is its mask in the aligned frame, which `matrix` leads to."""


@dataclass(frozen=True)
class BuiltinDescriptor(PhotoDescriptor):
    """Our own features. They are local, so a mask applies to them directly and one view is enough."""

    view_names = (views.BARE,)
    ridge = 4.0

    def _enrol(self, photo: Photo, face: Face) -> np.ndarray:
        return unit(load_texture().describe(photo.pixels, face.landmarks, face.mask))[None]

    def _describe(self, photo: Photo, face: Face, matrix: np.ndarray, hidden: np.ndarray) -> tuple[str, np.ndarray]:
        return views.BARE, self._enrol(photo, face)


@dataclass(frozen=True)
class NetworkDescriptor(PhotoDescriptor):
    """A learned descriptor. It sees the whole face, so the mask is applied before it, as one of the views."""

    network: Network
    view_names = tuple(views.VIEWS)
    ridge = 0.5

    def _enrol(self, photo: Photo, face: Face) -> np.ndarray:
        crop = shape.crop(photo.pixels, views.align(face.landmarks), FRAME)
        return self.network([views.paint(crop, cover) for cover, _ in views.VIEWS.values()])

    def _describe(self, photo: Photo, face: Face, matrix: np.ndarray, hidden: np.ndarray) -> tuple[str, np.ndarray]:
        crop, view = shape.crop(photo.pixels, matrix, FRAME), views.choose(hidden)
        if view == views.BARE:
            return view, self.network([crop])
        return f"{view}+{views.BARE}", self.network(
            [views.paint(crop, views.VIEWS[view][0] | views.grow(hidden)), crop]
        )


@lru_cache(maxsize=4)
def _cohort(descriptor: PhotoDescriptor) -> np.ndarray:
    """Describing the cohort takes seconds, so the result is kept in the data folder, if that can be written."""
    name = f"cohort-{descriptor.key}-{zlib.crc32(cohort.FILE.read_bytes()):08x}.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.load(home() / "cache" / name)
    described = np.stack([descriptor._stranger(photo, face) for photo, face in cohort.strangers()], axis=1)
    with suppress(OSError), replacing(home() / "cache" / name) as file:
        np.save(file, described)
    return described
