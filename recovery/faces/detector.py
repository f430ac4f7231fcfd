"""Propose faces of any size and tilt. The face network has the last word on each."""

from collections.abc import Iterator

import cv2
import numpy as np

from recovery.faces.network import forward
from recovery.faces.pose import Pose

CELL = 8  # pixels to a cell of the network's output
UNIT = 32  # the face size that it reports as 0
SIZES = (11, 104)  # the faces that it was trained on, in pixels
STEP = 4  # between the levels of the pyramid
TILE = 1056  # large levels are cut up, to bound memory
OVERLAP = 64  # a face that is larger than this is found on the next level too
FULL_SIZE_PIXELS = 1_500_000  # larger photos are searched reduced, to half their size at the least
LEAST_LOGIT = -0.6
SMALLEST = 15  # pixels of the photo


def propose(pixels: np.ndarray) -> list[tuple[float, Pose]]:
    """Logits and poses of likely faces in an RGB photo, the best first, with none on top of another."""
    found = [proposal for level in _pyramid(pixels) for proposal in _search(level, pixels.shape)]
    kept: list[tuple[float, Pose]] = []
    centres, sizes = np.empty(len(found), complex), np.empty(len(found))
    for score, pose in sorted(found, key=lambda proposal: -proposal[0]):
        others = sizes[: len(kept)]
        close = np.abs(centres[: len(kept)] - pose.centre) < 0.4 * np.maximum(others, pose.size)
        if pose.size >= SMALLEST and not (close & (np.abs(np.log(others / pose.size)) < 0.7)).any():
            centres[len(kept)], sizes[len(kept)] = pose.centre, pose.size
            kept.append((score, pose))
    return kept


def _pyramid(pixels: np.ndarray) -> Iterator[np.ndarray]:
    """Smaller and smaller copies, until a face that fills one is of a size that the network knows."""
    area = pixels.shape[0] * pixels.shape[1]
    level = _reduce(pixels, max(np.sqrt(FULL_SIZE_PIXELS / area), 0.5)) if area > FULL_SIZE_PIXELS else pixels
    yield level
    while min(level.shape[:2]) > 0.7 * SIZES[1]:
        level = _reduce(level, max(1 / STEP, 48 / min(level.shape[:2])))
        yield level


def _reduce(pixels: np.ndarray, scale: float) -> np.ndarray:
    size = max(round(pixels.shape[1] * scale), 1), max(round(pixels.shape[0] * scale), 1)
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def _search(level: np.ndarray, full_shape: tuple[int, ...]) -> Iterator[tuple[float, Pose]]:
    scale_y, scale_x = np.divide(full_shape[:2], level.shape[:2])
    for top in range(0, max(level.shape[0] - OVERLAP, 1), TILE - OVERLAP):
        for left in range(0, max(level.shape[1] - OVERLAP, 1), TILE - OVERLAP):
            tile = level[top : top + TILE, left : left + TILE]
            tile = cv2.copyMakeBorder(tile, 0, -tile.shape[0] % 32, 0, -tile.shape[1] % 32, cv2.BORDER_REPLICATE)
            cells = forward("detector", tile, ["cells"])[0][0]
            peaks = (cells[0] > LEAST_LOGIT) & (cells[0] == cv2.dilate(cells[0], np.ones((3, 3), np.uint8)))
            for row, column in np.argwhere(peaks):
                score, dx, dy, size, cos, sin = cells[:, row, column].tolist()
                x, y = left + (column + dx + 0.5) * CELL, top + (row + dy + 0.5) * CELL
                axis = UNIT * scale_x * np.exp(complex(size, np.arctan2(sin, cos)))
                yield score, Pose(complex(x * scale_x - 0.5, y * scale_y - 0.5), complex(axis))
