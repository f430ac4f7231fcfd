"""Restore every face of a photo."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from recovery.face import MOST_HIDDEN, Face
from recovery.faces import shape
from recovery.images import Photo
from recovery.restore import blend
from recovery.restore.detail import sharpen
from recovery.restore.dictionaries import Dictionary, load_dictionaries
from recovery.restore.grain import add_grain
from recovery.restore.likeness import with_likeness
from recovery.restore.overlay import Overlay
from recovery.restore.patch import SIDE, Patch, framing
from recovery.restore.refine import refine
from recovery.restore.sketch import Sketch

METHODS = ("default", "paper")
RIM = 0.035  # of the face's width: an occluder's blurred edge and shadow, replaced with it
FEATHER = 0.02  # beyond the rim, the restored picture fades into the photo over this much
NOTHING_HIDDEN = "Nothing of this face is hidden."
TOO_HIDDEN = f"More than {MOST_HIDDEN:.0%} of this face is hidden, so too little shows to restore it."

Box = tuple[int, int, int, int]
Known = Sequence[tuple[Photo, Face]]


@dataclass(frozen=True, eq=False)
class Restoration:
    """A photo with its faces restored. It is an estimate: label it so, and never enrol or identify it.

    `pixels` is RGB uint8 at full size. `mask` is True where a face is hidden, restored or not. `reasons` has a sentence
    for each face that was left alone, and an empty string for each that was restored. `lost` marks the pixels that
    the photo lacked and still lacks, such as a transparent background, or is None.
    """

    pixels: np.ndarray
    mask: np.ndarray
    reasons: tuple[str, ...]
    lost: np.ndarray | None = None

    @property
    def changed(self) -> bool:
        """Whether any face was restored."""
        return "" in self.reasons

    @property
    def with_transparency(self) -> np.ndarray:
        """`pixels`, as RGBA if some are still lost."""
        return self.pixels if self.lost is None else np.dstack([self.pixels, ~self.lost * np.uint8(255)])


def restore_photo(
    photo: Photo, faces: Sequence[Face], *, method: str = "default", like: Known | Mapping[Face, Known] | None = None
) -> Restoration:
    """Fill each face's mask. Only the masks, and a margin of 5.5% of a face's width round them, change.

    `method` is `default` or `paper`. `like` holds other photos of the person: for every face given, or by face.
    Raises `DictionaryError` if `FACEMEND_DICTIONARIES` names a file that cannot be used.
    """
    if method not in METHODS:
        raise ValueError(f"The method must be one of {', '.join(METHODS)}, not {method!r}.")
    dictionaries = load_dictionaries()
    pixels, mask = photo.pixels.copy(), np.zeros(photo.pixels.shape[:2], bool)
    lost = None if photo.lost is None else photo.lost.copy()
    boxes = [_mask_box(face, mask.shape) for face in faces]
    for face, box in zip(faces, boxes, strict=True):
        if box:
            mask[_slices(box)] |= face.mask.window(box)
    reasons = [
        TOO_HIDDEN if face.too_hidden else "" if box else NOTHING_HIDDEN for face, box in zip(faces, boxes, strict=True)
    ]
    for face, box, reason in zip(faces, boxes, reasons, strict=True):
        if box and not reason:
            photos = like.get(face, ()) if isinstance(like, Mapping) else like or ()
            known = [_patch_of(*pair) for pair in photos if not pair[1].too_hidden]
            window = _window(face, box, mask.shape)
            where = _slices(window)
            hole = _Hole.find(
                face, window, mask[where], photo.lost, [other for other in faces if other is not face], method
            )
            _restore_face(pixels[where], hole, dictionaries, known, method, photo.grey)
            if lost is not None:
                lost[where] &= hole.opacity < 1
    return Restoration(pixels, mask, tuple(reasons), lost if lost is not None and lost.any() else None)


@dataclass(frozen=True, eq=False)
class _Hole:
    """One face in a window of the photo: which pixels must not be read, and how fully each is replaced."""

    landmarks: np.ndarray
    hidden: np.ndarray
    opacity: np.ndarray

    @classmethod
    def find(
        cls, face: Face, window: Box, masks: np.ndarray, lost: np.ndarray | None, others: Sequence[Face], method: str
    ) -> "_Hole":
        landmarks, own = face.landmarks - window[:2], face.mask.window(window)
        missing = np.zeros_like(own) if lost is None else lost[_slices(window)]
        opacity = own.astype(np.float32)
        if method == "default":
            # Lost data has an exact edge, so only a cover needs a rim.
            hole = own | (blend.distance_from(own & ~missing) <= RIM * face.width)
            opacity = np.clip(1 - blend.distance_from(hole) / (FEATHER * face.width), 0, 1)
        hidden = masks | missing | (opacity == 1)
        opacity[missing & ~own] = 0
        for other in others:
            points = other.landmarks - window[:2]
            if (points.max(0) > 0).all() and (points.min(0) < own.shape[::-1]).all():
                opacity[shape.hull(points, own.shape) & ~shape.hull(landmarks, own.shape)] = 0
        return cls(landmarks, hidden, opacity)


def _restore_face(
    pixels: np.ndarray, hole: _Hole, dictionaries: Sequence[Dictionary], like: Sequence[Patch], method: str, grey: bool
) -> None:
    """Paint into `pixels`, a window of the result."""
    matrix = framing(hole.landmarks)
    patch = Patch.cut(pixels, hole.hidden, hole.landmarks, matrix)

    def draw(face: Patch, known: Sequence[Patch]) -> np.ndarray:
        return blend.double(refine(Sketch.of(face, dictionaries, like=known)))

    if method == "paper":
        sketch = Sketch.of(patch, dictionaries, sparse=True, like=like)
        square = blend.double(sketch.plain())
    else:
        overlay = Overlay(patch)
        square, likeness = with_likeness(patch, like, overlay, draw) if like else (draw(patch, ()), None)
        square = sharpen(square, patch, overlay, likeness)
    drawn = blend.enlarge(blend.to_bytes(square), matrix, pixels.shape[1::-1])
    drawn = blend.fill_beyond(drawn, pixels, hole.hidden, hole.opacity > 0, matrix)
    if method == "default":
        drawn = add_grain(drawn, pixels, hole.hidden, matrix)
    if grey:
        drawn = cv2.cvtColor(cv2.cvtColor(drawn, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    pixels[:] = cv2.blendLinear(drawn, pixels, hole.opacity, 1 - hole.opacity)


def _patch_of(photo: Photo, face: Face) -> Patch:
    window = shape.footprint(framing(face.landmarks), (SIDE, SIDE), photo.pixels.shape)
    hole = _Hole.find(face, window, face.mask.window(window), photo.lost, (), "default")
    return Patch.cut(photo.pixels[_slices(window)], hole.hidden, hole.landmarks, framing(hole.landmarks))


def _mask_box(face: Face, photo_shape: tuple[int, ...]) -> Box | None:
    """The box round the part of a face's mask that is in the photo, if there is any."""
    (left, top), (height, width) = face.mask.origin, face.mask.pixels.shape
    x0, y0, x1, y1 = max(left, 0), max(top, 0), min(left + width, photo_shape[1]), min(top + height, photo_shape[0])
    if x1 <= x0 or y1 <= y0:
        return None
    x, y, width, height = cv2.boundingRect(face.mask.window((x0, y0, x1, y1)).view(np.uint8))
    return (x0 + x, y0 + y, x0 + x + width, y0 + y + height) if width else None


def _window(face: Face, mask_box: Box, photo_shape: tuple[int, ...]) -> Box:
    """The part of the photo that holds the face's patch, its mask and the margin."""
    x0, y0, x1, y1 = shape.footprint(framing(face.landmarks), (SIDE, SIDE), photo_shape)
    margin = int((RIM + FEATHER) * face.width) + 2
    return (
        max(min(x0, mask_box[0] - margin), 0),
        max(min(y0, mask_box[1] - margin), 0),
        min(max(x1, mask_box[2] + margin), photo_shape[1]),
        min(max(y1, mask_box[3] + margin), photo_shape[0]),
    )


def _slices(box: Box) -> tuple[slice, slice]:
    return slice(box[1], box[3]), slice(box[0], box[2])
