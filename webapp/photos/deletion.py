"""Complete deletion: rows in the transaction, files straight after it, and a sweep for what a crash left."""

import re
from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from webapp.accounts.audit import Action, counted, record
from webapp.galleries.models import Gallery, Person
from webapp.galleries.services import bump_revision, clear_lookalikes
from webapp.jobs.models import Job
from webapp.photos.discarding import discard_on_commit, forget_likeness, purge
from webapp.photos.models import Batch, Discarded, Enrolment, Photo, Result, Sighting
from webapp.review.standing import settle, sightings_naming

CHUNK = 200
ABANDONED_AFTER = timedelta(days=1)


def remove_photos(photos: QuerySet[Photo]) -> int:
    """Delete photos with their jobs, results, enrolments and files, in short transactions. Writes no audit event."""
    count = 0
    while chunk := list(photos.order_by().only("uuid", "job")[:CHUNK]):
        ids = [photo.pk for photo in chunk]
        with transaction.atomic():
            Job.objects.filter(pk__in=[photo.job_id for photo in chunk if photo.job_id]).delete()
            for gallery_id in set(Enrolment.objects.filter(photo__in=ids).values_list("gallery", flat=True)):
                bump_revision(gallery_id)
            forget_likeness(Result.objects.filter(like__enrolments__photo__in=ids))
            Photo.objects.filter(source__in=ids).exclude(skipped="").delete()
            Photo.objects.filter(pk__in=ids).delete()
            discard_on_commit([photo.folder for photo in chunk])
        count += len(chunk)
    return count


def _remove_with_copies(photos: QuerySet[Photo]) -> int:
    remove_photos(Photo.objects.filter(source__in=photos.values("pk")))
    return remove_photos(photos)


def delete_photo(photo: Photo, *, actor: str) -> None:
    """Delete an analysed or an enrolled photo, and any copy of it that was added to the gallery."""
    record(actor, Action.DELETED, "deleted a photo", photo.gallery, person=photo.person, batch=photo.batch)
    _remove_with_copies(Photo.objects.filter(pk=photo.pk))


def delete_batch(batch: Batch, *, actor: str) -> None:
    Job.objects.filter(photos__batch=batch, state__in=Job.UNFINISHED).delete()
    count = _remove_with_copies(batch.photos.all())
    with transaction.atomic():
        remove_photos(batch.photos.all())
        record(actor, Action.DELETED, f"deleted a batch of {counted(count, 'photo')}", batch.gallery)
        batch.delete()


def remove_person(person: Person) -> None:
    """Delete a person with their enrolled photos and every mention in results. Writes no audit event."""
    with transaction.atomic():
        affected = sightings_naming([person.pk])
        forget_likeness(Result.objects.filter(like=person))
        clear_lookalikes(Enrolment.objects.filter(lookalike=person))
        batches = set(person.photos.values_list("batch", flat=True))
        remove_photos(person.photos.all())
        # A file of their folder that was turned away before they existed has their name in its own.
        turned_away = Photo.objects.filter(batch__in=batches, person=None).exclude(skipped="")
        remove_photos(turned_away.filter(name__regex=f"(^|/){re.escape(person.name)}/"))
        bump_revision(person.gallery_id)
        Person.objects.filter(pk=person.pk).delete()
        Batch.objects.filter(pk__in=batches, photos=None).delete()
        settle(affected)


def delete_person(person: Person, *, actor: str, appearances: bool = False) -> None:
    """With `appearances`, also delete the analysed photos in which the person is confirmed."""
    count = 0
    if appearances:
        confirmed = person.sightings.filter(status=Sighting.Status.CONFIRMED).values("photo")
        count = _remove_with_copies(Photo.objects.filter(pk__in=confirmed))
    remove_person(person)
    also = f" and {counted(count, 'photo')} that they appear in" if count else ""
    record(actor, Action.DELETED, f"deleted a person{also}", person.gallery)


def delete_people(gallery: Gallery, *, actor: str) -> int:
    """Empty a gallery of its people. Its analysed photos stay."""
    people = list(gallery.people.all())
    for person in people:
        remove_person(person)
    record(actor, Action.DELETED, f"deleted all {counted(len(people), 'person', 'people')}", gallery)
    return len(people)


def delete_gallery(gallery: Gallery, *, actor: str) -> None:
    Job.objects.filter(photos__gallery=gallery, state__in=Job.UNFINISHED).delete()
    remove_photos(gallery.photos.all())
    with transaction.atomic():
        remove_photos(gallery.photos.all())
        Job.objects.filter(pk__in=list(filter(None, [gallery.rematch_job_id, gallery.group_job_id]))).delete()
        record(actor, Action.DELETED, f"deleted the gallery “{gallery.name}”")
        gallery.delete()


def sweep() -> None:
    """Delete analysed photos that are past their gallery's time, and files that a crash left behind."""
    now = timezone.now()
    for gallery in Gallery.objects.exclude(keep_days=None):
        assert gallery.keep_days
        limit = now - timedelta(days=gallery.keep_days)
        expired = gallery.photos.filter(batch__kind=Batch.Kind.ANALYSE, created__lt=limit)
        if count := remove_photos(expired.filter(Q(job=None) | ~Q(job__state__in=Job.UNFINISHED))):
            record("Facemend", Action.DELETED, f"deleted {counted(count, 'photo')} past the time to keep", gallery)
    Batch.objects.filter(photos=None, created__lt=now - ABANDONED_AFTER).delete()
    purge(list(Discarded.objects.filter(due__lte=now)[:5000]))
