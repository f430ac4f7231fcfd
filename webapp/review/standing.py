"""Where a face stands: the engine's ranking with the reviewers' decisions laid over it."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from django.db import transaction

from recovery.identify.verdicts import similarity
from webapp.photos.models import Candidate, Sighting
from webapp.review.models import Decision

Status = Sighting.Status
CHUNK = 500
DERIVED = ("status", "person_id", "rejected", "decided_by", "doubt", "occluded", "group")


def sightings_naming(people: Collection[int]) -> list[int]:
    """The ids of the faces that have any of these people as a candidate or in a decision."""
    ranked = Candidate.objects.filter(person__in=people).order_by().values_list("result__sighting", flat=True)
    decided = Decision.objects.filter(person__in=people).order_by().values_list("sighting", flat=True)
    return sorted({*ranked, *decided})


@transaction.atomic(savepoint=False)
def settle(ids: Sequence[int]) -> None:
    """Work out the derived fields of these sightings afresh. Call it after any change to their results or decisions."""
    for start in range(0, len(ids), CHUNK):
        chunk = ids[start : start + CHUNK]
        rows = Sighting.objects.filter(pk__in=chunk).select_for_update(of=["self"])
        sightings = list(rows.values("pk", "result", "result__verdict", "result__occluded", *DERIVED))
        decisions, candidates = defaultdict(list), defaultdict(list)
        for decision in Decision.objects.filter(sighting__in=chunk):
            decisions[decision.sighting_id].append(decision)
        for candidate in Candidate.objects.filter(result__in=[row["result"] for row in sightings]).defer("support"):
            candidates[candidate.result_id].append(candidate)
        for row in sightings:
            fields = standing(row["result__verdict"], candidates[row["result"]], decisions[row["pk"]])
            fields["occluded"] = row["result__occluded"] or 0
            fields["group"] = row["group"] if fields["status"] == Status.UNKNOWN else None
            if any(row[name] != fields[name] for name in DERIVED):
                Sighting.objects.filter(pk=row["pk"]).update(**fields)


def standing(verdict: str | None, candidates: Sequence[Candidate], decisions: Sequence[Decision]) -> dict:
    """The derived fields. `verdict` is None for a face with no result, and empty for one that met no gallery."""
    rejected: set[int] = set()
    final = None
    for decision in decisions:
        if decision.kind == Decision.Kind.REJECT and decision.person_id:
            rejected.add(decision.person_id)
            final = None if final and final.person_id == decision.person_id else final
        else:
            rejected.discard(decision.person_id)
            final = decision
    fields = {"person_id": None, "rejected": sorted(rejected), "decided_by": "", "doubt": None}
    if verdict is None:
        return fields | {"status": Status.DROPPED}
    if final:
        status = Status.CONFIRMED if final.person_id else Status.STRANGER
        return fields | {"status": status, "person_id": final.person_id, "decided_by": final.actor}
    if not verdict:
        return fields | {"status": Status.FOUND}
    # The verdict is about the engine's first choice, and says nothing for the next one.
    best = next((candidate for candidate in candidates if candidate.person_id not in rejected), None)
    if not best or best.rank:
        return fields | {"status": Status.UNKNOWN, "doubt": 0.0}
    doubt = 1 - abs(similarity(best.score) - 0.5) + (verdict == Status.REVIEW)
    person = None if verdict == Status.UNKNOWN else best.person_id
    return fields | {"status": verdict, "person_id": person, "doubt": doubt}
