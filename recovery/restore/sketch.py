"""The dictionary's estimate, laid over the face: the paper's result, and the start of ours."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from recovery.faces import shape
from recovery.faces.warp import Warp
from recovery.restore.dictionaries import Dictionary, choose
from recovery.restore.patch import HALF, Patch, spread, weigh


@dataclass(frozen=True, eq=False)
class Sketch:
    """`estimate` is the whole face at half size, in its own shape. `warp` draws other pictures in that shape."""

    half: Patch
    warp: Warp
    estimate: np.ndarray

    @classmethod
    def of(
        cls, patch: Patch, dictionaries: Sequence[Dictionary], *, sparse: bool = False, like: Sequence[Patch] = ()
    ) -> "Sketch":
        half = patch.half
        dictionary = choose(dictionaries, half)
        warp = Warp.onto(half.landmarks, (HALF, HALF), dictionary.layout.triangles)
        return cls(half, warp, warp(dictionary.estimate(half, sparse=sparse, like=like), dictionary.layout.points))

    def plain(self) -> np.ndarray:
        """The estimate, with the surroundings drawn in smoothly up to its edge."""
        inside = self.warp.inside.astype(np.float32)
        around = spread(weigh(self.half.pixels, self.half.weighted[..., 3] * (1 - inside)))
        return cv2.blendLinear(self.estimate, around, inside, 1 - inside)

    def seamless(self, plain: np.ndarray) -> np.ndarray:
        """The visible pixels, and elsewhere `plain` plus its own error, carried smoothly into the hole."""
        return plain + spread(weigh(self.half.pixels - plain, self.half.weighted[..., 3]))

    def mirrored(self) -> np.ndarray:
        """The face's other side drawn over each pixel, in the form of `Patch.weighted`."""
        weighted = self.warp(self.half.weighted, self.half.landmarks[shape.MIRROR])
        weighted[~self.warp.inside] = 0
        return weighted
