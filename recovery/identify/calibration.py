"""From a likeness to a rarity: how few strangers would score as high."""

import math
from dataclasses import dataclass

import numpy as np

FAR = 6  # by Gumbel's law, 1 in 2,000 is this far out
FEWEST_OTHERS = 3
CAUTION = 1.1  # real likenesses have a somewhat heavier tail than the normal law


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

        The top 2% and far outliers are left out: they may be one person enrolled under two names.
        """
        low, middle = np.quantile(best, [0.1, 0.5])
        best = best[best <= middle + FAR * (middle - low)]
        shares = np.linspace(0.5, 0.98, 25)
        scale, location = np.polyfit(-np.log(-np.log(shares)), np.quantile(best, shares), 1)
        return cls(float(location), max(float(scale), 1e-3), people)

    def rarity(self, likeness: np.ndarray, people: int) -> np.ndarray:
        """-log10 of the share of strangers who pass each likeness, in a gallery of so many `people`."""
        odds = (likeness.astype(np.float64) - self.location) / self.scale - math.log(people / self.people)
        return odds / math.log(10)


def rarity_among(likeness: np.ndarray) -> np.ndarray:
    """The rarity of one probe's likeness to each person, judged by its likeness to all but the likeliest.

    If strangers' likenesses are normal, a new one lies off the mean of n others by Student's law with n - 1 degrees
    of freedom. That law is wide when the others are few. With under three, no score reaches `match`.
    """
    from scipy.special import stdtr

    others = np.sort(likeness.astype(np.float64))[:-1]
    if (count := len(others)) < FEWEST_OTHERS:
        return likeness / (likeness.max() + 1e-12)
    spread = CAUTION * math.sqrt(1 + 1 / count) * max(others.std(ddof=1), 0.01 * others.mean(), 1e-12)
    standard = (likeness - others.mean()) / spread
    tail = np.maximum(stdtr(count - 1, -standard), 1e-300)
    return -np.log10(len(likeness) * tail) + 1e-6 * standard  # the last term orders those whose tails round alike
