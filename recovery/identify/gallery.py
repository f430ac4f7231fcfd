"""The enrolled people, in memory: the bookkeeping that galleries of photos and of aligned crops share."""

from abc import ABC, abstractmethod
from collections.abc import Collection

import numpy as np

from recovery.identify.records import Candidate, Identification, Probe, Template
from recovery.identify.verdicts import MATCH, UNLIKE, judge

CARRIERS = 3  # entries that a candidate lists


class Gallery(ABC):
    """Entries (one for each enrolled face) grouped by person. Changes count from the next ranking on."""

    def __init__(self, descriptor: str) -> None:
        self.descriptor = descriptor
        self._people: dict[str, dict[str, np.ndarray]] = {}
        self._names: dict[str, str] = {}
        self._changed: dict[str, None] = {}

    def __len__(self) -> int:
        return len(self._names)

    def __contains__(self, entry: str) -> bool:
        return entry in self._names

    @property
    def names(self) -> Collection[str]:
        """The enrolled people."""
        return self._people.keys()

    def add(self, entry: str, name: str, template: Template) -> None:
        """Enrol a face as `name`. An entry that is there already is replaced."""
        template.require(self.descriptor)
        self.remove(entry)
        self._names[entry] = name
        self._people.setdefault(name, {})[entry] = template.vectors
        self._changed[name] = None

    def remove(self, entry: str) -> None:
        if (name := self._names.pop(entry, None)) is not None:
            del self._people[name][entry]
            if not self._people[name]:
                del self._people[name]
            self._changed[name] = None

    def rank(self, probe: Probe, *, exclude: Collection[str] = (), limit: int = 5) -> Identification:
        """The `limit` likeliest people who are not in `exclude`, and the verdict on the first."""
        probe.require(self.descriptor)
        return self._rank(probe, exclude, limit)

    def concerns(self, name: str, template: Template) -> tuple[Candidate | None, bool]:
        """Before enrolling a face as `name`: someone else whom it matches, and whether it is unlike their others."""
        template.require(self.descriptor)
        probe = self._as_probe(template)
        others = self._rank(probe, {name}, 1).candidates
        unlike = name in self._people and self._score(probe, name) < UNLIKE
        return others[0] if others and others[0].score >= MATCH else None, unlike

    @property
    @abstractmethod
    def stale(self) -> bool:
        """Whether the gallery has changed enough for `refresh` to be worth an idle moment."""

    @abstractmethod
    def refresh(self) -> None:
        """Fit the metric and the thresholds to the gallery as it is now."""

    @abstractmethod
    def _rank(self, probe: Probe, exclude: Collection[str], limit: int) -> Identification: ...

    @abstractmethod
    def _as_probe(self, template: Template) -> Probe: ...

    @abstractmethod
    def _score(self, probe: Probe, name: str) -> float:
        """The probe's score in a gallery that held only this person."""


def best_first(scores: np.ndarray, count: int) -> np.ndarray:
    """The positions of the `count` highest scores."""
    top = np.argpartition(scores, -count)[-count:] if count < len(scores) else np.arange(len(scores))
    return top[np.argsort(-scores[top], kind="stable")]


def conclude(probe: Probe, candidates: list[Candidate], compared: str, limit: int) -> Identification:
    """The result for a ranking. The verdict weighs the runner-up even where `limit` leaves them out."""
    verdict, reason = judge(candidates, probe.occluded)
    return Identification(
        verdict, reason, tuple(candidates[:limit]), compared, probe.occluded, probe.compared, probe.matrix
    )
