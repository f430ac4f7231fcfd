"""Galleries of aligned grey faces, which are compared pixel by pixel."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from recovery.face import MOST_HIDDEN, Face
from recovery.faces import shape
from recovery.identify.calibration import FEWEST_OTHERS, rarity_among
from recovery.identify.descriptors import Descriptor
from recovery.identify.directions import DirectionClassifier
from recovery.identify.gallery import CARRIERS, Gallery, best_first, conclude
from recovery.identify.paper import PaperClassifier, Reading
from recovery.identify.records import Candidate, Identification, Probe, Template
from recovery.images import Photo

Classifier = Callable[[np.ndarray], Reading]
METHODS: dict[str, Callable[[np.ndarray, np.ndarray], Classifier]] = {
    "default": DirectionClassifier,
    "paper": PaperClassifier,
}
SIZE = (60, 84)  # width and height of the paper's AR crops; larger pictures are reduced to this area
ANCHORS = np.array([[15.0, 33.0], [44.0, 33.0], [29.5, 65.0]])  # the eyes and the middle of the mouth
ENROLLING = "template"
TOO_FEW = f"It takes {FEWEST_OTHERS + 1} enrolled people to tell a match from a stranger by pixels alone."


def aligned_grey(photo: Photo, face: Face) -> tuple[np.ndarray, np.ndarray]:
    """The face's 84 x 60 grey crop, and the (2, 3) matrix from the photo to it."""
    five = shape.five_points(face.landmarks)
    matrix = shape.similarity(np.r_[five[:2], [five[3:].mean(0)]], ANCHORS)
    return cv2.cvtColor(shape.crop(photo.pixels, matrix, SIZE), cv2.COLOR_RGB2GRAY), matrix


@dataclass(frozen=True)
class PixelDescriptor(Descriptor):
    """Describes a face by its grey pixels. It aligns the faces of everyday photos itself."""

    method: str

    def template(self, photo: Photo, face: Face | None) -> Template:
        return Template(self.key, self.probe(photo, face).vectors)

    def probe(self, photo: Photo, face: Face | None) -> Probe:
        if face:
            grey, matrix = aligned_grey(photo, face)
        else:
            scale = min(1, (SIZE[0] * SIZE[1] / (photo.width * photo.height)) ** 0.5)
            size = max(round(photo.width * scale), 8), max(round(photo.height * scale), 8)
            grey = _resized(cv2.cvtColor(photo.pixels, cv2.COLOR_RGB2GRAY), size[::-1])
            scales = np.divide(size, (photo.width, photo.height))
            matrix = np.c_[np.diag(scales), (scales - 1) / 2]
        return Probe(self.key, grey, "pixels", _all_shown(grey), matrix, face.occluded if face else 0.0)

    def gallery(self) -> Gallery:
        return CropGallery(self.key, self.method)


class CropDescriptor(PixelDescriptor):
    cropped = True


def crop_descriptor(method: str = "default") -> Descriptor:
    """The descriptor for pictures that are each one aligned face. It takes None for the face."""
    return CropDescriptor("crops-1", "aligned crops", method)


def paper_descriptor() -> Descriptor:
    """The paper's method for everyday photos."""
    return PixelDescriptor("aligned-1", "aligned grey pixels", "paper")


class CropGallery(Gallery):
    """Every picture is a column of one dictionary."""

    def __init__(self, descriptor: str, method: str) -> None:
        super().__init__(descriptor)
        self._method = method
        self._classify: Classifier | None = None
        self._entries: list[str] = []

    @property
    def stale(self) -> bool:
        return bool(self._changed)

    def refresh(self) -> None:
        self._changed = {}
        self._order = list(self._people)
        self._entries = [entry for entries in self._people.values() for entry in entries]
        pictures = [picture for entries in self._people.values() for picture in entries.values()]
        self._owners = np.repeat(np.arange(len(self._order)), [len(entries) for entries in self._people.values()])
        self._classify = None
        if pictures:
            stack = at_one_size(pictures)
            self._shape = stack.shape[1:]
            self._classify = METHODS[self._method](stack, self._owners)

    def _rank(self, probe: Probe, exclude: Collection[str], limit: int) -> Identification:
        # The dictionary takes seconds to prepare. While many are enrolled in turn, each is checked in a recent one.
        if len(self._changed) > (len(self._entries) // 50 if probe.plan == ENROLLING else 0):
            self.refresh()
        exclude = {*exclude, *(name for name in self._changed if name not in self._people)}
        if not self._classify:
            return conclude(probe, [], "the whole picture", limit)
        reading = self._classify(_resized(probe.vectors, self._shape))
        scores, candidates = rarity_among(reading.likeness), []
        for place in best_first(scores, max(limit, 2) + len(exclude)).tolist():
            own = np.flatnonzero(self._owners == place)
            entries = tuple(self._entries[at] for at in own[best_first(reading.code[own], CARRIERS)])
            if self._order[place] not in exclude:
                candidates.append(Candidate(self._order[place], float(scores[place]), entries))
        shown = _resized(~reading.hidden * np.uint8(255), probe.vectors.shape) > 127
        seen = replace(probe, shown=np.packbits(shown, axis=1), occluded=probe.occluded or float(reading.hidden.mean()))
        result = conclude(seen, candidates, "the pixels that fit a face", limit)
        if candidates and len(scores) <= FEWEST_OTHERS and seen.occluded <= MOST_HIDDEN:
            return replace(result, verdict="review", reason=TOO_FEW)
        return result

    def _as_probe(self, template: Template) -> Probe:
        return Probe(self.descriptor, template.vectors, ENROLLING, _all_shown(template.vectors), np.eye(2, 3), 0)

    def _score(self, probe: Probe, name: str) -> float:
        ranked = self._rank(probe, (), len(self._people)).candidates
        own = [one.score for one in ranked if one.name == name]
        return own[0] + float(np.log10(len(ranked))) if own and len(ranked) > FEWEST_OTHERS else np.inf


def at_one_size(pictures: Sequence[np.ndarray]) -> np.ndarray:
    """Grey pictures stacked, at the size that most of them have."""
    commonest = Counter(picture.shape for picture in pictures).most_common(1)[0][0]
    return np.array([_resized(picture, commonest) for picture in pictures])


def _resized(picture: np.ndarray, to: tuple[int, ...]) -> np.ndarray:
    return picture if picture.shape == to else cv2.resize(picture, to[::-1], interpolation=cv2.INTER_AREA)


def _all_shown(picture: np.ndarray) -> np.ndarray:
    return np.packbits(np.ones(picture.shape, bool), axis=1)
