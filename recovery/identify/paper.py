"""The masked-CRC paper's method, on the grey pixels of aligned faces."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from recovery.identify.crc import MaskedCRC
from recovery.vectors import unit


class Reading(NamedTuple):
    """One probe's `likeness` to each person, its `code` on each picture, and its `hidden` pixels (height, width).

    A likeness is positive, and is scaled so that strangers' are about normal.
    """

    likeness: np.ndarray
    code: np.ndarray
    hidden: np.ndarray


@dataclass(frozen=True)
class Parameters:
    """The paper's eta, sigma and lambda. Sigma is in units of a pixel's root mean square, so it suits any size."""

    eta: float = 0.3
    sigma: float = 0.15
    ridge: float = 0.001


def columns(pictures: np.ndarray) -> np.ndarray:
    """Pictures (..., height, width) as unit vectors."""
    return unit(pictures.reshape(*pictures.shape[:-2], -1).astype(np.float32))


def outliers(stiff: MaskedCRC, target: np.ndarray, sigma: float) -> np.ndarray:
    """The paper's mask, True where hidden."""
    return np.abs(target - stiff.solve(target)[1]) >= sigma / np.sqrt(len(target))


def person_fits(rows: np.ndarray, owners: np.ndarray, code: np.ndarray) -> np.ndarray:
    """D_i x_i for each person i: (people, features). `owners` numbers each of D's `rows`."""
    from scipy.sparse import csr_array

    return csr_array((code, (owners, np.arange(len(owners))))) @ rows


def regularised_residuals(
    rows: np.ndarray, owners: np.ndarray, code: np.ndarray, target: np.ndarray, shown: np.ndarray | float = 1
) -> np.ndarray:
    """|M(y - D_i x_i)| / |x_i| for each person i."""
    residuals = np.linalg.norm((target - person_fits(rows, owners, code)) * shown, axis=1)
    return residuals / np.maximum(np.sqrt(np.bincount(owners, code**2)), 1e-12)


class PaperClassifier:
    """Thresholds the residual of a stiff fit into a mask, then codes the pixels that are left."""

    def __init__(self, pictures: np.ndarray, owners: np.ndarray, parameters: Parameters | None = None) -> None:
        self._parameters = parameters or Parameters()
        self._rows, self._owners = columns(pictures), owners
        self._stiff = MaskedCRC(self._rows.T, self._parameters.eta)
        self._solver = MaskedCRC(self._rows.T, self._parameters.ridge)

    def __call__(self, picture: np.ndarray) -> Reading:
        target = columns(picture)
        hidden = outliers(self._stiff, target, self._parameters.sigma)
        code = self._solver.code(target, hidden)
        residuals = regularised_residuals(self._rows, self._owners, code, target, ~hidden)
        return Reading(np.maximum(residuals, 1e-6) ** -0.25, code, hidden.reshape(picture.shape))
