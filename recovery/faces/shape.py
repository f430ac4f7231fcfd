"""The 68 points (iBUG order), their named groups, and the similarity transforms between shapes."""

import cv2
import numpy as np

JAW = slice(0, 17)
BROWS = slice(17, 27)
NOSE = slice(27, 36)
LEFT_EYE = slice(36, 42)  # left and right are the picture's
RIGHT_EYE = slice(42, 48)
EYES = slice(36, 48)
MOUTH = slice(48, 68)
INNER = slice(17, 68)

# Point i of a mirrored face is point MIRROR[i] of the face.
MIRROR = np.r_[
    16:-1:-1, 26:16:-1, 27:31, 35:30:-1, 45:41:-1, 47, 46, 39:35:-1, 41, 40, 54:47:-1, 59:54:-1, 64:59:-1, 67:64:-1
]
_FIVE = np.array([np.eye(68)[group].mean(0) for group in (LEFT_EYE, RIGHT_EYE, [30], [48], [54])])


def five_points(landmarks: np.ndarray) -> np.ndarray:
    """The eyes' centres, the tip of the nose and the corners of the mouth, as (5, 2)."""
    return _FIVE @ landmarks


def similarity(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The (2, 3) rotation, scale and shift that takes (n, 2) `source` nearest to `target`, by least squares."""
    start, end = source @ [1, 1j], target @ [1, 1j]
    centred = start - start.mean()
    factor = np.vdot(centred, end) / max(np.vdot(centred, centred).real, 1e-12)
    shift = end.mean() - factor * start.mean()
    return np.array([[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]])


def transform(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Apply a (2, 3) matrix to (..., 2) points."""
    return points @ matrix[:, :2].T + matrix[:, 2]


def hull(points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A bool picture of `shape` that is True inside the points' convex hull."""
    canvas = np.zeros(shape[:2], np.uint8)
    cv2.fillConvexPoly(canvas, cv2.convexHull(np.rint(points).astype(np.int32)), 1)
    return canvas.view(bool)


def footprint(matrix: np.ndarray, size: tuple[int, int], shape: tuple[int, ...]) -> tuple[int, int, int, int]:
    """The box (x0, y0, x1, y1) of a picture of `shape` that `matrix` maps into a frame of `size`. Never empty."""
    corners = transform(np.array([[0, 0], [size[0], 0], [0, size[1]], size]), cv2.invertAffineTransform(matrix))
    limit = np.array(shape[1::-1])
    low = np.clip(np.floor(corners.min(0)) - 1, 0, limit - 1).astype(int)
    high = np.clip(np.ceil(corners.max(0)) + 2, low + 1, limit).astype(int)
    return int(low[0]), int(low[1]), int(high[0]), int(high[1])


def crop(
    pixels: np.ndarray, matrix: np.ndarray, size: tuple[int, int], *, border: int = cv2.BORDER_REPLICATE
) -> np.ndarray:
    """Warp `pixels` by a (2, 3) matrix into a frame of `size` (width, height), without aliasing large faces."""
    step = int(1 / np.sqrt(abs(np.linalg.det(matrix[:, :2]))) + 0.25)
    if step > 1:
        x0, y0, x1, y1 = footprint(matrix, size, pixels.shape)
        width, height = (x1 - x0) // step, (y1 - y0) // step
        if width and height:
            window = pixels[y0 : y0 + height * step, x0 : x0 + width * step]
            pixels = cv2.resize(window, (width, height), interpolation=cv2.INTER_AREA)
            matrix = matrix @ [[step, 0, x0 + (step - 1) / 2], [0, step, y0 + (step - 1) / 2], [0, 0, 1]]
    return cv2.warpAffine(pixels, matrix, size, borderMode=border)


def landmark_error(points: np.ndarray, truth: np.ndarray) -> float:
    """The mean error of the 51 inner points, as a share of the distance between the outer eye corners."""
    return float(np.linalg.norm(points - truth, axis=1)[INNER].mean() / np.linalg.norm(truth[45] - truth[36]))
