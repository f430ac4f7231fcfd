"""Give a restored area the fine texture of the skin that shows: pores, sensor noise and compression."""

from functools import cache

import cv2
import numpy as np

from recovery.faces import shape
from recovery.restore.patch import FACE_SIDE

# Places where skin is plain, in the patch: across the forehead, then down the cheeks to the chin.
FOREHEAD = [[62, 22], [80, 20], [98, 22], [80, 32]]
SKIN = np.array([*FOREHEAD, [50, 78], [110, 78], [47, 92], [113, 92], [52, 108], [108, 108], [80, 128]])
SAMPLE = 0.11  # a sample's side, as a share of the face's
PERIOD = 256


def add_grain(drawn: np.ndarray, pixels: np.ndarray, hidden: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`drawn`, plus noise as strong and as coarse as the detail in `pixels` that is too fine for the patch to hold.

    Both are RGB uint8 windows of the photo, which `matrix` maps to the patch. The result is the same on every run.
    """
    zoom = 1 / float(np.hypot(*matrix[0, :2]))
    side = int(np.clip(SAMPLE * FACE_SIDE * zoom, 8, 128))
    samples = []
    for x, y in np.rint(shape.transform(SKIN, cv2.invertAffineTransform(matrix)) - side / 2).astype(int).tolist():
        where = np.s_[max(y, 0) : max(y + side, 0), max(x, 0) : max(x + side, 0)]
        if hidden[where].shape == (side, side) and not hidden[where].any():
            grey = cv2.cvtColor(pixels[where], cv2.COLOR_RGB2GRAY).astype(np.float32)
            samples.append(grey - cv2.GaussianBlur(grey, (0, 0), max(0.9 * zoom, 0.9)))
    if not samples:
        return drawn
    # A plain sample is wanted, for the busier ones hold hair or a crease. The plainest may be burnt out.
    detail = sorted(samples, key=cv2.norm)[len(samples) // 4]
    # Grain runs no way in particular. What does is a hair or a wrinkle, so the calmer direction gives the strength.
    steps = sorted(float(np.abs(np.diff(detail, axis=axis)).mean()) for axis in (0, 1))
    coarseness = float(np.abs(detail).mean()) / (steps[1] + 1e-6)
    height, width = hidden.shape
    noise = _noise(round(min(coarseness, 4), 1))
    tile = cv2.merge([np.rint(0.85 * steps[0] * noise[:height, :width]).astype(np.int16)] * 3)
    tiled = cv2.copyMakeBorder(tile, 0, height - len(tile), 0, width - tile.shape[1], cv2.BORDER_WRAP)
    return cv2.add(drawn, tiled, dtype=cv2.CV_8U)


@cache
def _noise(coarseness: float) -> np.ndarray:
    """A tile whose neighbours differ by 1 on average, and whose mean size is about `coarseness`."""
    white = np.random.default_rng(0).standard_normal((PERIOD, PERIOD), np.float32)
    noise = cv2.GaussianBlur(white, (0, 0), max(0.7 * coarseness - 0.2, 0.1))
    return noise / np.abs(np.diff(noise)).mean()
