from django.shortcuts import get_object_or_404
from ninja import Query, Status

from webapp.api import keys, present, schemas
from webapp.api.models import Scope
from webapp.api.routes.routing import PHOTOS, SENDERS, PathId, Request, Routes, readable_kinds, require_reader
from webapp.photos import deletion, intake
from webapp.photos.models import Batch

router = Routes()


def _get(request: Request, pk: int) -> Batch:
    batch = get_object_or_404(request.auth.gallery.batches, pk=pk)
    require_reader(request.auth, batch)
    return batch


@router.route("GET /batches", PHOTOS, {200: schemas.Page[schemas.BatchSummary]})
def list_batches(request: Request, paging: Query[schemas.Paging]) -> dict:
    """List the batches, newest first."""
    batches = request.auth.gallery.batches.filter(kind__in=readable_kinds(request.auth))
    return present.page(request, batches, paging, present.batch_summary)


@router.route("POST /batches", (Scope.RECOGNISE, Scope.ENROLL), {201: schemas.Batch})
def create_batch(request: Request, body: schemas.NewBatch) -> Status:
    """Start a batch.

    Send its id with each photo or ZIP. Its photos give way to those that somebody waits for.
    """
    key, kind = request.auth, present.BATCH_KINDS[body.kind]
    keys.require(key, SENDERS[kind])
    return Status(201, present.batch(intake.start_batch(kind, key.gallery, actor=str(key), name=body.name)))


@router.route("GET /batches/{batch_id}", PHOTOS, {200: schemas.Batch})
def get_batch(request: Request, batch_id: PathId) -> dict:
    """A batch's progress."""
    return present.batch(_get(request, batch_id))


@router.route("DELETE /batches/{batch_id}", (Scope.MANAGE,), {204: None})
def delete_batch(request: Request, batch_id: PathId) -> Status:
    """Delete a batch with its photos."""
    deletion.delete_batch(_get(request, batch_id), actor=str(request.auth))
    return Status(204, None)


@router.route("POST /batches/{batch_id}/cancel", (Scope.MANAGE,), {200: schemas.Batch})
def cancel_batch(request: Request, batch_id: PathId) -> dict:
    """Cancel the photos that still wait."""
    batch = _get(request, batch_id)
    intake.cancel(batch.photos.all())
    return present.batch(batch)


@router.route("POST /batches/{batch_id}/retry", (Scope.MANAGE,), {200: schemas.Batch})
def retry_batch(request: Request, batch_id: PathId) -> dict:
    """Queue the cancelled and the failed photos again."""
    batch = _get(request, batch_id)
    intake.retry(batch.photos.all())
    return present.batch(batch)
