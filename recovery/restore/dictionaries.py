"""A dictionary of faces for each cluster, and the file that holds them."""

import os
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from recovery.paths import WEIGHTS
from recovery.restore.clusters import Layout, nearest_shape
from recovery.restore.patch import Patch
from recovery.restore.sparse import lasso
from recovery.vectors import unit

SETTING = "FACEMEND_DICTIONARIES"
SHIPPED = WEIGHTS / "dictionaries.npz"
FORMAT = 1
# The weights of the two penalties, for pixels from 0 to 1 and atoms of unit norm.
PENALTY = 0.25
NOISE = 0.08


class DictionaryError(ValueError):
    """The chosen dictionaries cannot be used. The message is a plain sentence."""


@dataclass(frozen=True, eq=False)
class Dictionary:
    """One cluster's model.

    `mean` is (d,). `levels` is (k, d) int8: the atoms, each to its own scale. `precision` is (k, k): the inverse
    covariance of the training faces' least-squares codes.
    """

    layout: Layout
    mean: np.ndarray
    levels: np.ndarray
    precision: np.ndarray

    @classmethod
    def of(cls, layout: Layout, mean: np.ndarray, atoms: np.ndarray, signals: np.ndarray) -> "Dictionary":
        """Pack (k, d) atoms that were learned from (n, d) signals."""
        levels = np.rint(127 * atoms / np.maximum(np.abs(atoms).max(1, keepdims=True), 1e-9)).astype(np.int8)
        atoms, little = unit(levels), 1e-3 * np.eye(len(atoms))
        codes = np.linalg.solve(atoms @ atoms.T + little, atoms @ signals.T)
        precision = np.linalg.inv(codes @ codes.T / len(signals) + little)
        return cls(layout, mean.astype(np.float32), levels, precision.astype(np.float32))

    @cached_property
    def columns(self) -> np.ndarray:
        """D: (d, k), with columns of unit norm."""
        return np.ascontiguousarray(unit(self.levels).T)

    def estimate(self, half: Patch, *, sparse: bool = False, like: Sequence[Patch] = ()) -> np.ndarray:
        """The whole face from its visible pixels A, as a picture in the cluster's shape.

        It is mean + D x, where x minimises |y_A - D_A x|^2 plus a penalty, and y is the face less the mean. The
        penalty is the paper's |x|_1 if `sparse`, else x' P x with P the precision, which knows how atoms go together.
        Each patch in `like` adds an atom to D.
        """
        columns, precision = self.columns, self.precision
        if like:
            atoms = np.array([self._atom(other) for other in like])
            columns, precision = np.c_[columns, unit(atoms).T], np.pad(precision, (0, len(like)))
            precision[-len(like) :, -len(like) :] = np.diag(len(like) / ((atoms**2).sum(1) + 1e-6))
        vector, visible = self.layout.read(half)
        rows = columns.compress(visible, axis=0)
        gram, correlation = rows.T @ rows, (vector - self.mean)[visible] @ rows
        code = lasso(gram, correlation, PENALTY) if sparse else np.linalg.solve(gram + NOISE * precision, correlation)
        return self.layout.draw(np.clip(self.mean + columns @ code, 0, 1))

    def _atom(self, other: Patch) -> np.ndarray:
        """Another photo less the mean, with its own hidden part estimated."""
        vector, visible = self.layout.read(other.half)
        return np.where(visible, vector, self.estimate(other.half)[self.layout.support].ravel()) - self.mean


def choose(dictionaries: Sequence[Dictionary], half: Patch) -> Dictionary:
    """The dictionary of the cluster that a face belongs to, judged by what is visible."""
    return dictionaries[nearest_shape(np.array([each.layout.points for each in dictionaries]), half)]


def save_dictionaries(dictionaries: Sequence[Dictionary], path: Path) -> None:
    """Write the file in one step, so that a running worker never reads half of it."""
    arrays = {"format": np.array(FORMAT), "points": np.array([each.layout.points for each in dictionaries])}
    for k, each in enumerate(dictionaries):
        arrays |= {f"triangles{k}": each.layout.triangles, f"support{k}": each.layout.support}
        arrays |= {f"mean{k}": each.mean.astype(np.float16), f"levels{k}": each.levels}
        arrays |= {f"precision{k}": each.precision}
    draft = path.with_name(path.name + ".part")
    with draft.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)
    draft.replace(path)


def load_dictionaries(path: Path | None = None) -> tuple[Dictionary, ...]:
    """The dictionaries in `path`, else in the file that `FACEMEND_DICTIONARIES` names, else the shipped ones."""
    path = path or Path(os.environ.get(SETTING) or SHIPPED).expanduser()
    try:
        return _read(path, path.stat().st_mtime_ns)
    except OSError as error:
        raise DictionaryError(f"The dictionaries in {path} cannot be read: {error.strerror}.") from error
    except DictionaryError:
        raise
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise DictionaryError(f"{path} is not a file that `facemend train dictionaries` wrote.") from error


@lru_cache(maxsize=1)
def _read(path: Path, _changed: int) -> tuple[Dictionary, ...]:
    with path.open("rb") as file, np.load(file) as stored:
        if stored["format"] > FORMAT:
            raise DictionaryError(f"The dictionaries in {path} need a later version of Facemend.")
        return tuple(
            Dictionary(
                Layout(points, stored[f"triangles{k}"], stored[f"support{k}"]),
                stored[f"mean{k}"].astype(np.float32),
                stored[f"levels{k}"],
                stored[f"precision{k}"],
            )
            for k, points in enumerate(stored["points"])
        )
