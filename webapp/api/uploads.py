"""Take a photo from a program. Sending it again gives the first row back, so a retry makes no duplicate."""

from collections.abc import Callable
from contextlib import suppress
from typing import IO

from django.db import transaction
from django.utils import timezone

from recovery.archives import is_archive
from recovery.images import PhotoError, check_photo
from webapp.accounts.audit import record
from webapp.api.models import ApiKey
from webapp.errors import Conflict, Refusal
from webapp.galleries.models import Gallery, Person
from webapp.galleries.services import valid_name
from webapp.jobs import queue
from webapp.jobs.models import Job
from webapp.photos import deletion, intake, reruns
from webapp.photos.models import Batch, Photo


def check(file: IO[bytes]) -> None:
    try:
        check_photo(file)
    except PhotoError as error:
        raise Refusal(str(error), "bad_photo") from None


def submit(
    key: ApiKey,
    kind: Batch.Kind,
    file: IO[bytes],
    name: str,
    *,
    person: str = "",
    batch: Batch | None = None,
    bulk: bool = False,
) -> tuple[Photo, bool]:
    """The photo's row, and whether it is new. A photo for a `batch` is bulk work, and may be a ZIP of photos."""
    if is_archive(file):
        if batch is None:
            raise Refusal("A ZIP goes into a batch. Create one, and send its batch_id along.", "bad_photo")
        same = f"zip:{intake.digest(file)}:{person}"
        new = not batch.photos.filter(key=same[:200]).exists()
        return intake.add_file(batch, file, name, person=person and valid_name(person), key=same, bulk=True), new
    check(file)
    if kind == Batch.Kind.ENROL:
        if not person.strip():
            raise Refusal("Say who this is, in the form field “person”.")
        person = valid_name(person)
    if earlier := intake.same_files(key.gallery_id, kind, intake.digest(file), person):
        return min(earlier, key=lambda photo: (photo.state == Job.State.FAILED, photo.pk)), False
    photo = _add(
        key, kind, batch, lambda target: intake.add_file(target, file, name, person=person, bulk=bulk or bool(batch))
    )
    if photo.skipped and (first := photo.source):  # the same file, sent twice at once
        deletion.remove_photos(Photo.objects.filter(pk=photo.pk))
        return first, False
    if batch is None:
        words = "enrolled a photo" if kind == Batch.Kind.ENROL else "analysed a photo"
        record(str(key), intake.ACTS[kind][0], words, key.gallery, photo=photo)
    return photo, True


def _add(key: ApiKey, kind: Batch.Kind, batch: Batch | None, add: Callable[[Batch], Photo]) -> Photo:
    if batch:
        return add(batch)
    try:
        return add(_todays_batch(key, kind))
    except Conflict:  # deleting a person takes along a batch that it leaves empty
        return add(_todays_batch(key, kind))


def _todays_batch(key: ApiKey, kind: Batch.Kind) -> Batch:
    """One batch a day, so that a camera's photos do not bury the gallery's list of batches."""
    field, today = f"{kind}_batch", timezone.localdate()
    row = ApiKey.objects.filter(pk=key.pk)
    current = Batch.objects.select_related("gallery").filter(pk__in=row.values(field), created__date=today)
    if batch := current.first():
        return batch
    with transaction.atomic():
        row.select_for_update().first()
        if not (batch := current.first()):
            batch = intake.start_batch(kind, key.gallery, actor=str(key), name=f"{key.name or key}, {today}")
            row.update(**{field: batch})
        return batch


def bring_up_to_date(photo: Photo, *, actor: str) -> None:
    """For a photo that was sent again: retry what failed by chance, and rank it again if the gallery has changed."""
    if intake.retry(Photo.objects.filter(pk=photo.pk)) or photo.state != Job.State.DONE or not photo.gallery_id:
        return
    run, revised = photo.runs.first(), Gallery.objects.values_list("revised", flat=True).get(pk=photo.gallery_id)
    if run and revised and revised > ((photo.job and photo.job.started) or run.created):
        with suppress(Conflict):  # another request has just done so
            reruns.run_again(run, actor=actor)


def settled(photo: Photo, seconds: float) -> Photo:
    """The photo's row once the workers are done with it, or as it stands after so many seconds."""
    rows = Photo.objects.select_related("job", "batch", "person", "enrolment").filter(pk=photo.pk)
    if seconds and (job := Job.objects.filter(photos=photo.pk, state__in=Job.UNFINISHED).first()):
        queue.wait(job, seconds)
    if fresh := rows.first():
        return fresh
    raise Conflict("The photo was deleted while it was being worked on.")


@transaction.atomic
def withdraw(photo: Photo, *, with_person: bool) -> None:
    """Leave no trace of an enrolment that failed, nor, `with_person`, of a person who has nothing else."""
    person = Person.objects.select_for_update().filter(pk=photo.person_id).first() if photo.person_id else None
    deletion.remove_photos(Photo.objects.filter(pk=photo.pk))
    if with_person and person and not person.photos.exists():
        deletion.remove_person(person)
