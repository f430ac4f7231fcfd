"""Synthetic portraits, each a warp-and-blend of several people's."""

from collections.abc import Sequence

import cv2
import numpy as np

from recovery.faces import shape
from recovery.faces.warp import Warp
from recovery.restore.blend import to_bytes
from recovery.restore.patch import spread, weigh

SHARPENING = 0.6  # gives back the fine contrast that averaging takes away


def blend_portraits(portraits: Sequence[np.ndarray], landmarks: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """A portrait with the first one's hair and clothes and the mean of the others' faces, and its landmarks.

    Hair is not averaged, because that gives a ghostly blur. All the portraits are RGB and of one size.
    """
    size = portraits[0].shape[1::-1]
    matrices = [shape.similarity(points, landmarks[0]) for points in landmarks]
    aligned = [shape.transform(points, matrix) for points, matrix in zip(landmarks, matrices, strict=True)]
    mean = np.mean(aligned[1:], axis=0)
    edge = np.array([[x, y] for x in (0, 0.5, 1) for y in (0, 0.5, 1) if (x, y) != (0.5, 0.5)]) * np.subtract(size, 1)
    warp = Warp.onto(np.r_[_with_head(mean), edge], size)
    warped = [
        warp(shape.crop(pixels, matrix, size), np.r_[_with_head(points), edge], interpolation=cv2.INTER_CUBIC)
        for pixels, matrix, points in zip(portraits, matrices, aligned, strict=True)
    ]
    first, face = warped[0] / np.float32(255), np.stack(warped[1:]).mean(0, dtype=np.float32) / 255
    face += SHARPENING * (face - cv2.GaussianBlur(face, (0, 0), 1.5))

    height = float(np.linalg.norm(mean[8] - mean[27]))
    middle = mean.mean(0)
    brows = mean[18:26] + 0.1 * (mean[27] - mean[8])
    inner = shape.hull(np.r_[middle + 0.84 * (mean[shape.JAW] - middle), brows], first.shape)
    opacity = cv2.GaussianBlur(inner.astype(np.float32), (0, 0), 0.04 * height)
    # The first portrait's skin is the one that goes on past the seam, so the face takes its tone there.
    seam = (opacity > 0.1) & (opacity < 0.7)
    ratio = np.log((first + 0.02) / (face.clip(0) + 0.02))
    alike = seam & (np.abs(ratio - np.median(ratio[seam], axis=0)).max(2) < 0.3)
    face *= np.exp(cv2.GaussianBlur(spread(weigh(ratio, alike)), (0, 0), 0.08 * height))
    return to_bytes(cv2.blendLinear(face, first, opacity, 1 - opacity)), mean


def _with_head(points: np.ndarray) -> np.ndarray:
    """The landmarks and a ring round them, which carries the ears and hair along with the jaw."""
    ring = np.r_[points[0:17:2], points[[17, 19, 24, 26]] + 0.2 * (points[27] - points[8])]
    return np.r_[points, points[30] + 1.35 * (ring - points[30])]
