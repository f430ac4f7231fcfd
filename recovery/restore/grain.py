"""Give a restored area the fine texture of the skin that shows: pores, sensor noise and compression."""

from functools import cache

import cv2
import numpy as np

from recovery.faces import shape
from recovery.restore.patch import FACE_SIDE

# Places where skin is plain, in the patch: the forehead, the cheeks and the chin.
SKIN = np.array(
    [[62, 22], [80, 20], [98, 22], [80, 32], [50, 78], [110, 78], [47, 92], [113, 92], [52, 108], [108, 108], [80, 128]]
)
SAMPLE = 0.13  # a sample's side, as a share of the face's


def add_grain(drawn: np.ndarray, pixels: np.ndarray, hidden: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`drawn`, plus noise with the spectrum of the detail in `pixels` that is too fine for the patch to hold.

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
    period = 64 if side <= 16 else 256
    taper = cv2.createHanningWindow((side, side), cv2.CV_32F)
    noise = np.fft.irfft2(np.abs(np.fft.rfft2(detail * taper, (period, period))) * _white_spectrum(period))
    noise *= 1.4826 * np.median(np.abs(detail)) / (noise.std() + 1e-9)
    tile = cv2.merge([np.rint(noise).astype(np.int16)] * 3)
    height, width = hidden.shape
    return cv2.add(
        drawn, cv2.copyMakeBorder(tile, 0, height, 0, width, cv2.BORDER_WRAP)[:height, :width], dtype=cv2.CV_8U
    )


@cache
def _white_spectrum(period: int) -> np.ndarray:
    return np.fft.rfft2(np.random.default_rng(0).standard_normal((period, period), np.float32))
