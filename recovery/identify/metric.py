"""How alike two descriptions are in one view, judged against the people of a gallery."""

from dataclasses import dataclass

import numpy as np

from recovery.identify.crc import precision

COHORT_WEIGHT = 4  # in the mean, the whole cohort counts as this many enrolled people


@dataclass(frozen=True, eq=False)
class Metric:
    """Collaborative representation over the centred descriptions D of a sample of people.

    A probe y's code on a person g is g'Py, with P = (DD' + ridge I)^-1. Divided by the lengths of both in P, it is
    a cosine from which what many people share has been taken out. The sample fixes P, so anyone can be scored
    without being in it, at the cost of one dot product.
    """

    mean: np.ndarray
    precision: np.ndarray

    @classmethod
    def fit(cls, people: np.ndarray, cohort: np.ndarray, ridge: float) -> "Metric":
        """`ridge` is in units of the features' mean variance."""
        mean = (people.sum(0) + COHORT_WEIGHT * cohort.mean(0)) / (len(people) + COHORT_WEIGHT)
        dictionary = np.r_[people - mean, cohort - cohort.mean(0)].T
        return cls(mean, precision(dictionary, ridge * float((dictionary**2).sum()) / len(dictionary)))

    def lengths(self, rows: np.ndarray) -> np.ndarray:
        centred = rows - self.mean
        return np.sqrt(np.maximum(np.einsum("ij,ij->i", centred @ self.precision, centred), np.float32(1e-12)))

    def likeness(self, probes: np.ndarray, rows: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """The cosines (probes, rows), given the rows' `lengths`."""
        duals = (probes - self.mean) @ self.precision / self.lengths(probes)[:, None]
        result = duals @ rows.T
        result -= (duals @ self.mean)[:, None]
        result /= lengths
        return result
