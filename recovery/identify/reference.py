"""What is fitted to a gallery: a metric for each block of the descriptions, and the scores that strangers reach."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from recovery.identify.calibration import Tail
from recovery.identify.crc import precision
from recovery.identify.views import BARE, OVAL, VIEWS

TEXTURE = "texture"  # the block of built-in features; every other block is a descriptor's view
RIDGE = 3  # times the features' mean variance
FEWEST = 300  # a smaller sample is filled up from the cohort
COHORT_SPREAD = 20  # in the spread of a probe's likenesses, the whole cohort counts as this many enrolled people
HELD_OUT = 600
ALLOWANCE = 0.6  # taken off the scores where the thresholds rest on the cohort alone


class Trust(NamedTuple):
    """How far a block is believed. Photos from one camera or booth are alike in ways that the cohort can't show.

    `weight` is the block's in the fused score. In the mean face, the whole cohort counts as `people` enrolled ones.
    The spread of a probe's likenesses to the cohort is multiplied by `widening`.
    """

    weight: float
    people: float
    widening: float


def _trust(block: str) -> Trust:
    return Trust(0.4, 2, 1.6) if block == TEXTURE else Trust(0.65 if block == BARE else 1, 3, 1.15)


class Metric:
    """Collaborative representation over the centred descriptions D of a sample of people.

    A probe y's code on a person g is g'Py, with P = (DD' + ridge I)^-1. Divided by the lengths of both in P, it is
    a cosine from which what many people share has been taken out. The sample fixes P, so anyone can be scored
    without being in it, at the cost of one dot product.
    """

    def __init__(self, people: np.ndarray, cohort: np.ndarray, cohort_weight: float) -> None:
        self.mean = (people.sum(0) + cohort_weight * cohort.mean(0)) / (len(people) + cohort_weight)
        # The cohort's pictures are not the user's kind, so it keeps its own centre and lends only its spread.
        sample = np.r_[people - self.mean, (cohort - cohort.mean(0))[: max(FEWEST - len(people), 0)]]
        self._precision = precision(sample.T, RIDGE * float((sample**2).sum()) / sample.shape[1])
        self.sample = sample / self.lengths(sample + self.mean)[:, None]

    def lengths(self, rows: np.ndarray) -> np.ndarray:
        centred = rows - self.mean
        return np.sqrt(np.maximum(np.einsum("ij,ij->i", centred @ self._precision, centred), np.float32(1e-12)))

    def duals(self, centred: np.ndarray) -> np.ndarray:
        """Py for each row y."""
        return centred @ self._precision


@dataclass(frozen=True, eq=False)
class Query:
    """A probe, ready to meet people: a dual vector for each block in its plan.

    The sum of its `term`s, less `offset`, is in standard deviations of its likeness to the reference's people.
    """

    duals: dict[str, np.ndarray]
    metrics: Mapping[str, Metric]
    offset: float

    def term(self, block: str, rows: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        likeness = rows @ self.duals[block]
        likeness -= self.metrics[block].mean @ self.duals[block]
        likeness /= lengths
        return likeness


class Reference:
    """Fitted to some `people` and the `cohort`, both (count, values), whose values fall into named `blocks`.

    A probe's plan lists the blocks that it has descriptions for, and the rest are masked out.
    """

    def __init__(self, blocks: Mapping[str, slice], people: np.ndarray, cohort: np.ndarray) -> None:
        self.metrics = {
            name: Metric(people[:, part], cohort[:, part], _trust(name).people) for name, part in blocks.items()
        }
        self._enrolled, count = len(people), len(self.metrics[TEXTURE].sample)
        self._weights = np.where(
            np.arange(count) < len(people), 1, COHORT_SPREAD / max(count - len(people), COHORT_SPREAD)
        )
        # A user's people are more alike than the cohort is. With very few, the mean face leans towards them instead.
        self._allowance = ALLOWANCE * (1 - len(people) / count) * (len(people) + 1) / (len(people) + 3)
        self._tails: dict[tuple[str, ...], Tail] = {}

    def query(self, plan: Sequence[str], vectors: np.ndarray) -> Query:
        """`vectors` holds the probe's descriptions end to end, in the order of its plan."""
        duals: dict[str, np.ndarray] = {}
        fused, start = np.float32(0), 0
        for block in plan:
            metric = self.metrics[block]
            dual = metric.duals(vectors[start : start + len(metric.mean)] - metric.mean)
            likeness = metric.sample @ dual
            likeness[self._enrolled :] *= _trust(block).widening
            gain = _gain(block, likeness)
            duals[block] = duals.get(block, 0) + gain * dual
            fused, start = fused + gain * likeness, start + len(dual)
        weights = self._weights.copy()
        weights[fused.argmax()] = 0  # the best may be the probe's own person
        mean = float(np.average(fused, weights=weights))
        spread = max(float(np.average((fused - mean) ** 2, weights=weights)) ** 0.5, 1e-6)
        return Query({block: dual / spread for block, dual in duals.items()}, self.metrics, mean / spread)

    def rarity(self, plan: Sequence[str], standard: np.ndarray, people: int) -> np.ndarray:
        """The scores of a query's standard likenesses, in a gallery of so many `people`."""
        if (key := tuple(plan)) not in self._tails:
            self._tails[key] = self._leave_one_out(plan)
        return self._tails[key].rarity(standard, people) - self._allowance

    def _leave_one_out(self, plan: Sequence[str]) -> Tail:
        """Each of some people plays the stranger, and is ranked against the rest."""
        count = len(self.metrics[plan[0]].sample)
        held, fused = evenly(count, HELD_OUT), np.float32(0)
        others = np.arange(count) != held[:, None]
        shown = 1 - float(VIEWS[plan[0]].cover[OVAL].mean()) if plan[0] in VIEWS else 1
        for block in plan:
            metric = self.metrics[block]
            # A covered probe meets the bare view with its occluder on, so its cover's view does here.
            probes = self.metrics[block if block == TEXTURE else plan[0]].sample[held]
            likeness = (metric.duals(probes) @ metric.sample.T)[others].reshape(len(held), -1)
            # Its texture is partly hidden, and so finds lookalikes less well than these whole ones would.
            fused = fused + _gain(block, likeness) * likeness * (shown if block == TEXTURE else 1)
        return Tail.fit((fused.max(1) - fused.mean(1)) / (fused.std(1) + 1e-6), count - 1)


def evenly(count: int, most: int) -> np.ndarray:
    """Up to `most` of the positions below `count`, evenly spaced."""
    return np.arange(count) if count <= most else np.arange(most) * count // most


def _gain(block: str, likeness: np.ndarray) -> np.ndarray:
    """The factor that gives a block its weight, whatever the spread of its likenesses."""
    return _trust(block).weight / (likeness.std(-1, keepdims=True) + np.float32(1e-12))
