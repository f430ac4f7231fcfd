"""A gallery of everyday photos: each person is one column in each view."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from recovery.identify import views
from recovery.identify.calibration import Tail
from recovery.identify.gallery import Gallery, best_first, conclude
from recovery.identify.metric import Metric
from recovery.identify.records import Candidate, Identification, Probe, Template

SAMPLE = 2000  # people that the metric and the thresholds are fitted to
HELD_OUT = 600  # of them, those who play the stranger
CARRIERS = 3
CHUNK = 4096


@dataclass(frozen=True, eq=False)
class Space:
    """What a gallery needs of its descriptor: its views, and the cohort's descriptions (view, stranger, value)."""

    views: Sequence[str]
    ridge: float
    cohort: Callable[[], np.ndarray]


class ViewGallery(Gallery):
    """Ranks people by their mean description, so that 200 photos of one person draw no more strangers than one."""

    def __init__(self, descriptor: str, space: Space) -> None:
        super().__init__(descriptor)
        self._space = space
        self._order: list[str] = []
        self._places: dict[str, int] = {}
        self._means: list[np.ndarray] = []  # for each view, (capacity, values)
        self._lengths = np.empty((len(space.views), 0), np.float32)
        self._metrics: list[Metric] = []
        self._fitted = self._drift = 0

    @property
    def stale(self) -> bool:
        return 10 * (self._drift + len(self._changed)) > self._fitted

    def refresh(self) -> None:
        self._metrics = []
        self._catch_up()

    def _catch_up(self) -> None:
        """Take in the changes. A large gallery is refitted here only if nobody has called `refresh` for long."""
        self._drift += len(self._changed)
        if self._drift > (self._fitted / 10 if self._fitted < SAMPLE else self._fitted):
            self._metrics = []
        if not self._means:
            self._cohort = self._space.cohort()
            self._means = [rows[:0].copy() for rows in self._cohort]
        for name in self._changed:
            if name in self._places and name not in self._people:
                self._drop(name)
        present = [name for name in self._changed if name in self._people]
        self._changed = {}
        self._reserve(len(self._people))
        for start in range(0, len(present), CHUNK):
            self._write(present[start : start + CHUNK])
        if not self._metrics:
            self._fit()

    def _drop(self, name: str) -> None:
        """The last person moves into the gap."""
        place, moved = self._places.pop(name), self._order.pop()
        last = len(self._order)
        if moved != name:
            self._order[place], self._places[moved] = moved, place
        for column in (*self._means, *self._lengths):
            column[place] = column[last]
            column[last] = 0

    def _reserve(self, count: int) -> None:
        if count > self._lengths.shape[1]:
            capacity, used = count + count // 4 + 16, len(self._order)
            self._lengths = np.pad(self._lengths, [(0, 0), (0, capacity - self._lengths.shape[1])])
            for view, old in enumerate(self._means):
                self._means[view] = np.zeros((capacity, old.shape[1]), np.float32)
                self._means[view][:used] = old[:used]

    def _write(self, names: list[str]) -> None:
        for name in names:
            if name not in self._places:
                self._places[name] = len(self._order)
                self._order.append(name)
        places = [self._places[name] for name in names]
        means = np.array([_mean(list(self._people[name].values())) for name in names], np.float32)
        for view, column in enumerate(self._means):
            column[places] = means[:, view]
        for view, metric in enumerate(self._metrics):
            self._lengths[view, places] = metric.lengths(means[:, view])

    def _fit(self) -> None:
        count = len(self._order)
        sample = _spread(count, SAMPLE)
        self._pool, self._tails = [], {}
        for view, (means, cohort) in enumerate(zip(self._means, self._cohort, strict=True)):
            metric = Metric.fit(means[sample], cohort, self._space.ridge)
            self._metrics.append(metric)
            for start in range(0, count, CHUNK):
                self._lengths[view, start : start + CHUNK] = metric.lengths(means[start : start + CHUNK])
            self._pool.append(metric.lengths(cohort))
        self._fitted, self._drift = count, 0

    def _likeness(self, plan: list[int], vectors: np.ndarray, people: np.ndarray | slice) -> np.ndarray:
        """Probes (term, probe, value) against some people and then the cohort: (probe, people + cohort)."""
        enrolled = strangers = np.float32(0)
        for view, rows in zip(plan, vectors, strict=True):
            metric = self._metrics[view]
            enrolled = enrolled + metric.likeness(rows, self._means[view][people], self._lengths[view, people])
            strangers = strangers + metric.likeness(rows, self._cohort[view], self._pool[view])
        return np.c_[enrolled, strangers]

    def _tail(self, plan: list[int]) -> Tail:
        """Each of some people plays the stranger: they are left out, and ranked against the rest."""
        if (key := tuple(plan)) not in self._tails:
            sample = _spread(len(self._order), SAMPLE)
            held = _spread(len(sample) + self._cohort.shape[1], HELD_OUT)
            vectors = np.array([np.r_[self._means[view][sample], self._cohort[view]][held] for view in plan])
            likeness = self._likeness(plan, vectors, sample)
            others = likeness[np.arange(likeness.shape[1]) != held[:, None]].reshape(len(held), -1)
            self._tails[key] = Tail.fit(((others.max(1) - others.mean(1)) / others.std(1)), others.shape[1])
        return self._tails[key]

    def _standard(self, probe: Probe) -> tuple[list[int], np.ndarray]:
        """The probe's views, and its likeness to each person in standard deviations of its likeness to anyone."""
        self._catch_up()
        plan = [self._space.views.index(view) for view in probe.plan.split("+")]
        count = len(self._order)
        likeness = self._likeness(plan, probe.vectors[:, None].astype(np.float32), slice(count))[0]
        others = np.sort(np.r_[likeness[: min(count, SAMPLE)], likeness[count:]])[:-1]
        return plan, (likeness[:count] - others.mean()) / (others.std() + np.float32(1e-6))

    def _rank(self, probe: Probe, exclude: Collection[str], limit: int) -> Identification:
        candidates = []
        if self._people:
            plan, standard = self._standard(probe)
            places = best_first(standard, max(limit, 2) + len(exclude))
            scores = self._tail(plan).rarity(standard[places], len(standard))
            for place, score in zip(places.tolist(), scores.tolist(), strict=True):
                if (name := self._order[place]) not in exclude:
                    candidates.append(Candidate(name, score, self._carriers(name, plan, probe)))
        return conclude(probe, candidates, views.in_words(probe), limit)

    def _carriers(self, name: str, plan: list[int], probe: Probe) -> tuple[str, ...]:
        """The person's entries that are most like the probe."""
        entries = list(self._people[name])
        if len(entries) == 1:
            return (entries[0],)
        rows = np.array([vectors[plan[0]] for vectors in self._people[name].values()], np.float32)
        metric = self._metrics[plan[0]]
        likeness = metric.likeness(probe.vectors[:1], rows, metric.lengths(rows))[0]
        return tuple(entries[at] for at in best_first(likeness, CARRIERS))

    def _as_probe(self, template: Template) -> Probe:
        return Probe(self.descriptor, template.vectors[:1], views.BARE, np.packbits(views.OVAL, 1), np.eye(2, 3), 0)

    def _score(self, probe: Probe, name: str) -> float:
        plan, standard = self._standard(probe)
        return float(self._tail(plan).rarity(standard[self._places[name]], 1))


def _mean(templates: list[np.ndarray]) -> np.ndarray:
    return templates[0] if len(templates) == 1 else np.mean(templates, axis=0, dtype=np.float32)


def _spread(count: int, most: int) -> np.ndarray:
    """Up to `most` of the positions below `count`, evenly spaced."""
    return np.arange(count) if count <= most else np.arange(most) * count // most
