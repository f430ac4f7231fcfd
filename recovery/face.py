"""A found face and its mask: what the first stages hand to restoration and identification."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from recovery.faces import shape

MOST_HIDDEN = 0.85
PARTS = {"eyes": shape.EYES, "nose": shape.NOSE, "mouth": shape.MOUTH}


@dataclass(frozen=True, eq=False)
class Region:
    """A set of a photo's pixels, held as a bool patch whose top left corner is at `origin` (x, y)."""

    pixels: np.ndarray
    origin: tuple[int, int] = (0, 0)

    def window(self, box: tuple[int, int, int, int]) -> np.ndarray:
        """The region inside the box (x0, y0, x1, y1), as a bool picture."""
        x0, y0, x1, y1 = box
        left, top = self.origin[0] - x0, self.origin[1] - y0
        result = np.zeros((y1 - y0, x1 - x0), bool)
        part = self.pixels[max(-top, 0) : max(y1 - y0 - top, 0), max(-left, 0) : max(x1 - x0 - left, 0)]
        result[max(top, 0) :, max(left, 0) :][: part.shape[0], : part.shape[1]] = part
        return result

    def full(self, photo_shape: tuple[int, ...]) -> np.ndarray:
        """The region as a bool picture of the whole photo."""
        return self.window((0, 0, photo_shape[1], photo_shape[0]))

    def warp(self, matrix: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """The region in the frame of `size` (width, height) that a (2, 3) matrix maps the photo to."""
        shifted = np.c_[matrix[:, :2], shape.transform(np.array(self.origin), matrix)]
        return cv2.warpAffine(self.pixels.astype(np.uint8), shifted, size).astype(bool)


@dataclass(frozen=True, eq=False)
class Face:
    """One face of a photo. Coordinates are (x, y) pixels of the upright, full-size photo.

    `landmarks` is (68, 2). `mask` is True where the face is hidden, and takes in the part of an occluder that
    sticks out past the face. `lost_data` says that some of it is missing from the file, not covered.
    `dataclasses.replace(face, mask=...)` gives the same face under another mask.
    """

    landmarks: np.ndarray
    mask: Region
    confidence: float = 1.0
    lost_data: bool = False

    @property
    def box(self) -> tuple[float, float, float, float]:
        """(x0, y0, x1, y1) round the landmarks. It passes the photo's edge where the face does."""
        (x0, y0), (x1, y1) = self.landmarks.min(0).tolist(), self.landmarks.max(0).tolist()
        return x0, y0, x1, y1

    @property
    def width(self) -> float:
        """The distance across the face at the ears, whichever way the head is tilted."""
        return float(np.linalg.norm(self.landmarks[16] - self.landmarks[0]))

    @cached_property
    def _thumbnail(self) -> tuple[np.ndarray, np.ndarray]:
        """The landmarks and the mask in a 96 px frame, so that measuring costs the same for any face."""
        scale = 80 / max(float(np.ptp(self.landmarks, axis=0).max()), 1e-6)
        matrix = np.c_[np.eye(2) * scale, 8 - scale * self.landmarks.min(0)]
        return shape.transform(self.landmarks, matrix), self.mask.warp(matrix, (96, 96))

    @cached_property
    def occluded(self) -> float:
        """The hidden share of the landmarks' hull, from 0 to 1."""
        points, mask = self._thumbnail
        return float(mask[shape.hull(points, mask.shape)].mean())

    @cached_property
    def landmark_occlusion(self) -> np.ndarray:
        """For each landmark, the hidden share of the face close round it: (68,), from 0 to 1."""
        points, mask = self._thumbnail
        inside = shape.hull(points, mask.shape)
        near = cv2.GaussianBlur(np.dstack([mask & inside, inside]).astype(np.float32), (0, 0), 2)
        x, y = np.rint(points).astype(int).T
        return np.clip(near[y, x, 0] / near[y, x, 1], 0, 1)

    @property
    def hidden_parts(self) -> tuple[str, ...]:
        """Which of `eyes`, `nose` and `mouth` are hidden for a good part: one eye is enough."""
        return tuple(name for name, group in PARTS.items() if self.landmark_occlusion[group].mean() > 0.4)

    @property
    def too_hidden(self) -> bool:
        """Whether too little shows to name or to restore the face."""
        return self.occluded > MOST_HIDDEN
