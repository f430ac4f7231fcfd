"""The face network: from a rough pose to landmarks, a per-pixel occlusion estimate, and whether it is a face."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import cv2
import numpy as np

from recovery.faces import shape
from recovery.faces.pose import Pose
from recovery.paths import WEIGHTS

SIDE = 128  # of the network's view
FACE = 80  # the face's size in it
LOST_GREY = 128  # how the networks see lost data
LEAN = 0.6  # added to the logits of `hidden`: it gives the best overlap on the validation split
USUAL_ENTROPY = 2  # of a landmark's map, on a plain face
ENTROPY_WEIGHT = 10


@dataclass(frozen=True, eq=False)
class Look:
    """`landmarks` are in the photo. `hidden` holds the (SIDE, SIDE) logits of the view that `frame` maps to.

    `evidence` that this is a face joins the network's own logit with how sharply it places the landmarks: a shoe can
    look like a masked face, but it has no place for the eyes. A plain face has about 14, and clutter less than 0.
    """

    landmarks: np.ndarray
    hidden: np.ndarray
    frame: np.ndarray
    view: np.ndarray
    evidence: float

    @cached_property
    def pose(self) -> Pose:
        return Pose.of(self.landmarks)


@cache
def _load(name: str) -> cv2.dnn.Net:
    """A shipped network, loaded on first use."""
    return cv2.dnn.readNetFromONNX(str(WEIGHTS / f"{name}.onnx"))


def forward(name: str, pixels: np.ndarray, outputs: list[str]) -> Sequence[np.ndarray]:
    """Run a shipped network on an RGB picture."""
    planes = np.array([cv2.split(pixels)], np.float32)  # several times as fast as OpenCV's blobFromImage
    planes -= 128
    planes *= 1 / 64
    network = _load(name)
    network.setInput(planes)
    return network.forward(outputs)


def look(pixels: np.ndarray, pose: Pose) -> Look:
    """Run the network on the face at `pose` of an RGB photo."""
    frame = pose.frame(SIDE, FACE)
    view = shape.crop(pixels, frame, (SIDE, SIDE))
    points, hidden, evidence = _run(view)
    return Look(shape.transform(points, cv2.invertAffineTransform(frame)), hidden, frame, view, evidence)


def with_mirror(first: Look) -> Look:
    """The mean of a look and of one at the mirrored view: steadier, for twice the time."""
    points, hidden, evidence = _run(cv2.flip(first.view, 1))
    points = shape.transform(points[shape.MIRROR] * [-1, 1] + [SIDE - 1, 0], cv2.invertAffineTransform(first.frame))
    return Look(
        (first.landmarks + points) / 2,
        (first.hidden + hidden[:, ::-1]) / 2,
        first.frame,
        first.view,
        (first.evidence + evidence) / 2,
    )


def _run(view: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    points, hidden, is_face, maps = forward("face", view, ["points", "hidden", "is_face", "maps"])
    logits = maps[0, shape.INNER] - maps[0, shape.INNER].max(1, keepdims=True)
    odds = np.exp(logits)
    entropy = np.mean(np.log(odds.sum(1)) - (odds * logits).sum(1) / odds.sum(1))
    evidence = is_face.item() - ENTROPY_WEIGHT * (float(entropy) - USUAL_ENTROPY)
    return points[0] * SIDE / 2 + (SIDE - 1) / 2, cv2.resize(hidden[0, 0] + LEAN, (SIDE, SIDE)), evidence
