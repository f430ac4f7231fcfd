"""Likeness between faces when nobody is enrolled."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recovery.face import Face
from recovery.identify.calibration import rarity_among
from recovery.identify.crops import at_one_size
from recovery.identify.descriptors import Descriptor
from recovery.identify.directions import directions
from recovery.identify.records import Probe, Verdict
from recovery.identify.verdicts import MATCH
from recovery.images import Photo
from recovery.vectors import unit


@dataclass(frozen=True)
class Comparison:
    """Whether two faces are one person's (`match`), by the part that both show."""

    verdict: Verdict
    reason: str
    score: float
    compared: str


def compare(descriptor: Descriptor, first: tuple[Photo, Face], second: tuple[Photo, Face]) -> Comparison:
    """Compare two faces. The less hidden one is enrolled, so their order makes no difference."""
    first, second = sorted((first, second), key=lambda side: side[1].occluded)
    gallery = descriptor.gallery()
    gallery.add("", "", descriptor.template(*first))
    result = gallery.rank(descriptor.probe(*second))
    return Comparison(result.verdict, result.reason, result.candidates[0].score, result.compared)


def group(descriptor: Descriptor, probes: Sequence[Probe]) -> list[list[int]]:
    """The probes' positions, grouped by likeness, largest group first. Each is in exactly one group."""
    if descriptor.cropped and probes:
        return _group_crops(probes)
    gallery = descriptor.gallery()
    groups: dict[str, list[int]] = {}
    for index, probe in enumerate(probes):
        result = gallery.rank(probe)
        name = result.candidates[0].name if result.verdict == "match" else str(index)
        gallery.add(str(index), name, descriptor.as_template(probe))
        groups.setdefault(name, []).append(index)
    return sorted(groups.values(), key=len, reverse=True)


def _group_crops(probes: Sequence[Probe]) -> list[list[int]]:
    """Each crop is linked to the one whose gradient directions agree best, if that is a match among the rest."""
    from scipy.cluster.hierarchy import DisjointSet

    rows = unit(np.array([directions(grey).ravel() for grey in at_one_size([probe.vectors for probe in probes])]))
    groups = DisjointSet(range(len(rows)))
    for index, agreement in enumerate(rows @ rows.T if len(rows) > 1 else []):
        scores = rarity_among(np.delete(agreement, index).clip(0))
        if scores[best := int(scores.argmax())] >= MATCH:
            groups.merge(index, best + (best >= index))
    return sorted(map(sorted, groups.subsets()), key=len, reverse=True)
