"""Descriptors: what turns a face into a template or a probe."""

from dataclasses import dataclass

import cv2
import numpy as np

from recovery.face import Face
from recovery.faces import shape
from recovery.identify.gallery import Gallery
from recovery.identify.records import Probe, Template
from recovery.images import Photo

POINTS = np.array([[38.29, 51.70], [73.53, 51.50], [56.03, 71.74], [41.55, 92.37], [70.73, 92.20]])


@dataclass(frozen=True)
class Descriptor:
    """Gradient directions of the aligned face. `key` changes whenever features would; `name` is for users."""

    key: str
    name: str

    def template(self, photo: Photo, face: Face | None) -> Template:
        return Template(self.key, self.probe(photo, face).vectors)

    def probe(self, photo: Photo, face: Face | None) -> Probe:
        if face is None:
            matrix = np.c_[np.diag(112 / np.array(photo.pixels.shape[1::-1])), [0, 0]]
            shown = np.ones((112, 112), bool)
        else:
            matrix = shape.similarity(shape.five_points(face.landmarks), POINTS)
            shown = ~face.mask.warp(matrix, (112, 112))
        grey = cv2.cvtColor(shape.crop(photo.pixels, matrix, (112, 112)), cv2.COLOR_RGB2GRAY).astype(np.float32)
        slopes = np.dstack(np.gradient(cv2.GaussianBlur(grey, (0, 0), 1.5)))
        slopes *= shown[..., None] / (np.linalg.norm(slopes, axis=2, keepdims=True) + 1)
        vector = slopes[16:104:3, 24:88:3].reshape(1, -1)
        vector = (vector / (np.linalg.norm(vector) + 1e-6)).astype(np.float16)
        return Probe(self.key, vector, "bare", np.packbits(shown, axis=1), matrix, face.occluded if face else 0.0)

    def gallery(self) -> Gallery:
        return Gallery(self.key)


def load_descriptor(setting: str | None = None) -> Descriptor:
    """The descriptor for everyday photos."""
    return Descriptor("builtin-0", "builtin")


def crop_descriptor(method: str = "default") -> Descriptor:
    """The descriptor for pictures that are each one aligned face. It takes None for the face."""
    return Descriptor("crops-0", "aligned crops")
