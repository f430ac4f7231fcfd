from collections.abc import Callable

from django.db.models import Q
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from ninja import File, Form, Query, Status, UploadedFile
from pydantic import BaseModel, Field

from webapp.accounts.audit import Action, record
from webapp.api import bodies, present, schemas, uploads
from webapp.api.models import Scope
from webapp.api.routes.routing import PHOTOS, PathId, Request, Routes, readable_kinds, require_reader
from webapp.errors import Refusal
from webapp.galleries.services import move_photo
from webapp.jobs.models import Job
from webapp.photos import deletion, pictures, reruns
from webapp.photos.models import Batch, Photo, Run

router = Routes()
ANSWERS = {200: schemas.Photo, 202: schemas.Photo}
READERS = (Scope.RECOGNISE, Scope.MANAGE)
USUAL_WAIT = 30


class Sending(BaseModel):
    batch_id: schemas.Id | None = Field(default=None, description="A batch of the same kind. A ZIP needs one.")
    wait: schemas.Wait | None = Field(
        default=None, description=f"The most seconds to wait for the workers: {USUAL_WAIT}, or with a batch 0."
    )


class Enrollee(BaseModel):
    person: schemas.Line = Field(
        default="", description="The person's name. A ZIP with a folder per person needs none."
    )


class Polling(BaseModel):
    wait: schemas.Wait = 0


class Filters(schemas.Paging):
    batch_id: schemas.Id | None = None
    person_id: schemas.Id | None = Field(default=None, description="Photos enrolled for this person.")
    kind: schemas.Kind | None = None
    state: schemas.State | None = None


def _get(request: Request, pk: int) -> Photo:
    photo = get_object_or_404(request.auth.gallery.photos.select_related("batch"), pk=pk)
    require_reader(request.auth, photo.batch)
    return photo


def answer(photo: Photo, wait: float) -> Status:
    photo = uploads.settled(photo, wait)
    return Status(202 if photo.state in Job.UNFINISHED else 200, present.photo(photo))


def _take(request: Request, kind: Batch.Kind, file: UploadedFile, sending: Sending, person: str = "") -> Status:
    key, batch = request.auth, None
    if sum(len(files) for _, files in request.FILES.lists()) > 1:
        raise Refusal("Send one file in a request. Many can go in a ZIP, with a batch_id.")
    if misplaced := [name for name in Sending.model_fields if name in request.POST]:
        raise Refusal(f"{misplaced[0]} goes in the query string, not in the form.")
    if sending.batch_id:
        batch = get_object_or_404(key.gallery.batches, pk=sending.batch_id)
        if batch.kind != kind:
            raise Refusal(f"That batch is for photos to {present.KINDS[batch.kind]}.")
    photo, new = uploads.submit(key, kind, file, file.name or "", person=person, batch=batch)
    if not new:
        uploads.bring_up_to_date(photo, actor=str(key))
    return answer(photo, sending.wait if sending.wait is not None else 0 if batch else USUAL_WAIT)


@router.route("POST /analyse", (Scope.RECOGNISE,), ANSWERS, largest=bodies.ARCHIVE)
def analyse_photo(request: Request, file: File[UploadedFile], sending: Query[Sending]) -> Status:
    """Find, identify and restore the faces of a photo.

    200 means that the workers have finished, and `state` says how. 202 means that the photo still waits: poll it.
    A file that the gallery already holds gives that photo, ranked again if the gallery has changed.
    """
    return _take(request, Batch.Kind.ANALYSE, file, sending)


@router.route("POST /enroll", (Scope.ENROLL,), ANSWERS, largest=bodies.ARCHIVE)
def enroll_photo(
    request: Request, file: File[UploadedFile], sending: Query[Sending], enrollee: Form[Enrollee]
) -> Status:
    """Enroll a photo for the person with this name, who is added if new.

    200 means that the workers have finished, and `state` says how. 202 means that the photo still waits: poll it.
    A file that this person already has gives that photo.
    """
    return _take(request, Batch.Kind.ENROL, file, sending, enrollee.person)


@router.route("GET /photos", PHOTOS, {200: schemas.Page[schemas.PhotoSummary]})
def list_photos(request: Request, filters: Query[Filters]) -> dict:
    """List the photos, oldest first."""
    kinds = [kind for kind in readable_kinds(request.auth) if filters.kind in (None, present.KINDS[kind])]
    wanted = {"batch": filters.batch_id, "person": filters.person_id}
    photos = request.auth.gallery.photos.filter(batch__kind__in=kinds, **{k: v for k, v in wanted.items() if v})
    if filters.state:
        photos = photos.filter(~Q(skipped="") if filters.state == "skipped" else Q(job__state=filters.state))
    return present.page(request, present.photos(photos), filters, present.photo_summary)


@router.route("GET /photos/{photo_id}", PHOTOS, ANSWERS)
def get_photo(request: Request, photo_id: PathId, polling: Query[Polling]) -> Status:
    """A photo with its faces.

    The status is 202 for as long as it waits for the workers.
    """
    return answer(_get(request, photo_id), polling.wait)


@router.route("DELETE /photos/{photo_id}", (Scope.MANAGE,), {204: None})
def delete_photo(request: Request, photo_id: PathId) -> Status:
    """Delete a photo with all that was made from it."""
    deletion.delete_photo(_get(request, photo_id), actor=str(request.auth))
    return Status(204, None)


@router.route("POST /photos/{photo_id}/pick", (Scope.ENROLL,), ANSWERS)
def pick_face(request: Request, photo_id: PathId, body: schemas.Pick) -> Status:
    """Say which face of a group photo to enroll."""
    photo = _get(request, photo_id)
    reruns.pick_face(photo, body.choice)
    return answer(photo, USUAL_WAIT)


@router.route("POST /photos/{photo_id}/move", (Scope.MANAGE,), ANSWERS)
def move_to_person(request: Request, photo_id: PathId, body: schemas.PersonChoice) -> Status:
    """Give an enrolled photo to another person."""
    photo = _get(request, photo_id)
    move_photo(photo, get_object_or_404(request.auth.gallery.people, pk=body.person_id), actor=str(request.auth))
    return answer(photo, 0)


def _picture(request: Request, pk: int, make: Callable[[Run], bytes], what: str) -> HttpResponse:
    photo = _get(request, pk)
    if not (run := photo.runs.first()):
        raise Http404
    content = make(run)
    record(str(request.auth), Action.EXPORTED, f"downloaded the {what} of", photo.gallery, photo=photo)
    return HttpResponse(content, content_type="image/png")


@router.route("GET /photos/{photo_id}/restored.png", READERS, "image/png")
def get_restored_photo(request: Request, photo_id: PathId) -> HttpResponse:
    """The whole photo with its faces restored.

    It is an estimate, and its metadata says so.
    """
    return _picture(request, photo_id, pictures.restored_photo, "restoration")


@router.route("GET /photos/{photo_id}/mask.png", READERS, "image/png")
def get_photo_mask(request: Request, photo_id: PathId) -> HttpResponse:
    """A picture of the photo's size, white where a face is hidden."""
    return _picture(request, photo_id, pictures.photo_mask, "mask")
