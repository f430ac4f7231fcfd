"""The built-in features: edges and ridges of the face turned to the front, coded by masked CRC.

The face is warped to a mean shape, folded at its middle, and cut into parts. Each part's cells are reduced by one
shared basis. The parts that show are then coded over a dictionary learned from FairFace, whose code is the best
estimate of the whole face's features in a metric that discounts pose, light, blur and expression.
"""

from functools import cache

import cv2
import numpy as np

from recovery.face import Region
from recovery.faces import shape
from recovery.identify.crc import MaskedCRC
from recovery.paths import WEIGHTS

FILE = WEIGHTS / "texture.npz"
SIZE = 96  # of the square frame, from the forehead to the chin
CELL = 4
ROWS, COLUMNS = 6, 3  # parts of the folded face, each 4 x 4 cells
MOST_TURN = 0.8  # of the faces that the features are learned from
STIFFNESS = 5  # a supple warp would iron out the shape that tells people apart

_ANGLES = np.arange(8) * np.pi / 4
_DIRECTIONS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)], np.float32)
_CURVATURES = np.kron([1, -1], [[1, 0, 0.5, 0.5], [0, 1, 0.5, 0.5], [0, 0, 1, -1]]).astype(np.float32)
_MIRRORED = [4, 3, 2, 1, 0, 7, 6, 5, 8, 9, 11, 10, 12, 13, 15, 14]


class Frame:
    """The warp of any face to `mean_shape` (68, 2), by a stiff thin-plate spline."""

    def __init__(self, mean_shape: np.ndarray) -> None:
        self.mean_shape = mean_shape
        points = mean_shape / 50
        rows, columns = np.mgrid[: SIZE // CELL, : SIZE // CELL]
        cells = (np.c_[columns.ravel(), rows.ravel()] * CELL + (CELL - 1) / 2) / 50

        def spline(places: np.ndarray) -> np.ndarray:
            squared = ((places[:, None] - points) ** 2).sum(2)
            return np.c_[squared * np.log(squared + 1e-9) / 2, np.ones(len(places)), places]

        top = spline(points) + STIFFNESS * np.eye(68, 71)
        self._weights = (spline(cells) @ np.linalg.inv(np.r_[top, np.c_[top[:, 68:].T, np.zeros((3, 3))]]))[:, :68]

    def warp(
        self, pixels: np.ndarray, landmarks: np.ndarray, mask: Region | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The grey face in the frame, and the hidden share of each cell."""
        margin = 24
        size = (SIZE + 2 * margin,) * 2
        matrix = shape.similarity(landmarks, self.mean_shape + margin)
        coarse = np.float32(self._weights @ shape.transform(landmarks, matrix)).reshape(SIZE // CELL, -1, 2)
        places = cv2.resize(coarse, (SIZE, SIZE))
        layers = [cv2.cvtColor(shape.crop(pixels, matrix, size), cv2.COLOR_RGB2GRAY)]
        layers.append(mask.warp(matrix, size).view(np.uint8) if mask else np.zeros(size, np.uint8))
        grey, hidden = (
            cv2.remap(layer, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
            for layer in layers
        )
        return grey, _pool(cv2.dilate(hidden, np.ones((5, 5), np.uint8)).astype(np.float32))


def turn(landmarks: np.ndarray) -> np.ndarray:
    """How far faces (..., 68, 2) are turned aside: the log of the ratio between the two cheeks' widths."""
    left, right = (np.linalg.norm(landmarks[..., 30, :] - landmarks[..., ear, :], axis=-1) + 1e-6 for ear in (0, 16))
    return np.abs(np.log(left / right))


def _pool(channels: np.ndarray) -> np.ndarray:
    return cv2.resize(channels, (SIZE // CELL,) * 2, interpolation=cv2.INTER_AREA)


def _blur(picture: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(picture, (0, 0), sigma)


def _responses(slopes: list[np.ndarray], strength: np.ndarray, filters: np.ndarray, floor: float) -> np.ndarray:
    """Oriented responses (SIZE, SIZE, 8), divided by the local contrast."""
    gain = 1 / ((strength + _blur(strength, 4)) / 2 + floor)
    stacked = cv2.merge([slope * gain for slope in slopes]).reshape(SIZE * SIZE, -1)
    return np.maximum(stacked @ filters, 0).reshape(SIZE, SIZE, -1)


def cells(grey: np.ndarray) -> np.ndarray:
    """Eight edge and eight ridge strengths for each cell of the frame's two halves: (2, rows, columns, 16)."""
    light = np.sqrt(grey, dtype=np.float32)
    light /= light[14:74, 20:76].mean() + 1e-3
    fine, soft = _blur(light, 0.7), _blur(light, 1.2)
    x, y = cv2.Sobel(fine, -1, 1, 0, ksize=1), cv2.Sobel(fine, -1, 0, 1, ksize=1)
    slope = cv2.magnitude(x, y)
    edges = _responses([x, y, slope], slope, np.r_[_DIRECTIONS, np.full((1, 8), -0.5, np.float32)], 0.01)
    xx, yy = cv2.Sobel(soft, -1, 2, 0, ksize=1), cv2.Sobel(soft, -1, 0, 2, ksize=1)
    xy = cv2.Sobel(soft, -1, 1, 1, scale=0.25)
    bend = np.sqrt(xx * xx + yy * yy + 2 * xy * xy)
    ridges = _responses([xx, yy, xy, bend], bend, 0.6 * np.r_[_CURVATURES, np.full((1, 8), -0.15, np.float32)], 0.004)
    both = np.sqrt(_blur(np.dstack([_pool(edges), _pool(ridges)]), 0.5))
    half = COLUMNS * 4
    return np.stack([both[:, :half], both[:, : half - 1 : -1, _MIRRORED]])


def parts(folded: np.ndarray) -> np.ndarray:
    """Cells (..., rows, columns, channels) gathered into parts (..., ROWS * COLUMNS, 16 * channels)."""
    lead = folded.shape[:-3]
    return folded.reshape(*lead, ROWS, 4, COLUMNS, 4, -1).swapaxes(-4, -3).reshape(*lead, ROWS * COLUMNS, -1)


class Texture:
    """The shipped model."""

    def __init__(self) -> None:
        with np.load(FILE) as stored:
            self.frame = Frame(stored["shape"])
            self._mean, self._basis, self.size = stored["mean"], stored["basis"], int(stored["kept"])
            self._solver = MaskedCRC(stored["dictionary"], ridge=0)  # training has added it

    def describe(self, pixels: np.ndarray, landmarks: np.ndarray, mask: Region | None = None) -> np.ndarray:
        """The features (size,) of a face. Where one side is hidden, the other speaks for it."""
        grey, hidden = self.frame.warp(pixels, landmarks, mask)
        half = COLUMNS * 4
        shown = np.stack([hidden[:, :half], hidden[:, : half - 1 : -1]])[..., None] < 0.5
        sides = shown.sum(0, dtype=np.float32)
        folded = ((cells(grey) - self._mean) * shown).sum(0) / np.maximum(sides, 1)
        unseen = parts(sides == 0).mean(1) > 0.5
        code = self._solver.code((parts(folded) @ self._basis).ravel(), np.repeat(unseen, self._basis.shape[1]))
        return code[: self.size]


load_texture = cache(Texture)
