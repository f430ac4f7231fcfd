"""From a likeness to a rarity: how few strangers would score as high."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Tail:
    """The upper tail of strangers' best likenesses: a share exp(-(t - location) / scale) of them pass t.

    The best of many likenesses follows a Gumbel law, and this is its tail. It is a straight line in log odds, so
    scores never saturate.
    """

    location: float
    scale: float
    people: int

    @classmethod
    def fit(cls, best: np.ndarray, people: int) -> "Tail":
        """Fit to each stranger's best likeness among so many `people`.

        The top 2% are left out: they may be one person enrolled twice.
        """
        shares = np.linspace(0.5, 0.98, 25)
        scale, location = np.polyfit(-np.log(-np.log(shares)), np.quantile(best, shares), 1)
        return cls(float(location), max(float(scale), 1e-3), people)

    def rarity(self, likeness: np.ndarray, people: int) -> np.ndarray:
        """-log10 of the share of strangers who pass each likeness, in a gallery of so many `people`."""
        odds = (likeness.astype(np.float64) - self.location) / self.scale - math.log(people / self.people)
        return odds / math.log(10)


def rarity_among(likeness: np.ndarray) -> np.ndarray:
    """The rarity of one probe's likeness to each person, judged by its likeness to all but the likeliest."""
    others = np.sort(likeness)[:-1]
    if len(others) < 3:
        return likeness - likeness.max()
    standard = (likeness - others.mean()) / (others.std() + 1e-9)
    return Tail(4.0, 1.0, 100).rarity(standard, len(likeness))
