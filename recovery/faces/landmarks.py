"""The last step of placing the 68 points: our dlib shape predictor, started from the face network's shape.

dlib always starts from its mean shape. So the face is warped until the network's points lie on that shape, and the
cascade regresses what the network got wrong. Hidden pixels are blanked first, and so cannot pull a point.
"""

from functools import cache
from pathlib import Path

import cv2
import dlib
import numpy as np

from recovery.faces import shape
from recovery.faces.network import LOST_GREY, Look
from recovery.faces.warp import Warp
from recovery.paths import WEIGHTS

SIDE = 192  # dlib rounds to whole pixels, so the face is enlarged
BOX = dlib.rectangle(0, 0, SIDE - 1, SIDE - 1)
_OUTLINE = [0, 2, 4, 6, 8, 10, 12, 14, 16, 26, 24, 19, 17]


class Canvas:
    """The picture that the predictor sees. `template` is the (68, 2) mean shape in it."""

    def __init__(self, template: np.ndarray) -> None:
        self.template = template
        self._warp = Warp.onto(_with_margin(template) / 2, (SIDE // 2, SIDE // 2))

    def draw(self, look: Look) -> np.ndarray:
        grey = cv2.cvtColor(look.view, cv2.COLOR_RGB2GRAY)
        grey[look.hidden > 0] = LOST_GREY
        warped = self._warp(grey, _with_margin(shape.transform(look.landmarks, look.frame)))
        return cv2.resize(cv2.equalizeHist(warped), (SIDE, SIDE))

    def to_photo(self, look: Look) -> np.ndarray:
        """The (2, 2) matrix that takes a row of displacement on the canvas to one in the photo."""
        return shape.similarity(self.template, look.landmarks)[:, :2].T


def _with_margin(points: np.ndarray) -> np.ndarray:
    return np.vstack([points, points[_OUTLINE] + 0.25 * (points[_OUTLINE] - points.mean(0))])


@cache
def _load(folder: Path) -> tuple[Canvas, dlib.shape_predictor]:
    return Canvas(np.load(folder / "landmarks-template.npy")), dlib.shape_predictor(str(folder / "landmarks.dat"))


def place_landmarks(look: Look, *, folder: Path = WEIGHTS) -> np.ndarray:
    """The (68, 2) points in the photo."""
    canvas, predictor = _load(folder)
    points = np.array([(point.x, point.y) for point in predictor(canvas.draw(look), BOX).parts()])
    return look.landmarks + (points - canvas.template) @ canvas.to_photo(look)
