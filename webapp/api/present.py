"""Rows as the API gives them. A list costs the same number of queries at any length."""

from collections.abc import Callable
from typing import Any, TypeVar

from django.db.models import Count, Model, OuterRef, Prefetch, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.http import HttpRequest

from recovery.identify.verdicts import similarity
from webapp.api import schemas
from webapp.galleries.models import Person
from webapp.photos import listing
from webapp.photos.models import Batch, Candidate, Enrolment, Photo, Sighting
from webapp.review.models import Decision

Row = TypeVar("Row", bound=Model)

ROOT = "/api"
KINDS: dict[str, schemas.Kind] = {Batch.Kind.ANALYSE: "analyse", Batch.Kind.ENROL: "enroll"}
BATCH_KINDS = {name: Batch.Kind(kind) for kind, name in KINDS.items()}
NAMED = (Sighting.Status.MATCH, Sighting.Status.CONFIRMED)


def page(request: HttpRequest, rows: QuerySet[Row], paging: schemas.Paging, show: Callable[[Row], Any]) -> dict:
    """The page's ids are found first, so that a late page joins no row that it skips."""
    end, count = paging.offset + paging.limit, rows.count()
    ids = list(rows.values_list("pk", flat=True)[paging.offset : end])
    query = request.GET.copy()
    query["offset"] = str(end)
    following = f"{request.path}?{query.urlencode()}" if end < count else None
    return {"items": [show(row) for row in rows.filter(pk__in=ids)], "count": count, "next": following}


def mention(person: Person | None) -> dict | None:
    return {"id": person.pk, "name": person.name, "external_id": person.external_id} if person else None


def people(rows: QuerySet[Person]) -> QuerySet[Person]:
    own = Enrolment.objects.filter(person=OuterRef("pk")).order_by().values("person").annotate(count=Count("*"))
    return rows.annotate(enrolled_photos=Coalesce(Subquery(own.values("count")), 0))


def person(row: Person) -> schemas.Person:
    """For a row of `people`."""
    return schemas.Person.model_validate(row, from_attributes=True)


def faces(rows: QuerySet[Sighting]) -> QuerySet[Sighting]:
    candidates = Prefetch("result__candidates", Candidate.objects.select_related("person"))
    found = rows.filter(result__isnull=False).select_related("person", "result__run")
    return found.defer("result__probe", "result__layers").prefetch_related(candidates)


def face(row: Sighting) -> dict:
    """For a row of `faces`."""
    result, path = row.result, f"{ROOT}/faces/{row.pk}"
    assert result
    copied = ("verdict", "reason", "compared", "box", "occluded", "hidden_parts", "lost_data", "not_restored")
    return {name: getattr(result, name) for name in copied} | {
        "id": row.pk,
        "photo_id": row.photo_id,
        "status": row.status,
        "person": mention(row.person) if row.status in NAMED else None,
        "candidates": [
            {"person": mention(one.person), "score": one.score, "similarity": similarity(one.score)}
            for one in result.candidates.all()
            if one.person_id not in row.rejected
        ],
        "landmarks": result.landmarks or [],
        "rotation": result.run.rotation,
        "restored": bool(result.patch),
        "pictures": {
            "frame": result.frame,
            "before": f"{path}/before.jpg",
            "after": f"{path}/after.jpg",
            "mask": f"{path}/mask.png",
        },
        "revision": row.revision,
    }


def photos(rows: QuerySet[Photo]) -> QuerySet[Photo]:
    return listing.files(rows).select_related("batch")


def failure(row: Photo) -> dict | None:
    if not row.message:
        return None
    code = "repeat" if row.skipped and row.source_id else "bad_photo"
    if row.job and not row.skipped:
        code = (row.job.result or {}).get("code") or "invalid"
    return {"code": code, "message": row.message}


def photo_summary(row: Photo) -> dict:
    """For a row of `photos`."""
    enrolment = getattr(row, "enrolment", None)
    return {
        "id": row.pk,
        "batch_id": row.batch_id,
        "kind": KINDS[row.batch.kind],
        "name": row.name,
        "state": row.state,
        "error": failure(row),
        "person": mention(row.person),
        "enrolment": enrolment and {"box": enrolment.box, "warnings": enrolment.flags},
        "choices": row.choices["boxes"] if row.choices else [],
        "created": row.created,
    }


def photo(row: Photo) -> dict:
    run, path = row.runs.first(), f"{ROOT}/photos/{row.pk}"
    return photo_summary(row) | {
        "width": run and run.width,
        "height": run and run.height,
        "faces": [face(one) for one in faces(row.sightings.order_by("result__number"))] if run else [],
        "restored": run and f"{path}/restored.png",
        "mask": run and f"{path}/mask.png",
    }


def batch_summary(row: Batch) -> dict:
    return {"id": row.pk, "kind": KINDS[row.kind], "name": str(row), "created": row.created}


def batch(row: Batch) -> dict:
    progress = listing.progress(row)
    left = None if progress.time_left is None else progress.time_left.total_seconds()
    counts = ("total", "waiting", "done", "failed", "skipped", "cancelled")
    return batch_summary(row) | {name: getattr(progress, name) for name in counts} | {"seconds_left": left}


def decision(row: Decision) -> dict:
    return {
        "id": row.pk,
        "face_id": row.sighting_id,
        "kind": row.kind,
        "person": mention(row.person),
        "actor": row.actor,
        "created": row.created,
    }
