"""What describing a face gives, and what ranking it gives. Templates and probes go to and from bytes."""

import json
from dataclasses import dataclass, fields
from typing import Literal, Self

import cv2
import numpy as np

from recovery.face import Region
from recovery.faces import shape

FORMAT = 1

Verdict = Literal["match", "review", "unknown"]


class DescriptorError(ValueError):
    """A descriptor can't be used, or features of two descriptors met. The message is for users."""


@dataclass(frozen=True, eq=False, slots=True)
class _Stored:
    """A line of JSON (format, plain fields, each array's type and shape), then the arrays' bytes."""

    descriptor: str

    def to_bytes(self) -> bytes:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
        header = {
            "format": FORMAT,
            "plain": {name: value for name, value in values.items() if name not in arrays},
            "arrays": {name: [array.dtype.str, array.shape] for name, array in arrays.items()},
        }
        return b"".join([json.dumps(header).encode(), b"\n", *(array.tobytes() for array in arrays.values())])

    @classmethod
    def from_bytes(cls, data: bytes | memoryview) -> Self:
        line, _, body = bytes(data).partition(b"\n")
        try:
            header = json.loads(line)
            if header["format"] == FORMAT:
                values, offset = header["plain"], 0
                for name, (dtype, size) in header["arrays"].items():
                    values[name] = np.ndarray(size, dtype, body, offset)
                    offset += values[name].nbytes
                return cls(**values)
        except (ValueError, KeyError, TypeError) as error:
            raise DescriptorError("These stored face features are damaged.") from error
        raise DescriptorError("These face features were stored by a newer release of Facemend.")

    def require(self, descriptor: str) -> None:
        """Refuse features of another descriptor, whose scores would mean nothing."""
        if self.descriptor != descriptor:
            raise DescriptorError(f"This face was described by {self.descriptor}, and {descriptor} is in use.")


@dataclass(frozen=True, eq=False, slots=True)
class Template(_Stored):
    """An enrolled face: its descriptions end to end or, for an aligned crop, its grey pixels."""

    vectors: np.ndarray


@dataclass(frozen=True, eq=False, slots=True)
class Probe(_Stored):
    """A face to name: `vectors` are its descriptions, end to end, and `plan` names the block that each meets.

    `shown` is the packed bool picture of the aligned frame's part that is compared, and `matrix` (2, 3) takes the
    photo to that frame.
    """

    vectors: np.ndarray
    plan: str
    shown: np.ndarray
    matrix: np.ndarray
    occluded: float

    @property
    def compared(self) -> np.ndarray:
        """`shown`, unpacked."""
        return np.unpackbits(self.shown, axis=1).view(bool)


@dataclass(frozen=True)
class Candidate:
    """One enrolled person, with the entries that carried the match, best first.

    `score` is a rarity: about one stranger in 10 ** score gets as high a score from this gallery.
    """

    name: str
    score: float
    entries: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Identification:
    """The ranking of one face. `reason` is a sentence for users, and `compared` names the part that was compared.

    `repeated` is set where another face of the photo has a better claim to the first candidate.
    """

    verdict: Verdict
    reason: str
    candidates: tuple[Candidate, ...]
    compared: str
    occluded: float
    shown: np.ndarray
    matrix: np.ndarray
    repeated: bool = False

    @property
    def region(self) -> Region:
        """The photo's pixels that were compared."""
        return region_in_photo(self.shown, self.matrix)


def region_in_photo(pixels: np.ndarray, matrix: np.ndarray) -> Region:
    """A bool picture of a frame as a region of the photo, which the (2, 3) `matrix` takes to that frame."""
    height, width = pixels.shape
    back = cv2.invertAffineTransform(matrix)
    corners = shape.transform(np.array([[0, 0], [width, 0], [0, height], [width, height]]) - 0.5, back) + 0.5
    low, high = np.rint(corners.min(0)).astype(int), np.rint(corners.max(0)).astype(int)
    back[:, 2] -= low
    patch = cv2.warpAffine(pixels * np.uint8(255), back, np.maximum(high - low, 1).tolist())
    return Region(patch > 127, (int(low[0]), int(low[1])))
