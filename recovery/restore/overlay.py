"""Lay one face over another, by a smooth bend that takes its landmarks to the other's."""

import cv2
import numpy as np

from recovery.faces import shape
from recovery.restore.patch import SIDE, Patch

SLACK = (2.5, 1.0)  # pixels of the patch: how far a hidden and a visible landmark may stay from their counterparts
BEND, REACH = 3.0, 16.0  # pixels: how far a face bends, and over what distance
GRID = 20
PIXELS = np.mgrid[:SIDE, :SIDE].T.astype(np.float32, order="C")
NODES = (np.mgrid[:GRID, :GRID].T.reshape(-1, 2) + 0.5) * SIDE / GRID - 0.5


class Overlay:
    """Draws any patch in the shape of one face, by Gaussian-process regression on the landmarks.

    Hidden landmarks are guesses, so they hold loosely, and what is drawn there keeps its own proportions.
    """

    def __init__(self, patch: Patch) -> None:
        self.landmarks = patch.landmarks
        slack = np.interp(patch.landmark_visibility, (0, 1), SLACK)
        self._spread = self._covariance(NODES) @ np.linalg.inv(self._covariance(self.landmarks) + np.diag(slack**2))

    def __call__(self, picture: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
        """Warp a picture of the patch's size, whose face has these `landmarks`."""
        moves = (self._spread @ (landmarks - self.landmarks)).astype(np.float32).reshape(GRID, GRID, 2)
        return cv2.remap(picture, cv2.resize(moves, (SIDE, SIDE)) + PIXELS, None, cv2.INTER_LINEAR)  # type: ignore[call-overload]

    def gap(self, landmarks: np.ndarray) -> np.ndarray:
        """How unlike this face (..., 68, 2) shapes are in pose and expression, as a mean squared distance."""
        return ((landmarks - self.landmarks) ** 2).sum(-1).mean(-1)

    def _covariance(self, points: np.ndarray) -> np.ndarray:
        ours, theirs = self.landmarks - SIDE / 2, points - SIDE / 2
        products = theirs @ ours.T
        squared = (theirs**2).sum(1)[:, None] + (ours**2).sum(1) - 2 * products
        return 50 + 0.003 * products + BEND**2 * np.exp(-squared / (2 * REACH**2))


def mirror(picture: np.ndarray, landmarks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A picture of the patch's size and its landmarks, as seen in a mirror."""
    return cv2.flip(picture, 1), landmarks[shape.MIRROR] * [-1, 1] + [SIDE - 1, 0]
