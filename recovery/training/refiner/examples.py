"""Examples for the refiner, made by the same code that prepares a face when it is restored."""

from pathlib import Path

import cv2
import numpy as np

from recovery.faces import shape
from recovery.restore.dictionaries import load_dictionaries
from recovery.restore.patch import Patch, framing
from recovery.restore.refine import network_input
from recovery.restore.sketch import Sketch
from recovery.training.fairface import load_labels, read
from recovery.training.refiner.holes import ShapeGuesser, draw_hole

BORDER = 40  # FairFace's crops are tighter than the patch, so most are padded to look as if the photo went on


class Examples:
    """Item `step` is `count` examples, (count, side, side, 16): the network's input, its answer and a weight."""

    def __init__(self, work: Path, count: int, seed: int, *, validation: bool = False) -> None:
        labels = load_labels(work)
        chosen = np.flatnonzero(labels.bare & (labels.validation == validation))
        self.paths, self.landmarks = [labels.paths[k] for k in chosen], labels.landmarks[chosen].astype(float)
        # A blurred photo makes a small file. Sharp ones have more to teach, so they come up more often.
        self.odds = np.cumsum([min(path.stat().st_size, 5000) ** 1.5 for path in self.paths])
        self.guess = ShapeGuesser(labels.landmarks[:4000].astype(float))
        self.dictionaries, self.count, self.seed = load_dictionaries(), count, seed

    def __getitem__(self, step: int) -> np.ndarray:
        rng = np.random.default_rng([self.seed, step])
        return np.array([self._one(rng) for _ in range(self.count)], np.float16)

    def _one(self, rng: np.random.Generator) -> np.ndarray:
        k = np.searchsorted(self.odds, rng.uniform(0, self.odds[-1]))
        pixels, points = _develop(read(self.paths[k]), rng), self.landmarks[k]
        stretch = np.exp(rng.normal(0, 0.035))
        pixels, points = (
            cv2.resize(pixels, None, fx=stretch, fy=1, interpolation=cv2.INTER_CUBIC),
            (points + 0.5) * [stretch, 1] - 0.5,
        )
        if rng.random() < 0.5:
            pixels, points = cv2.flip(pixels, 1), points[shape.MIRROR] * [-1, 1] + [pixels.shape[1] - 1, 0]
        border = BORDER if rng.random() < 0.8 else 0
        padding = cv2.BORDER_REFLECT if rng.random() < 0.5 else cv2.BORDER_REPLICATE
        padded = cv2.copyMakeBorder(pixels, border, border, border, border, padding)
        hole = draw_hole(points + border, padded.shape, rng)
        guessed = self.guess(points + border, hole, rng)
        patch = Patch.cut(padded, hole, guessed, framing(guessed))
        truth = Patch.cut(pixels, np.zeros(pixels.shape[:2], bool), points, framing(guessed - border))
        sketch = Sketch.of(patch, self.dictionaries)
        planes, base, unit = network_input(sketch)
        weight = (1 - patch.half.weighted[..., 3]) * (truth.half.weighted[..., 3] > 0.99)
        # The face counts for more than its surroundings, and visible pixels a little, for the blending margin.
        weight = weight * (0.4 + sketch.warp.inside) + 0.3 * cv2.blur(weight, (5, 5)) * patch.half.visible
        answer = (truth.half.pixels - base) / unit * truth.half.visible[..., None]
        return np.dstack([planes, answer, weight])


def _develop(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Vary the exposure, contrast, colour cast, saturation, side light and sharpening."""
    if rng.random() < 0.25:
        light = np.exp(rng.normal(-0.08, 0.25, (2, 3, 1)) + rng.normal(0, 0.02, (2, 3, 3))).astype(np.float32)
        pixels = cv2.multiply(pixels, cv2.resize(light, pixels.shape[1::-1]), dtype=cv2.CV_8U)
    levels = np.linspace(0, 1, 256)[:, None] ** np.exp(rng.normal(-0.05, 0.15))
    levels = (levels - 0.05 * rng.normal(0.3, 0.6)) * np.exp(rng.normal(0.08, 0.12) + rng.normal(0, 0.03, 3))
    pixels = cv2.LUT(pixels, (255 * levels.clip(0, 1)).astype(np.uint8)[None])
    saturation = 0 if rng.random() < 0.04 else rng.uniform(0.75, 1.15)
    pixels = cv2.transform(pixels, saturation * np.eye(3) + (1 - saturation) * np.array([0.3, 0.59, 0.11]))
    sharpening = rng.uniform(0, 1)
    return cv2.addWeighted(pixels, 1 + sharpening, cv2.GaussianBlur(pixels, (7, 7), 1.5), -sharpening, 0)
