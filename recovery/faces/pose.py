"""A face's place, size and tilt: what the detector reports, and what frames the face network's view."""

from typing import NamedTuple

import numpy as np

from recovery.faces import shape


class Pose(NamedTuple):
    """Points as complex numbers x + iy. `axis` runs from the left eye to the right, and is as long as the face."""

    centre: complex
    axis: complex

    @classmethod
    def of(cls, landmarks: np.ndarray) -> "Pose":
        """The upright square round (68, 2) landmarks."""
        left, right, _, *mouth = shape.five_points(landmarks) @ [1, 1j]
        across = right - left - 0.5j * (sum(mouth) - left - right)
        turn = across / max(abs(across), 1e-9)
        upright = landmarks @ [1, 1j] * np.conj(turn)
        low, high = complex(upright.real.min(), upright.imag.min()), complex(upright.real.max(), upright.imag.max())
        return cls(complex((low + high) / 2 * turn), complex(max((high - low).real, (high - low).imag) * turn))

    @property
    def size(self) -> float:
        return abs(self.axis)

    def frame(self, side: int, face: float) -> np.ndarray:
        """The (2, 3) matrix into a square of `side` pixels, where the face is upright, central and `face` long."""
        factor = face / self.axis
        shift = (side - 1) / 2 * (1 + 1j) - factor * self.centre
        return np.array([[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]])

    def distance(self, other: "Pose") -> float:
        """The larger of the shift and the change of axis, as a share of this face's size."""
        return max(abs(self.centre - other.centre), abs(self.axis - other.axis)) / self.size

    def holds(self, point: complex, reach: float = 0.4) -> bool:
        """Whether a point lies within `reach` sizes of the centre: by default, too near to be another face's."""
        return abs(point - self.centre) < reach * self.size
