"""The classifiers that the masked-CRC paper compares with.

Each takes gallery pictures (n, height, width), the number of each one's person, and probes, and returns the
distance (probes, people) from each probe to each person.
"""

from collections.abc import Callable

import numpy as np

from recovery.identify.crc import MaskedCRC
from recovery.identify.paper import columns, person_fits, regularised_residuals

Distances = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]

CRC_RIDGE = 0.001
SRC_ROUNDS = 100
BLOCKS = (4, 2)  # rows and columns of the partition


def nearest_neighbour(gallery: np.ndarray, owners: np.ndarray, probes: np.ndarray) -> np.ndarray:
    squared = 2 - 2 * columns(probes) @ columns(gallery).T
    return np.stack([squared[:, owners == person].min(1) for person in range(owners.max() + 1)], axis=1)


def linear_regression(gallery: np.ndarray, owners: np.ndarray, probes: np.ndarray) -> np.ndarray:
    """LRC (Naseem, Togneri and Bennamoun, 2010): the distance to the span of each person's pictures."""
    rows, targets = columns(gallery), columns(probes)
    spans = (np.linalg.qr(rows[owners == person].T)[0] for person in range(owners.max() + 1))
    return np.stack([np.linalg.norm(targets - targets @ span @ span.T, axis=1) for span in spans], axis=1)


def collaborative(gallery: np.ndarray, owners: np.ndarray, probes: np.ndarray) -> np.ndarray:
    """CRC (Zhang, Yang and Feng, 2011): one ridge code over everyone, and each person's regularised residual."""
    rows = columns(gallery)
    solver = MaskedCRC(rows.T, CRC_RIDGE)
    return np.array([regularised_residuals(rows, owners, solver.code(target), target) for target in columns(probes)])


def sparse(gallery: np.ndarray, owners: np.ndarray, probes: np.ndarray) -> np.ndarray:
    """SRC (Wright and others, 2009): the least |x|_1 + |e|_1 with y = Dx + e, then each person's |y - e - D_i x_i|."""
    rows, targets = columns(gallery), columns(probes)
    codes, errors = basis_pursuit(rows, targets)
    fits = (person_fits(rows, owners, code) for code in codes)
    return np.array([np.linalg.norm(clean - fit, axis=1) for clean, fit in zip(targets - errors, fits, strict=True)])


def basis_pursuit(rows: np.ndarray, targets: np.ndarray, rounds: int = SRC_ROUNDS) -> tuple[np.ndarray, np.ndarray]:
    """SRC's x and e for every target at once, by ADMM: shrink, then project onto y = Dx + e."""
    inverse = np.linalg.inv((rows @ rows.T).astype(np.float64) + np.eye(len(rows))).astype(np.float32)
    step = np.float32(0.25 / np.sqrt(rows.shape[1]))
    codes, errors = np.zeros((len(targets), len(rows)), np.float32), np.zeros_like(targets)
    for _ in range(rounds):  # the iterates are each the sparse solution plus its scaled dual
        code_duals, error_duals = codes.clip(-step, step), errors.clip(-step, step)
        codes = (codes - 2 * code_duals + (targets - errors + 2 * error_duals) @ rows.T) @ inverse
        errors = targets - codes @ rows + error_duals
        codes += code_duals
    return codes - codes.clip(-step, step), errors - errors.clip(-step, step)


def _blocks(classifier: Distances, gallery: np.ndarray, owners: np.ndarray, probes: np.ndarray) -> np.ndarray:
    """The distances (block, probe, person) within each block of the pictures."""

    def split(pictures: np.ndarray) -> list[np.ndarray]:
        bands = np.array_split(pictures, BLOCKS[0], axis=1)
        return [block for band in bands for block in np.array_split(band, BLOCKS[1], axis=2)]

    return np.array(
        [classifier(known, owners, asked) for known, asked in zip(*map(split, (gallery, probes)), strict=True)]
    )


def partitioned_regression(gallery: np.ndarray, owners: np.ndarray, probes: np.ndarray) -> np.ndarray:
    """Modular LRC: the block that fits someone best decides."""
    return _blocks(linear_regression, gallery, owners, probes).min(0)


def partitioned_sparse(gallery: np.ndarray, owners: np.ndarray, probes: np.ndarray) -> np.ndarray:
    """Each block votes by SRC, and the blocks' relative distances break ties."""
    distances = _blocks(sparse, gallery, owners, probes)
    votes = (distances == distances.min(2, keepdims=True)).sum(0)
    return (distances / distances.max(2, keepdims=True)).mean(0) - votes
