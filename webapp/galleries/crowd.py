"""A large made-up gallery, to measure pages on. Its rows are of real size, but it has no files."""

import random
import uuid
from collections.abc import Iterable
from typing import Any

import numpy as np
from django.contrib.auth.models import User
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.models import Max, Model
from django.urls import reverse

from recovery.face import Region
from webapp.accounts.models import AuditEvent
from webapp.galleries import services
from webapp.galleries.models import Gallery, Person
from webapp.jobs.models import Job
from webapp.photos import regions
from webapp.photos.models import Batch, Candidate, Enrolment, Photo, Result, Run, Sighting
from webapp.review.models import Decision

MODELS = (Person, Job, Batch, Photo, Enrolment, Run, Sighting, Result, Candidate, Decision, AuditEvent)
STATUSES = ["match"] * 9 + ["review"] * 3 + ["unknown"] * 5 + ["confirmed"] * 3
CANDIDATES = 5
FEATURES = bytes(2000)
BOX = [60, 70, 190, 200]


def _insert(prototype: Model, rows: Iterable[dict[str, Any]]) -> None:
    """Copies of a row that differ in a few plain columns: ten times as fast as `bulk_create`."""
    fields, quote = prototype._meta.concrete_fields, connection.ops.quote_name
    shared = {field.attname: field.get_db_prep_save(field.pre_save(prototype, True), connection) for field in fields}
    columns, marks = ", ".join(map(quote, shared)), ", ".join(["%s"] * len(shared))
    with connection.cursor() as cursor:
        statement = f"INSERT INTO {quote(prototype._meta.db_table)} ({columns}) VALUES ({marks})"
        cursor.executemany(statement, [tuple((shared | row).values()) for row in rows])


def _file(pk: int, **more: int) -> dict[str, Any]:
    return {"id": pk, "job_id": pk, "uuid": uuid.uuid4().hex, "name": f"IMG_{pk}.jpg", "sha256": f"{pk:064x}", **more}


def _enrol(gallery: Gallery, people: range, landmarks: list) -> None:
    """A person, their photo, its job and its enrolment share one id."""
    names = ((pk, f"person {pk}") for pk in people)
    _insert(Person(gallery=gallery), ({"id": pk, "name": n, "name_key": n, "search_key": n} for pk, n in names))
    _insert(Batch(gallery=gallery, kind=Batch.Kind.ENROL), [{"id": people[0]}])
    _insert(Job(kind="enrol", state=Job.State.DONE), ({"id": pk} for pk in people))
    _insert(Photo(gallery=gallery, batch_id=people[0]), (_file(pk, person_id=pk) for pk in people))
    _insert(
        Enrolment(gallery=gallery, box=BOX, landmarks=landmarks, template=FEATURES),
        ({"id": pk, "uuid": uuid.uuid4().hex, "person_id": pk, "photo_id": pk, "flagged": not pk % 9} for pk in people),
    )


