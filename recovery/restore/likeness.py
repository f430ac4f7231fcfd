"""Restore a known person from their other photos."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from recovery.face import Face, Region
from recovery.faces import shape
from recovery.images import Photo
from recovery.restore.overlay import Overlay, mirror
from recovery.restore.patch import SIDE, Patch, framing, spread, weigh

MOST_PHOTOS = 8
SHARED = 0.2  # the share of a restoration's error that recurs in another photo of the person
MOST_CHANGE = 0.25  # larger differences are seldom the person's: they are a shadow, a hand or an open mouth


def close_up(photo: Photo, face: Face) -> tuple[Photo, Face]:
    """Only the part of a photo that restoring needs, so that many can be held at once."""
    x0, y0, x1, y1 = box = shape.footprint(framing(face.landmarks), (SIDE, SIDE), photo.pixels.shape)
    lost = None if photo.lost is None else photo.lost[y0:y1, x0:x1].copy()
    part = replace(photo, pixels=photo.pixels[y0:y1, x0:x1].copy(), lost=lost)
    return part, replace(face, landmarks=face.landmarks - box[:2], mask=Region(face.mask.window(box)))


def with_likeness(
    patch: Patch, known: Sequence[Patch], overlay: Overlay, draw: Callable[[Patch, Sequence[Patch]], np.ndarray]
) -> tuple[np.ndarray, Patch]:
    """The restored patch with what sets the person apart, and their likeness: their photos, laid over the face.

    `draw` restores a patch, with other photos in the dictionary. It also restores the likeness, under the same hole.
    What it misses there, such as a beard or heavy brows, it has probably missed in the patch too.
    """
    drawn, face = draw(patch, known), shape.hull(patch.landmarks, (SIDE, SIDE))
    laid, gaps = zip(*(_lay_over(drawn, other, overlay, face) for other in known), strict=True)
    weights = 1 / (np.float32(gaps) + 8)
    weights /= weights.sum()
    likeness = Patch(np.tensordot(weights, laid, 1), patch.landmarks)
    pixels, shown = spread(likeness.weighted), np.minimum(2 * likeness.weighted[..., 3], 1)
    missed = pixels - draw(Patch(weigh(pixels, patch.weighted[..., 3] * shown), patch.landmarks), ())
    photos = 1 / (weights**2).sum()
    trust = photos * SHARED / (1 + (photos - 1) * SHARED) * shown * cv2.GaussianBlur(face * np.float32(1), (0, 0), 3)
    return drawn + MOST_CHANGE * np.tanh(missed / MOST_CHANGE) * trust[..., None], Patch(
        weigh(pixels, shown), patch.landmarks
    )


def _lay_over(drawn: np.ndarray, other: Patch, overlay: Overlay, face: np.ndarray) -> tuple[np.ndarray, float]:
    """`other` in the pose and the colours of `drawn`, in the form of `Patch.weighted`, and how far its own pose was."""
    flipped = Patch(*mirror(other.weighted, other.landmarks))
    if 1.5 * overlay.gap(flipped.landmarks) < overlay.gap(other.landmarks):
        other = flipped
    laid = overlay(other.weighted, other.landmarks)
    both = (face & (laid[..., 3] > 0.99)).view(np.uint8)
    ours, theirs = (np.add(cv2.mean(each, both)[:3], 0.02) for each in (drawn, laid))
    return cv2.multiply(laid, (*ours / theirs, 1)), float(overlay.gap(other.landmarks))
