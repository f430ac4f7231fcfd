"""Sharpen a restored face. The least-error picture is soft, because it averages all that may be hidden.

Its fine lines are therefore exchanged for those of one sharp face, and its light, tone and shading stay.
"""

from functools import cache

import cv2
import numpy as np

from recovery.faces import shape
from recovery.paths import WEIGHTS
from recovery.restore.overlay import Overlay, mirror
from recovery.restore.patch import SIDE, Patch, unweight, weigh

PORTRAITS = WEIGHTS / "portraits.npz"
FINE = 2.0  # pixels of the patch: lines are what a blur of this size removes
STRENGTH = 0.9
OWN_LINES = 0.7  # a likeness is a few photos that do not quite line up, so a little of the portrait steadies it
JAW_BAND = 3
BLACK = 0.06  # added to both sides of a ratio, so that noise in the dark stays small
SYMMETRIC = (25, 60)  # the gap between a face and its mirror image, from frontal to too far turned


def sharpen(drawn: np.ndarray, patch: Patch, overlay: Overlay, likeness: Patch | None = None) -> np.ndarray:
    """`drawn` with the lines of the face's other side where that shows, else of the `likeness` or a portrait."""
    shapes = _portraits()[1]
    nearest = overlay.gap(shapes).argmin()
    lines = overlay(_portrait_lines(nearest), shapes[nearest])
    if likeness:
        lines = _mix(lines, _lines(likeness.pixels), OWN_LINES * likeness.weighted[..., 3])
    drawn = _mix(drawn, patch.pixels, 2 * patch.weighted[..., 3] - 1)
    soft = _blur(drawn)
    flipped, points = mirror(np.dstack([(drawn + BLACK) / (soft + BLACK), patch.weighted[..., 3]]), patch.landmarks)
    if frontal := np.interp(overlay.gap(points), SYMMETRIC, (1, 0)):
        other_side = overlay(flipped, points)
        lines = _mix(lines, other_side[..., :3], frontal * (2 * _blur(other_side[..., 3]) - 1))
    inner = patch.landmarks[shape.INNER]
    features = shape.hull(inner.mean(0) + 1.3 * (inner - inner.mean(0)), (SIDE, SIDE))
    jaw, head = _outline(patch.landmarks)
    hidden = np.minimum(2 * _blur(1 - patch.weighted[..., 3]), 1)
    drawn = _mix(drawn, (soft + BLACK) * lines - BLACK, STRENGTH * _blur(features * head * ~jaw) * hidden)
    return _with_clean_jaw(drawn, jaw, head, 1 - patch.weighted[..., 3])


def _outline(landmarks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A bool band along the jaw, and the head's share of each pixel: up from the jaw, past the brows."""
    points = np.r_[landmarks[shape.JAW], landmarks[[16, 0]] - [0, SIDE / 3]]
    head = shape.hull(points, (SIDE, SIDE))
    line = cv2.convexHull(np.rint(points).astype(np.int32))
    band = cv2.polylines(np.zeros((SIDE, SIDE), np.uint8), [line], True, 1, JAW_BAND).view(bool)
    band[: max(int(landmarks[[0, 16], 1].mean()), 0)] = False
    return band, cv2.GaussianBlur(head.astype(np.float32), (7, 7), 1.2)


def _with_clean_jaw(drawn: np.ndarray, jaw: np.ndarray, head: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """Carry the colours from either side up to the jaw. At half size that edge is drawn in steps."""
    inside, outside = (unweight(_blur(weigh(drawn, side * ~jaw + 1e-3))) for side in (head, 1 - head))
    return _mix(drawn, _mix(outside, inside, head), 1.5 * cv2.blur(jaw.astype(np.float32), (5, 5)) * hidden)


def _mix(below: np.ndarray, above: np.ndarray, share: np.ndarray) -> np.ndarray:
    share = share.clip(0, 1).astype(np.float32)
    return cv2.blendLinear(above, below, share, 1 - share)


def _blur(picture: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(picture, (2 * round(2.4 * FINE) + 1,) * 2, FINE)


def _lines(pixels: np.ndarray) -> np.ndarray:
    return (pixels + BLACK) / (_blur(pixels) + BLACK)


@cache
def _portrait_lines(number: int) -> np.ndarray:
    return _lines(_portraits()[0][number] / np.float32(255))


@cache
def _portraits() -> tuple[np.ndarray, np.ndarray]:
    """(n, side, side, 3) uint8 average faces and their landmarks, each also mirrored."""
    with np.load(PORTRAITS) as stored:
        portraits = list(zip(stored["pictures"], stored["landmarks"], strict=True))
    pictures, shapes = zip(*portraits, *(mirror(*each) for each in portraits), strict=True)
    return np.array(pictures), np.array(shapes)
