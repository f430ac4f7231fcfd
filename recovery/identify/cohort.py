"""The synthetic strangers who stand in for other people while a gallery is small."""

import cv2
import numpy as np

from recovery.face import Face, Region
from recovery.images import Photo
from recovery.paths import WEIGHTS

FILE = WEIGHTS / "cohort.npz"
SIDE = 128


def strangers() -> list[tuple[Photo, Face]]:
    """Each stranger's picture and face."""
    with np.load(FILE) as stored:
        sheet, landmarks = cv2.imdecode(stored["sheet"], cv2.IMREAD_COLOR_RGB), stored["landmarks"]
    assert sheet is not None
    nothing = Region(np.zeros((1, 1), bool))
    pictures = sheet.reshape(-1, SIDE, SIDE, 3)
    return [(Photo(pixels), Face(points, nothing)) for pixels, points in zip(pictures, landmarks, strict=True)]
