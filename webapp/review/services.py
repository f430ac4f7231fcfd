"""Decide who a face is, take a decision back, and add a confirmed face to the gallery."""

import io
from collections.abc import Mapping, Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from webapp.accounts.audit import Action, counted, record
from webapp.errors import Conflict, Refusal
from webapp.galleries.enrolling import MOST_COVERED
from webapp.galleries.models import Gallery, Person
from webapp.galleries.services import get_or_create_person
from webapp.photos import deletion, intake, pictures
from webapp.photos.models import Batch, Photo, Sighting
from webapp.review.models import Decision
from webapp.review.standing import settle

Kind = Decision.Kind
HOLD = timedelta(minutes=2)
ENROLLED_FROM_GROUP = 3
WORDS = {
    Kind.CONFIRM: "confirmed a face",
    Kind.REJECT: "ruled out a match",
    Kind.STRANGER: "marked a stranger",
}


def _advance(sighting: Sighting, revision: int | None) -> bool:
    """Claim the right to decide: it fails if the face has changed since the reviewer saw `revision`."""
    rows = Sighting.objects.filter(pk=sighting.pk).exclude(result=None)
    unchanged = rows if revision is None else rows.filter(revision=revision)
    return bool(unchanged.update(revision=F("revision") + 1, held_by="", held_until=None))


def _settle(ids: Sequence[int]) -> None:
    """A face that joined the gallery as someone leaves it again once it is no longer confirmed as them."""
    confirmed = Sighting.objects.filter(status=Sighting.Status.CONFIRMED)
    before = set(confirmed.filter(pk__in=ids).values_list("photo", "person"))
    settle(ids)
    after = confirmed.filter(photo__in=[photo for photo, _ in before]).values_list("photo", "person")
    for photo, person in before - set(after):
        copies = Photo.objects.filter(source=photo, person=person)
        if batches := list(copies.values_list("batch", flat=True)):
            deletion.remove_photos(copies)
            Batch.objects.filter(pk__in=batches, photos=None).delete()


@transaction.atomic
def decide(
    sighting: Sighting, kind: Kind, person: Person | None = None, *, revision: int | None, actor: str
) -> Decision:
    """Record a decision, unless someone else has made one since `revision`. None overrides whatever they said."""
    if not sighting.gallery_id:
        raise Refusal("This photo is in no gallery, so there is nobody to match it with.")
    if (kind == Kind.STRANGER) != (person is None) or (person and person.gallery_id != sighting.gallery_id):
        raise Refusal("A stranger is no person; any other decision needs a person of this gallery.")
    if not _advance(sighting, revision):
        last = sighting.decisions.last()
        who = f"{last.actor} has decided about this face" if last else "This face has changed"
        raise Conflict(f"{who} in the meantime, so your decision was not saved.")
    decision = Decision.objects.create(sighting=sighting, kind=kind, person=person, actor=actor)
    _settle([sighting.pk])
    sighting.refresh_from_db()
    record(actor, Action.DECIDED, WORDS[Kind(kind)], sighting.gallery, person=person, photo=sighting.photo)
    return decision


def enrol_face(sighting: Sighting, *, actor: str, batch: Batch | None = None) -> Photo:
    """Add a confirmed face to its person's photos. It is the original that is enrolled, never the restoration."""
    photo, result, person = sighting.photo, sighting.result, sighting.person
    if sighting.status != Sighting.Status.CONFIRMED or not (result and person):
        raise Refusal("Confirm who this is first.")
    if photo.copies.filter(person=person, skipped="").exists():
        raise Conflict("This photo is enrolled for this person already.")
    content = io.BytesIO(pictures.read(photo.original))
    batch = batch or intake.start_batch(Batch.Kind.ENROL, sighting.gallery, actor=actor)
    return intake.add_file(
        batch, content, photo.name, person=person, source=photo, box=result.box, rotation=result.run.rotation
    )


