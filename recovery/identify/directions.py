"""Our method for aligned crops: masked CRC on gradient directions, or on pixels where noise has scattered them."""

import cv2
import numpy as np

from recovery.identify.crc import MaskedCRC
from recovery.identify.paper import Reading, columns
from recovery.vectors import unit

RIDGE = 1.0
PIXEL_RIDGE = 0.0005
SMOOTHING = 0.08  # of the picture's side
LEAST_AGREEMENT = 0.45  # of that in the best-fitting tenth of the picture
SPECKLED = 25  # grey levels between most neighbouring pixels
TOLERANCES = np.geomspace(130, 3.5, 16)  # grey levels, for each round of the trimmed fit


def directions(picture: np.ndarray) -> np.ndarray:
    """Each pixel's gradient at about unit length: (height, width, 2). Light changes these far less than pixels."""
    light = np.pad(np.log(picture + np.float32(8)), ((0, 1), (0, 1)), "edge")
    slopes = np.dstack([light[1:, 1:] - light[:-1, :-1], light[1:, :-1] - light[:-1, 1:]])
    return slopes / (np.linalg.norm(slopes, axis=2, keepdims=True) + np.float32(0.005))


class DirectionClassifier:
    """A person's likeness is the root of the length of the code's positive part on their pictures: about normal.

    An occluder's directions agree with a face's only by chance. So a first code, with no mask, already leans to the
    right people; where the probe disagrees with them it is masked, and the rest is coded again.
    """

    def __init__(self, pictures: np.ndarray, owners: np.ndarray) -> None:
        self._pictures, self._owners = pictures, owners
        self._rows = unit(np.array([directions(picture).ravel() for picture in pictures]))
        self._solver = MaskedCRC(self._rows.T, RIDGE)
        self._pixel_solver: MaskedCRC | None = None

    def __call__(self, picture: np.ndarray) -> Reading:
        speckled = np.median(cv2.absdiff(picture[1:], picture[:-1])) > SPECKLED
        code, hidden = self._by_pixels(picture) if speckled else self._by_directions(picture)
        return Reading(np.bincount(self._owners, code.clip(0) ** 2) ** 0.25, code, hidden)

    def _by_directions(self, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        seen = directions(picture)
        target = unit(seen.ravel())
        first = self._solver.code(target)
        expected = (first.clip(0) ** 2 @ self._rows).reshape(seen.shape)
        both = np.dstack([(seen * expected).sum(2), np.linalg.norm(expected, axis=2)])
        near = cv2.GaussianBlur(both, (0, 0), SMOOTHING * picture.size**0.5)
        agreement = near[..., 0] / (near[..., 1] + 1e-20)
        hidden = agreement <= LEAST_AGREEMENT * np.quantile(agreement, 0.9)
        return first + self._solver.code(target, np.repeat(hidden.ravel(), 2)), hidden

    def _by_pixels(self, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Fit, mask the pixels that are far from the fit, and repeat with less tolerance."""
        self._pixel_solver = self._pixel_solver or MaskedCRC(columns(self._pictures).T, PIXEL_RIDGE)
        target, fit = picture.ravel().astype(np.float32), self._pictures.mean(0, dtype=np.float32).ravel()
        for tolerance in TOLERANCES:
            hidden = np.abs(target - fit) > tolerance
            code, fit = self._pixel_solver.solve(target, hidden)
        return code, hidden.reshape(picture.shape)
