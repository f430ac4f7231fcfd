"""The network that turns a sketch into the finished face."""

import threading

import cv2
import numpy as np

from recovery.paths import WEIGHTS
from recovery.restore.patch import Patch
from recovery.restore.sketch import Sketch

INPUTS = ("picture", "guide", "tone")

_local = threading.local()  # a network keeps its activations in itself, so threads cannot share one


def network_inputs(patch: Patch, sketch: Sketch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What the network sees, each as (channels, height, width) float32 from 0 to 1.

    They are the weighted patch; at half size the sketch, the face's outline and the mirrored face; and the skin's tone.
    """
    inside = sketch.warp.inside
    guide = [*cv2.split(sketch.seamless()), inside.astype(np.float32), *cv2.split(sketch.mirrored())]
    tone = np.array(cv2.mean(sketch.estimate, inside.view(np.uint8))[:3], np.float32)
    return np.stack(cv2.split(patch.weighted)), np.stack(guide).clip(0, 1), tone[:, None, None]


def refine(patch: Patch, sketch: Sketch) -> np.ndarray:
    """The whole patch as float32 RGB, with its hidden pixels drawn."""
    if not hasattr(_local, "network"):
        _local.network = cv2.dnn.readNetFromONNX(np.fromfile(WEIGHTS / "refiner.onnx", np.uint8))
    for name, planes in zip(INPUTS, network_inputs(patch, sketch), strict=True):
        _local.network.setInput(planes[None], name)
    return cv2.merge(list(_local.network.forward()[0]))
