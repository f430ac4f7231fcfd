"""An ArcFace-style ONNX file, run by OpenCV."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from recovery.identify.records import DescriptorError
from recovery.vectors import unit

SCALINGS = {"0..255": (1.0, 0.0), "-1..1": (1 / 127.5, 127.5), "0..1": (1 / 255, 0.0)}  # factor, after the offset


@dataclass(frozen=True)
class Network:
    """The file at `path`, whose SHA-256 is `digest`. It takes 1 x 3 x 112 x 112 RGB in the range `scaling`."""

    path: Path
    digest: str
    scaling: str

    def __call__(self, crops: Sequence[np.ndarray]) -> np.ndarray:
        """A unit vector for each aligned face."""
        factor, offset = SCALINGS[self.scaling]
        rows = []
        try:
            net = _load(self.path, self.digest)
            for crop in crops:  # one at a time: many files fix the batch at 1
                net.setInput(cv2.dnn.blobFromImage(crop, factor, mean=(offset,) * 3))
                rows.append(net.forward().ravel().astype(np.float32))
        except (cv2.error, OSError) as error:
            raise DescriptorError(f"{self.path} is not an ONNX model that takes 1 x 3 x 112 x 112 RGB.") from error
        return unit(np.nan_to_num(np.array(rows)))


@lru_cache(maxsize=2)
def _load(path: Path, digest: str) -> cv2.dnn.Net:
    return cv2.dnn.readNetFromONNX(np.fromfile(path, np.uint8))
