"""The aligned face that a descriptor network sees, the standard covers, and the choice among them."""

import cv2
import numpy as np

from recovery.faces import shape
from recovery.identify.records import Probe

SIDE = 112
POINTS = np.array([[38.29, 51.70], [73.53, 51.50], [56.03, 71.74], [41.55, 92.37], [70.73, 92.20]])  # ArcFace's
GREY = 127
BARE = "bare"
LEAST_HIDDEN = 0.06

_Y, _X = np.mgrid[:SIDE, :SIDE]
# For each view: the part of the frame that is covered, and what is left, in words.
VIEWS = {
    BARE: (_Y < 0, "the whole face"),
    "lower": (_Y >= 62, "the eyes and forehead"),
    "eyes": ((_Y >= 40) & (_Y < 66), "the face without the eyes"),
    "left": (_X < 56, "the right side of the picture"),
    "right": (_X >= 56, "the left side of the picture"),
}
OVAL = ((_X - 55.5) / 42) ** 2 + ((_Y - 64) / 50) ** 2 < 1


def align(landmarks: np.ndarray) -> np.ndarray:
    """The (2, 3) matrix from the photo to the aligned frame."""
    return shape.similarity(shape.five_points(landmarks), POINTS)


def choose(hidden: np.ndarray) -> str:
    """The view whose cover is most like a mask of the frame."""
    hidden = hidden & OVAL
    if hidden.sum() < LEAST_HIDDEN * OVAL.sum():
        return BARE
    return max(VIEWS, key=lambda view: (VIEWS[view][0] & hidden).sum() / (VIEWS[view][0] & OVAL | hidden).sum())


def paint(crop: np.ndarray, hidden: np.ndarray) -> np.ndarray:
    """The aligned face with its `hidden` pixels in plain grey."""
    return np.where(hidden[..., None], np.uint8(GREY), crop)


def grow(hidden: np.ndarray) -> np.ndarray:
    return cv2.dilate(hidden.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)


def in_words(probe: Probe) -> str:
    """The part of a probe's face that was compared."""
    return VIEWS[choose(~np.unpackbits(probe.shown, axis=1).view(bool))][1]
