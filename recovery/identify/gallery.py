"""The enrolled people, in memory."""

from collections.abc import Collection

import numpy as np

from recovery.identify.records import Candidate, Identification, Probe, Template
from recovery.identify.verdicts import judge


class Gallery:
    """Entries (one for each enrolled face) grouped by person. Changes count from the next ranking on."""

    def __init__(self, descriptor: str) -> None:
        self.descriptor = descriptor
        self._entries: dict[str, tuple[str, Template]] = {}

    def __len__(self) -> int:
        return len(self._entries)

    def __contains__(self, entry: str) -> bool:
        return entry in self._entries

    def add(self, entry: str, name: str, template: Template) -> None:
        template.require(self.descriptor)
        self._entries[entry] = name, template

    def remove(self, entry: str) -> None:
        self._entries.pop(entry, None)

    @property
    def stale(self) -> bool:
        return False

    def refresh(self) -> None:
        """Nothing is fitted to the gallery."""

    def _rank(self, vector: np.ndarray, exclude: Collection[str]) -> tuple[Candidate, ...]:
        best: dict[str, Candidate] = {}
        for entry, (name, template) in self._entries.items():
            score = 8 * float(template.vectors[0].astype(np.float32) @ vector) - 3
            if name not in exclude and (name not in best or score > best[name].score):
                best[name] = Candidate(name, score, (entry,))
        return tuple(sorted(best.values(), key=lambda candidate: -candidate.score))

    def rank(self, probe: Probe, *, exclude: Collection[str] = (), limit: int = 5) -> Identification:
        probe.require(self.descriptor)
        candidates = self._rank(probe.vectors[0], exclude)[:limit]
        shown = np.unpackbits(probe.shown, axis=1).view(bool)
        verdict, reason = judge(candidates, probe.occluded)
        return Identification(verdict, reason, candidates, "the whole face", probe.occluded, shown, probe.matrix)

    def concerns(self, name: str, template: Template) -> tuple[Candidate | None, bool]:
        """Before enrolling a face as `name`: someone else whom it matches, and whether it is unlike their others."""
        ranked = self._rank(template.vectors[0], ())
        other = next((one for one in ranked if one.name != name and one.score >= 2), None)
        return other, any(one.name == name and one.score < 0 for one in ranked)