def _analyse(gallery: Gallery, people: range, faces: range, landmarks: list) -> None:
    """Half of the photos are in one batch, and one person is in a twentieth. All of a photo's rows share one id."""
    chance = random.Random(0)
    batch = {pk: faces[0] if 2 * index < len(faces) else pk - index % 1000 for index, pk in enumerate(faces)}
    status = {pk: STATUSES[index % len(STATUSES)] for index, pk in enumerate(faces)}
    best = {pk: people[0] if index % 21 == 0 else chance.choice(people) for index, pk in enumerate(faces)}
    layer = regions.pack(Region(np.random.default_rng(0).random((60, 60)) > 0.5))
    result = Result(number=1, occluded=0.4, box=BOX, frame=[0, 0, 250, 250], patch=BOX, landmarks=landmarks)
    result.layers, result.probe, result.verdict = dict.fromkeys(regions.LAYERS, layer), FEATURES, "match"

    def sighting(pk: int) -> dict[str, Any]:
        unknown = status[pk] == "unknown"
        return {
            **dict.fromkeys(("id", "photo_id", "result_id"), pk),
            "batch_id": batch[pk],
            "status": status[pk],
            "person_id": None if unknown else best[pk],
            "group": best[pk] if unknown else None,
            "doubt": None if status[pk] == "confirmed" else chance.random() + (status[pk] == "review"),
            "occluded": chance.random() ** 2,
        }

    def candidate(pk: int, rank: int) -> dict[str, Any]:
        person = people[(best[pk] - people[0] + rank) % len(people)]
        return {"id": pk * CANDIDATES + rank, "result_id": pk, "person_id": person, "rank": rank, "score": 3 - rank}

    _insert(Batch(gallery=gallery, kind=Batch.Kind.ANALYSE), ({"id": pk} for pk in sorted(set(batch.values()))))
    _insert(Job(kind="analyse", state=Job.State.DONE), ({"id": pk} for pk in faces))
    _insert(Photo(gallery=gallery), (_file(pk, batch_id=batch[pk]) for pk in faces))
    _insert(Run(width=250, height=250), ({"id": pk, "photo_id": pk} for pk in faces))
    _insert(Sighting(gallery=gallery, place=[0, 0, 1, 1]), map(sighting, faces))
    _insert(result, ({"id": pk, "run_id": pk, "sighting_id": pk} for pk in faces))
    _insert(Candidate(), (candidate(pk, rank) for pk in faces for rank in range(CANDIDATES)))
    confirmed = [{"id": pk, "person_id": best[pk]} for pk in faces if status[pk] == "confirmed"]
    _insert(Decision(kind=Decision.Kind.CONFIRM), (row | {"sighting_id": row["id"]} for row in confirmed))
    event = AuditEvent(gallery=gallery, action=AuditEvent.Action.DECIDED, detail="confirmed a face")
    _insert(event, (row | {"photo_id": row["id"]} for row in confirmed))


@transaction.atomic
def fill(owner: User, people: int, results: int) -> dict[str, str]:
    """Make the gallery, and return the addresses of its pages by name."""
    gallery = services.create_gallery(f"{people} people", owner=owner, actor=owner.username)
    first = 1 + max(model._default_manager.aggregate(last=Max("pk"))["last"] or 0 for model in MODELS)
    face = first + people
    landmarks = np.random.default_rng(0).uniform(60, 200, (68, 2)).round(2).tolist()
    _enrol(gallery, range(first, face), landmarks)
    _analyse(gallery, range(first, face), range(face, face + results), landmarks)
    services.bump_revision(gallery.pk)
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), MODELS):
            cursor.execute(statement)

    def url(name: str, pk: int = gallery.pk, query: str = "") -> str:
        return f"{reverse(name, args=[pk])}?{query}"

    last = "page=1000000"
    return {
        "galleries": reverse("home"),
        "people": url("people"),
        "people, last page": url("people", query=last),
        "people, searched": url("people", query="q=son+1"),
        "people with warnings": url("people", query="show=warnings"),
        "name suggestions": url("suggest", query="q=son+1"),
        "a person": url("person", first),
        "a person's matches": url("person-matches", first),
        "enroll": url("enrol"),
        "an enrolment's report": url("batch", first),
        "batches": url("photos"),
        "a batch": url("batch", face),
        "a batch, filtered": url("batch", face, "status=match&hidden=much&q=person"),
        "a batch's files, last page": url("batch", face, f"files=done&{last}"),
        "all faces": url("faces"),
        "all faces, last page": url("faces", query=last),
        "all faces, filtered": url("faces", query="hidden=much&q=person"),
        "a result": url("photo", face + 1),
        "a report": url("photo-report", face + 1),
        "review": url("review"),
        "review, unknown only": url("review", query="status=unknown"),
        "unknown faces": url("unknown"),
        "offer to match again": url("rematch"),
        "audit log": url("gallery-audit"),
    }
