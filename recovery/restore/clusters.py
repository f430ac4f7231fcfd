"""Groups of faces with a like pose and expression, each with a mean shape that its faces are warped to."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from recovery.faces.warp import Warp, triangulate
from recovery.restore.patch import HALF, Patch, unweight

HIDDEN_WEIGHT = 0.05  # a hidden landmark is only the predictor's guess, but it settles a tie


@dataclass(frozen=True, eq=False)
class Layout:
    """A cluster's mean shape in the half-size patch, its triangles, and the n pixels that make a face's vector."""

    points: np.ndarray
    triangles: np.ndarray
    support: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray) -> "Layout":
        triangles = triangulate(points)
        return cls(points, triangles, Warp.onto(points, (HALF, HALF), triangles).inside)

    @cached_property
    def _warp(self) -> Warp:
        return Warp.onto(self.points, (HALF, HALF), self.triangles)

    @cached_property
    def _nearest(self) -> np.ndarray:
        """For each pixel of the patch, the number of the nearest pixel of the support."""
        outside = (~self.support).astype(np.uint8)
        return cv2.distanceTransformWithLabels(outside, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)[1] - 1

    def read(self, half: Patch) -> tuple[np.ndarray, np.ndarray]:
        """A half-size patch warped to this shape: its (3n,) vector, and which of those values are visible."""
        warped = self._warp(half.weighted, half.landmarks)
        return unweight(warped)[self.support].ravel(), np.repeat(warped[self.support, 3] > 0.5, 3)

    def draw(self, vector: np.ndarray) -> np.ndarray:
        """A vector as a half-size picture. Its rim is carried outwards, so that warping it brings in no black."""
        return vector.reshape(-1, 3).take(self._nearest, axis=0)


def cluster_shapes(shapes: np.ndarray, smallest: int, rng: np.random.Generator) -> list[np.ndarray]:
    """The members of each cluster of (n, 68, 2) normalised shapes, by k-means with at least `smallest` in each.

    It starts with as many centres as could be filled. Each round drops the worst of those that are not.
    """
    points = shapes.reshape(len(shapes), -1).astype(np.float32)
    points -= points.mean(0)
    centres = points[rng.permutation(len(points))[: max(len(points) // smallest, 1)]]
    rounds = 0
    while True:
        nearest = ((centres**2).sum(1) - 2 * points @ centres.T).argmin(1)
        sizes = np.bincount(nearest, minlength=len(centres))
        members = np.split(np.argsort(nearest, kind="stable"), np.cumsum(sizes)[:-1])
        short = int((sizes < min(smallest, len(points))).sum())
        rounds += 1
        if not short and rounds > 10:
            return members
        dropped = max(-(-short // 5) if rounds > 5 else 0, int((sizes == 0).sum()))
        centres = np.array([points[members[k]].mean(0) for k in np.argsort(sizes)[dropped:]])


def nearest_shape(shapes: np.ndarray, half: Patch) -> int:
    """Which of the (k, 68, 2) shapes fits the visible landmarks best, after a similarity."""
    weights = np.maximum(half.landmark_visibility, HIDDEN_WEIGHT)
    points = np.concatenate([shapes, half.landmarks[None]]) @ [1, 1j]
    points = (points - np.average(points, axis=1, weights=weights)[:, None]) * np.sqrt(weights)
    return int((np.abs(points[:-1] @ points[-1].conj()) / np.linalg.norm(points[:-1], axis=1)).argmax())
