"""Piecewise-affine warps: each triangle of one set of points is mapped onto the same triangle of another."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import Delaunay

from recovery.faces import shape

THINNEST = 0.5  # pixels; a thinner triangle has no stable affine map, and its neighbours cover it
SUBPIXEL_BITS = 4


def triangulate(points: np.ndarray) -> np.ndarray:
    """The Delaunay triangles of (n, 2) points, as (t, 3) indices."""
    return Delaunay(points).simplices


@dataclass(frozen=True, eq=False)
class Warp:
    """Draws pictures so that their points land on `points`. Make one with `Warp.onto` and reuse it.

    `index` is (height, width): 1 + the triangle that holds each pixel, or 0 outside them all.
    `inverses` is (t, 3, 3): it takes a pixel's (x, y, 1) to its barycentric weights.
    """

    points: np.ndarray
    triangles: np.ndarray
    inverses: np.ndarray
    index: np.ndarray

    @classmethod
    def onto(cls, points: np.ndarray, size: tuple[int, int], triangles: np.ndarray | None = None) -> "Warp":
        """The warp onto (n, 2) points in a frame of `size` (width, height), by default over their own triangles."""
        triangles = triangulate(points) if triangles is None else triangles
        corners = np.dstack([points[triangles], np.ones(triangles.shape)])
        longest = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(1)
        solid = np.abs(np.linalg.det(corners)) > THINNEST * longest
        triangles, corners = triangles[solid], corners[solid]
        index = np.zeros(size[::-1], np.uint16)
        for number, polygon in enumerate(np.rint(corners[..., :2] * 2**SUBPIXEL_BITS).astype(np.int32), 1):
            cv2.fillConvexPoly(index, polygon, number, shift=SUBPIXEL_BITS)
        return cls(points, triangles, np.linalg.inv(corners), index)

    @property
    def inside(self) -> np.ndarray:
        """True on the pixels that a triangle holds."""
        return self.index > 0

    def positions(self, source: np.ndarray) -> np.ndarray:
        """Where each pixel lies in a picture whose points are `source`: (height, width, 2) float32 (x, y).

        Pixels outside the triangles follow the similarity between the two shapes.
        """
        outside = shape.similarity(self.points, source).T
        affines = np.concatenate([outside[None], self.inverses @ source[self.triangles]]).astype(np.float32)
        height, width = self.index.shape
        x, y = np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)[:, None]
        # A complex number holds (x, y), so that each of the three terms is one gather and one product.
        across, down, shift = (term.take(self.index) for term in affines.view(np.complex64)[..., 0].T)
        return (across * x + down * y + shift).view(np.float32).reshape(height, width, 2)

    def __call__(self, pixels: np.ndarray, source: np.ndarray, *, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
        """Warp a picture whose points are `source`. It does not filter: shrink a much larger picture first."""
        return cv2.remap(pixels, self.positions(source), None, interpolation, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
