"""The aligned face that a descriptor network sees, the standard covers, and the choice among them."""

from typing import NamedTuple

import cv2
import numpy as np

from recovery.faces import shape

SIDE = 112
FRAME = (SIDE, SIDE)
POINTS = np.array([[38.29, 51.70], [73.53, 51.50], [56.03, 71.74], [41.55, 92.37], [70.73, 92.20]])  # ArcFace's
GREY = 127
BARE = "bare"
LEAST_HIDDEN = 0.06  # of the oval; a descriptor hardly notices less

_Y, _X = np.mgrid[:SIDE, :SIDE]
_OUT = np.abs(_X - 55.5)  # from the middle


class View(NamedTuple):
    """`cover` is the part of the frame that is painted over, and `rest` says what is left."""

    cover: np.ndarray
    rest: str


def _ellipse(x: float, y: float, across: float, down: float) -> np.ndarray:
    return ((_X - x) / across) ** 2 + ((_Y - y) / down) ** 2 < 1


OVAL = _ellipse(55.5, 64, 42, 50)
VIEWS = {
    BARE: View(_Y < 0, "the whole face"),
    "lower": View(np.minimum(58 + _OUT / 4, 65) <= _Y, "the eyes and forehead"),
    "eyes": View(
        _ellipse(36.5, 54, 20, 13) | _ellipse(74.5, 54, 20, 13) | (_OUT < 20) & (np.abs(_Y - 50) < 5),
        "the face without the eyes",
    ),
    "mouth": View(_ellipse(55.5, 96, 30, 24), "the face without the mouth"),
    "nose": View(_ellipse(55.5, 68, 22, 25), "the face without its middle"),
    "left": View(_ellipse(32, 48, 26, 24), "the face without the part at the picture's left"),
    "right": View(_ellipse(79, 48, 26, 24), "the face without the part at the picture's right"),
}
_COVERS = np.array([view.cover[OVAL] for view in VIEWS.values()], np.float32)


def align(landmarks: np.ndarray) -> np.ndarray:
    """The (2, 3) matrix from the photo to the aligned frame."""
    return shape.similarity(shape.five_points(landmarks), POINTS)


def choose(hidden: np.ndarray) -> str:
    """The view whose cover overlaps best with a mask of the frame."""
    inside = hidden[OVAL].astype(np.float32)
    if inside.mean() < LEAST_HIDDEN:
        return BARE
    shared = _COVERS @ inside
    return list(VIEWS)[int(np.argmax(shared / (_COVERS.sum(1) + inside.sum() - shared)))]


def in_words(hidden: np.ndarray) -> str:
    """The part of a face that a mask of the frame leaves."""
    view = VIEWS[choose(hidden)]
    outside = (hidden & OVAL & ~view.cover).sum()
    return view.rest if outside < 0.15 * OVAL.sum() else "the part of the face that shows"


def paint(crop: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """The aligned face with its `hidden` pixels in plain grey, which a descriptor does not take for a feature."""
    return np.where(hidden[..., None], np.uint8(GREY), crop)


def smooth_over(crop: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """The aligned face with its `hidden` pixels filled by a blur of the rest."""
    shown = np.dstack([crop, np.ones_like(hidden)]).astype(np.float32) * ~hidden[..., None]
    small = cv2.resize(shown, (SIDE // 4,) * 2, interpolation=cv2.INTER_AREA)
    near = np.sum([cv2.GaussianBlur(small, (0, 0), sigma) / sigma**3 for sigma in (1, 2.5, 6)], axis=0)
    fill = cv2.resize(near[..., :3] / (near[..., 3:] + 1e-12), FRAME)
    return np.where(hidden[..., None], fill.clip(0, 255).astype(np.uint8), crop)


def grow(hidden: np.ndarray) -> np.ndarray:
    """The mask with the occluder's fringe."""
    return cv2.dilate(hidden.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
