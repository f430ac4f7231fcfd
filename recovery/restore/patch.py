"""The upright square in which a face is restored, whatever its size in the photo."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from recovery.faces import shape

SIDE = 160
HALF = SIDE // 2  # the dictionaries work at half size
FACE_SIDE = 106
FACE_CENTRE = np.array([79.5, 85.5])
UPRIGHT = np.array([[-1.0, 0], [1, 0], [0, 1.1], [-0.8, 2.1], [0.8, 2.1]])  # as in `shape.five_points`


def framing(landmarks: np.ndarray) -> np.ndarray:
    """The (2, 3) matrix that turns a face upright and gives its landmarks' box a standard place and size."""
    turn = shape.similarity(shape.five_points(landmarks), UPRIGHT)[:, :2]
    turned = landmarks @ turn.T
    scale = FACE_SIDE / np.ptp(turned, axis=0).max()
    return np.c_[turn * scale, FACE_CENTRE - scale * (turned.min(0) + turned.max(0)) / 2]


@dataclass(frozen=True, eq=False)
class Patch:
    """A face in the square.

    `weighted` is (side, side, 4) float32: RGB from 0 to 1 times a weight, then that weight, which is the visible share
    of the pixel. In this form it can be resized and warped without an occluder's colour bleeding into the skin.
    """

    weighted: np.ndarray
    landmarks: np.ndarray

    @classmethod
    def cut(cls, pixels: np.ndarray, hidden: np.ndarray, landmarks: np.ndarray, matrix: np.ndarray) -> "Patch":
        """Take the square that `matrix` maps RGB uint8 `pixels` to. What lies past their edge counts as hidden."""
        opaque = cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA)
        opaque.view(np.uint32)[hidden] = 0
        square = shape.crop(opaque, matrix, (SIDE, SIDE), border=cv2.BORDER_CONSTANT)
        return cls(square * np.float32(1 / 255), shape.transform(landmarks, matrix))

    @cached_property
    def half(self) -> "Patch":
        """The same patch at half size."""
        return Patch(cv2.resize(self.weighted, (HALF, HALF), interpolation=cv2.INTER_AREA), halve(self.landmarks))

    @cached_property
    def visible(self) -> np.ndarray:
        return self.weighted[..., 3] > 0.5

    @cached_property
    def pixels(self) -> np.ndarray:
        """RGB from 0 to 1, which means something only where `visible`."""
        return unweight(self.weighted)

    @cached_property
    def landmark_visibility(self) -> np.ndarray:
        """(68,), from 0 for a hidden landmark to 1."""
        x, y = np.clip(np.rint(self.landmarks).astype(int), 0, len(self.weighted) - 1).T
        return self.weighted[y, x, 3]


def halve(points: np.ndarray) -> np.ndarray:
    """Where points of the square lie in the half-size one."""
    return (points - 0.5) / 2


def weigh(pixels: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Float32 RGB and a weight for each pixel, in the form of `Patch.weighted`."""
    return cv2.multiply(cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA), _repeat(weight.astype(np.float32), 4))


def unweight(weighted: np.ndarray) -> np.ndarray:
    return cv2.divide(cv2.cvtColor(weighted, cv2.COLOR_RGBA2RGB), _repeat(weighted[..., 3] + np.float32(1e-12), 3))


def spread(weighted: np.ndarray) -> np.ndarray:
    """RGB in which the pixels of low weight are filled smoothly from the rest, by pull-push interpolation."""
    levels = [weighted]
    while max(levels[-1].shape[:2]) > 2:
        levels.append(cv2.pyrDown(levels[-1]))
    filled = unweight(levels.pop())
    for level in reversed(levels):
        own = np.minimum(level[..., 3] * (1 if level is weighted else 3), 1)
        filled = cv2.blendLinear(unweight(level), cv2.pyrUp(filled, dstsize=level.shape[1::-1]), own, 1 - own)
    return filled


def _repeat(plane: np.ndarray, channels: int) -> np.ndarray:
    """OpenCV's arithmetic on equal shapes is several times faster than NumPy's broadcasting over so short an axis."""
    return cv2.merge([plane] * channels)
