"""The network that corrects a sketch, and carries the photo's own light and edges into the hole."""

import threading

import cv2
import numpy as np

from recovery.paths import WEIGHTS
from recovery.restore.sketch import Sketch

_local = threading.local()  # a network keeps its activations in itself, so threads cannot share one


def network_input(sketch: Sketch) -> tuple[np.ndarray, np.ndarray, float]:
    """What the network sees, (side, side, 12); the picture that it corrects; and the unit of both its ends.

    The planes are that picture, the face's outline, the dictionary's error where the photo shows, the visible share,
    and how the face's other side differs. The unit follows the skin's tone, so that dark and light faces look alike.
    """
    inside, visible = sketch.warp.inside, sketch.half.weighted[..., 3:]
    tone = np.array(cv2.mean(sketch.estimate, inside.view(np.uint8))[:3], np.float32)
    unit = float(tone.mean()) * 0.5 + 0.08
    plain, mirrored = sketch.plain(), sketch.mirrored()
    base = sketch.seamless(plain)
    colours = np.dstack([base - tone, 2 * (base - plain), mirrored[..., :3] - base * mirrored[..., 3:]]) / unit
    return np.dstack([colours, inside, visible, mirrored[..., 3]]), base, unit


def refine(sketch: Sketch) -> np.ndarray:
    """The half-size patch as float32 RGB, with its hidden pixels drawn."""
    if not hasattr(_local, "network"):
        _local.network = cv2.dnn.readNetFromONNX(np.fromfile(WEIGHTS / "refiner.onnx", np.uint8))
    planes, base, unit = network_input(sketch)
    _local.network.setInput(np.ascontiguousarray(planes.transpose(2, 0, 1))[None])
    return base + unit * cv2.merge(list(_local.network.forward()[0]))
