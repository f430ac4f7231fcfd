from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from ninja import Query, Status
from pydantic import Field

from webapp.api import present, schemas
from webapp.api.models import Scope
from webapp.api.routes.photos import ANSWERS, READERS, USUAL_WAIT, answer
from webapp.api.routes.routing import PathId, Request, Routes
from webapp.photos import pictures
from webapp.photos.models import Result, Sighting
from webapp.review import services
from webapp.review.models import Decision

router = Routes()


class Filters(schemas.Paging):
    batch_id: schemas.Id | None = None
    person_id: schemas.Id | None = Field(default=None, description="Faces matched or confirmed as this person.")
    status: schemas.Status | None = None


class DecisionFilters(schemas.Paging):
    face_id: schemas.Id | None = None


def _get(request: Request, pk: int) -> Sighting:
    return get_object_or_404(present.faces(request.auth.gallery.sightings.all()), pk=pk)


def _result(request: Request, pk: int) -> Result:
    current = request.auth.gallery.sightings.filter(pk=pk).values("result")
    return get_object_or_404(Result.objects.select_related("run").defer("probe"), pk__in=current)


@router.route("GET /faces", READERS, {200: schemas.Page[schemas.Face]})
def list_faces(request: Request, filters: Query[Filters]) -> dict:
    """List the analysed faces with their results, oldest first."""
    wanted = {"batch": filters.batch_id, "person": filters.person_id, "status": filters.status}
    faces = request.auth.gallery.sightings.filter(**{name: value for name, value in wanted.items() if value})
    if filters.person_id:
        faces = faces.filter(status__in=present.NAMED)
    return present.page(request, present.faces(faces), filters, present.face)


@router.route("GET /faces/{face_id}", READERS, {200: schemas.Face})
def get_face(request: Request, face_id: PathId) -> dict:
    """One face with its result."""
    return present.face(_get(request, face_id))


@router.route("GET /faces/{face_id}/before.jpg", READERS, "image/jpeg")
def get_face_before(request: Request, face_id: PathId) -> HttpResponse:
    """The face as it is in the photo."""
    return HttpResponse(pictures.before(_result(request, face_id)), content_type="image/jpeg")


@router.route("GET /faces/{face_id}/after.jpg", READERS, "image/jpeg")
def get_face_after(request: Request, face_id: PathId) -> HttpResponse:
    """The face with its hidden part restored."""
    return HttpResponse(pictures.after(_result(request, face_id)), content_type="image/jpeg")


@router.route("GET /faces/{face_id}/mask.png", READERS, "image/png")
def get_face_mask(request: Request, face_id: PathId) -> HttpResponse:
    """White where the face is hidden, and transparent elsewhere."""
    if not (content := pictures.layer(_result(request, face_id), "mask")):
        raise Http404
    return HttpResponse(content, content_type="image/png")


@router.route("POST /faces/{face_id}/decisions", (Scope.MANAGE,), {201: schemas.Decision})
def decide(request: Request, face_id: PathId, body: schemas.NewDecision) -> Status:
    """Confirm who a face is, reject a person for it, or mark it a stranger."""
    face, kind = _get(request, face_id), Decision.Kind(body.kind)
    person = get_object_or_404(request.auth.gallery.people, pk=body.person_id) if body.person_id else None
    decision = services.decide(face, kind, person, revision=body.revision, actor=str(request.auth))
    return Status(201, present.decision(decision))


@router.route("POST /faces/{face_id}/enroll", (Scope.MANAGE,), ANSWERS)
def enroll_face(request: Request, face_id: PathId) -> Status:
    """Add a confirmed face to its person's enrolled photos."""
    return answer(services.enrol_face(_get(request, face_id), actor=str(request.auth)), USUAL_WAIT)


@router.route("GET /decisions", (Scope.MANAGE,), {200: schemas.Page[schemas.Decision]})
def list_decisions(request: Request, filters: Query[DecisionFilters]) -> dict:
    """List the decisions of reviewers and programs, oldest first."""
    decisions = Decision.objects.filter(sighting__gallery=request.auth.gallery).select_related("person")
    if filters.face_id:
        decisions = decisions.filter(sighting=filters.face_id)
    return present.page(request, decisions, filters, present.decision)


@router.route("DELETE /decisions/{decision_id}", (Scope.MANAGE,), {204: None})
def undo_decision(request: Request, decision_id: PathId) -> Status:
    """Take back a decision that this key made, if it is the face's latest."""
    decision = get_object_or_404(Decision, pk=decision_id, sighting__gallery=request.auth.gallery)
    services.undo([decision], actor=str(request.auth))
    return Status(204, None)