@transaction.atomic
def decide_many(
    gallery: Gallery, revisions: Mapping[int, int], person: Person | None, *, actor: str, made_person: bool = False
) -> list[Decision]:
    """Confirm faces (sighting id to the revision seen) as one person or, with None, mark them as strangers.

    Faces that someone else has decided about meanwhile are left out. The least hidden comes first.
    """
    faces = gallery.sightings.filter(pk__in=revisions).order_by("occluded", "id")
    fresh = [face for face in faces if _advance(face, revisions[face.pk])]
    if not fresh:
        raise Conflict("Someone else has decided about this in the meantime, so your decision was not saved.")
    kind = Kind.CONFIRM if person else Kind.STRANGER
    decisions = Decision.objects.bulk_create(
        Decision(sighting=face, kind=kind, person=person, actor=actor, made_person=made_person) for face in fresh
    )
    _settle([face.pk for face in fresh])
    detail = f"confirmed {counted(len(fresh), 'face')}" if person else f"marked {counted(len(fresh), 'stranger')}"
    record(actor, Action.DECIDED, detail, gallery, person=person)
    return decisions


def name_faces(gallery: Gallery, revisions: Mapping[int, int], name: str, *, enrol: bool, actor: str) -> list[Decision]:
    """`decide_many` for a person who is created if the name is new. With `enrol`, the clearest join the gallery."""
    with transaction.atomic():
        person, created = get_or_create_person(gallery, name)
        decisions = decide_many(gallery, revisions, person, actor=actor, made_person=created)
    batch = None
    for decision in decisions[: ENROLLED_FROM_GROUP * enrol]:
        face = decision.sighting
        face.refresh_from_db()
        clear_enough = decision is decisions[0] or face.occluded <= MOST_COVERED
        if clear_enough and not face.photo.copies.filter(person=person).exists():
            batch = enrol_face(face, actor=actor, batch=batch).batch
    return decisions


@transaction.atomic
def undo(decisions: Sequence[Decision], *, actor: str) -> None:
    """Take back the actor's own decisions, with any photo or person that they added."""
    if not decisions:
        raise Conflict("There is nothing left to undo.")
    faces = [decision.sighting_id for decision in decisions]
    Sighting.objects.filter(pk__in=faces).update(revision=F("revision") + 1)
    for decision in decisions:
        if decision.actor != actor or decision.sighting.decisions.filter(pk__gt=decision.pk).exists():
            raise Conflict("Someone has decided about this face since, so it was left as it is.")
    gallery = decisions[0].sighting.gallery
    Decision.objects.filter(pk__in=[decision.pk for decision in decisions]).delete()
    _settle(faces)
    for person in {decision.person for decision in decisions if decision.made_person and decision.person}:
        untouched = not (person.notes or person.consent or person.external_id)
        if untouched and not person.photos.exists() and not Decision.objects.filter(person=person).exists():
            deletion.remove_person(person)
    record(actor, Action.DECIDED, f"undid {counted(len(decisions), 'decision')}", gallery)


def waiting(gallery: Gallery) -> QuerySet[Sighting]:
    """The faces that nobody has decided about, most doubtful first."""
    return gallery.sightings.filter(doubt__isnull=False).order_by("-doubt", "id")


def with_matches(people: QuerySet[Person]) -> QuerySet[Person]:
    """Those who are named for a face that nobody has decided about."""
    return people.filter(Exists(Sighting.objects.filter(person=OuterRef("pk"), doubt__isnull=False)))


@transaction.atomic
def take_next(faces: QuerySet[Sighting], *, actor: str, skip: int = 0) -> int | None:
    """The id of the next face that no other reviewer has on screen. It is held for this one for a short while."""
    now = timezone.now()
    free = faces.filter(Q(held_until=None) | Q(held_until__lt=now) | Q(held_by=actor))
    found = free.values_list("pk", flat=True)[skip : skip + 1]
    for pk in found:
        Sighting.objects.filter(pk=pk).update(held_by=actor, held_until=now + HOLD)
        return pk
    return None
