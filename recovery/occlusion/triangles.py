"""The recovery paper's mask: Delaunay triangles of the landmarks, weighted by their corners' occlusion."""

import cv2
import numpy as np
from scipy.spatial import Delaunay

from recovery.face import Face, Region


def triangle_mask(face: Face) -> Region:
    """The triangles whose three corners are, on average, more than half hidden."""
    origin = np.floor(face.landmarks.min(0)).astype(int)
    points = np.rint(face.landmarks - origin).astype(np.int32)
    canvas = np.zeros(points.max(0)[::-1] + 1, np.uint8)
    triangles = Delaunay(face.landmarks).simplices
    for corners in triangles[face.landmark_occlusion[triangles].mean(1) > 0.5]:
        cv2.fillConvexPoly(canvas, points[corners], 1)
    return Region(canvas.view(bool), (int(origin[0]), int(origin[1])))
