"""Put a restored patch back into its photo."""

import cv2
import numpy as np

from recovery.faces import shape
from recovery.restore.patch import SIDE, spread

FAR_SIDE = 96  # what lies past the patch is filled smoothly, so it is worked out at this size


def distance_from(mask: np.ndarray) -> np.ndarray:
    """Each pixel's distance from the nearest True one."""
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 5)


def double(half: np.ndarray) -> np.ndarray:
    """A half-size patch at full size."""
    return cv2.resize(half, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)


def enlarge(square: np.ndarray, matrix: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """A patch drawn in the window of `size` (width, height) that `matrix` maps to it."""
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(square, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def fill_beyond(
    drawn: np.ndarray, pixels: np.ndarray, hidden: np.ndarray, paint: np.ndarray, matrix: np.ndarray
) -> np.ndarray:
    """`drawn`, with the part of `paint` that the patch does not reach filled from what surrounds it."""
    x, y, width, height = cv2.boundingRect(paint.view(np.uint8))
    corners = shape.transform(np.array([[x, y], [x + width, y], [x, y + height], [x + width, y + height]]), matrix)
    if corners.min() >= 0 and corners.max() <= SIDE:
        return drawn
    size = pixels.shape[1::-1]
    inland = np.minimum(np.arange(SIDE), np.arange(SIDE)[::-1]).astype(np.float32)
    reach = cv2.warpAffine(
        np.minimum(np.minimum.outer(inland, inland) / 8, 1), matrix, size, flags=cv2.WARP_INVERSE_MAP
    )
    known = cv2.cvtColor(np.where(hidden[..., None], drawn, pixels), cv2.COLOR_RGB2RGBA)
    known.view(np.uint32)[hidden & (reach < 1)] = 0
    small = cv2.resize(known, (FAR_SIDE, FAR_SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
    return cv2.blendLinear(drawn, cv2.resize(to_bytes(spread(small / 255)), size), reach, 1 - reach)


def to_bytes(picture: np.ndarray) -> np.ndarray:
    """Float pixels from 0 to 1 as uint8."""
    return cv2.convertScaleAbs(np.maximum(picture, 0), alpha=255)
