"""A gallery of everyday photos, in which each person is the mean of their templates."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

import numpy as np

from recovery.identify import views
from recovery.identify.gallery import CARRIERS, Gallery, best_first, conclude
from recovery.identify.records import Candidate, Identification, Probe, Template
from recovery.identify.reference import TEXTURE, Query, Reference, evenly

SAMPLE = 1500  # people that the reference is fitted to
SHORTLIST = 128
CHUNK = 2048


@dataclass(frozen=True, eq=False)
class Layout:
    """A descriptor's templates: where each of their `blocks` lies, and the `cohort`'s (stranger, value).

    After the blocks come two percentages: the texture's worth, which is low for a turned head, and the hidden share.
    """

    blocks: Mapping[str, slice]
    cohort: np.ndarray

    @property
    def scanned(self) -> list[str]:
        """The blocks in which a probe meets everyone. Beside views, the texture is for a shortlist only."""
        return [block for block in self.blocks if block != TEXTURE] or [TEXTURE]


class ViewGallery(Gallery):
    """One column for each person, so that 200 photos of them draw no more strangers than one would."""

    def __init__(self, descriptor: str, layout: Callable[[], Layout]) -> None:
        super().__init__(descriptor)
        self._get_layout = layout
        self._order: list[str] = []
        self._places: dict[str, int] = {}
        self._means: list[np.ndarray] = []
        self._columns: dict[str, np.ndarray] = {}  # the means' scanned blocks again, as float32 and with room to grow
        self._lengths: dict[str, np.ndarray] = {}
        self._reference: Reference | None = None
        self._fitted = self._drift = 0

    @property
    def stale(self) -> bool:
        return 10 * (self._drift + len(self._changed)) > self._fitted

    def refresh(self) -> None:
        self._reference = None
        self._catch_up()

    def _catch_up(self) -> Reference:
        """Take in the changes. A large gallery is refitted here only if `refresh` has not been called for long."""
        if self._reference and not self._changed:
            return self._reference
        layout = self._get_layout()
        self._drift += len(self._changed)
        self._reserve(layout, len(self._people))
        for name in self._changed:
            if name in self._places and name not in self._people:
                self._drop(name)
        places = [self._place(name) for name in self._changed if name in self._people]
        self._changed = {}
        if not self._reference or self._drift > (self._fitted / 10 if self._fitted < SAMPLE else self._fitted):
            self._fitted, self._drift, places = len(self._order), 0, list(range(len(self._order)))
            sample = self._gather(evenly(self._fitted, SAMPLE).tolist()).reshape(-1, layout.cohort.shape[1])
            self._reference = Reference(layout.blocks, sample, layout.cohort.astype(np.float32))
        for start in range(0, len(places), CHUNK):
            chunk = places[start : start + CHUNK]
            means = self._gather(chunk)
            for block, part in layout.blocks.items():
                self._lengths[block][chunk] = self._reference.metrics[block].lengths(means[:, part])
                if block in self._columns:
                    self._columns[block][chunk] = means[:, part]
        return self._reference

    def _gather(self, places: list[int]) -> np.ndarray:
        return np.array([self._means[place] for place in places]).astype(np.float32)

    def _reserve(self, layout: Layout, count: int) -> None:
        """Grow one block at a time, and by a quarter, so that copying is rare and needs little memory."""
        if self._lengths and count <= len(self._lengths[TEXTURE]):
            return
        used = len(self._order)
        for block, part in layout.blocks.items():
            stores = [(self._lengths, ())] + [(self._columns, (part.stop - part.start,))] * (block in layout.scanned)
            for store, width in stores:
                grown = np.zeros((count + count // 4 + 16, *width), np.float32)
                if used:
                    grown[:used] = store[block][:used]
                store[block] = grown

    def _drop(self, name: str) -> None:
        """The last person moves into the gap."""
        place, moved, mean = self._places.pop(name), self._order.pop(), self._means.pop()
        last = len(self._order)
        if moved != name:
            self._order[place], self._means[place], self._places[moved] = moved, mean, place
        for rows in (*self._columns.values(), *self._lengths.values()):
            rows[place] = rows[last]
            rows[last] = 0

    def _place(self, name: str) -> int:
        mean, *more = self._people[name].values()
        if more:
            rows, texture = np.array([mean, *more], np.float32), self._get_layout().blocks[TEXTURE]
            exact = rows.mean(0)
            exact[texture] = np.average(rows[:, texture], axis=0, weights=rows[:, -2])
            mean = np.rint(exact).astype(np.int8)
        place = self._places.setdefault(name, len(self._order))
        self._order[place : place + 1], self._means[place : place + 1] = [name], [mean]
        return place

    def _standard(self, query: Query, places: list[int], occluded: float) -> np.ndarray:
        """The query's likeness to some people, in all of its blocks.

        Two faces that are both hidden have fewer ways to differ, and may share their occluder's outline. So the
        blocks of the whole face count half, and a network, which sees past the mask, loses a standard deviation
        if the occluders are as large as sunglasses.
        """
        blocks, means = self._get_layout().blocks, self._gather(places)
        both = np.minimum(means[:, -1] / 100, occluded)
        discount = np.interp(both, (0.08, 0.2), (1, 0.5))
        standard = -query.offset - np.interp(both, (0.22, 0.3), (0, len(query.duals) > 1))
        for block in query.duals:
            term = query.term(block, means[:, blocks[block]], self._lengths[block][places])
            standard += term * discount if block in (views.BARE, TEXTURE) else term
        return standard

    def _rank(self, probe: Probe, exclude: Collection[str], limit: int) -> Identification:
        reference, candidates = self._catch_up(), []
        if count := len(self._order):
            plan, wanted = probe.plan.split("+"), max(limit, 2) + len(exclude)
            query = reference.query(plan, probe.vectors)
            scanned = [block for block in query.duals if block in self._columns]
            rough = np.sum(
                [query.term(one, self._columns[one][:count], self._lengths[one][:count]) for one in scanned], 0
            )
            shortlist = best_first(rough, wanted + SHORTLIST * (probe.occluded > 0)).tolist()
            scores = reference.rarity(plan, self._standard(query, shortlist, probe.occluded), count)
            for at in best_first(scores, wanted).tolist():
                if (name := self._order[shortlist[at]]) not in exclude:
                    candidates.append(Candidate(name, float(scores[at]), self._carriers(name, query)))
        return conclude(probe, candidates, views.in_words(~probe.compared), limit)

    def _carriers(self, name: str, query: Query) -> tuple[str, ...]:
        """The person's entries that are most like the probe."""
        entries, block = list(self._people[name]), next(iter(query.duals))
        if len(entries) == 1:
            return (entries[0],)
        rows = np.array(list(self._people[name].values()))[:, self._get_layout().blocks[block]].astype(np.float32)
        likeness = query.term(block, rows, query.metrics[block].lengths(rows))
        return tuple(entries[at] for at in best_first(likeness, CARRIERS))

    def _as_probe(self, template: Template) -> Probe:
        block, part = next(iter(self._get_layout().blocks.items()))
        return Probe(
            self.descriptor,
            template.vectors[part],
            block,
            np.packbits(views.OVAL, 1),
            np.eye(2, 3),
            int(template.vectors[-1]) / 100,
        )

    def _score(self, probe: Probe, name: str) -> float:
        reference, plan = self._catch_up(), probe.plan.split("+")
        standard = self._standard(reference.query(plan, probe.vectors), [self._places[name]], probe.occluded)
        return float(reference.rarity(plan, standard, 1)[0])
