from django.shortcuts import get_object_or_404
from ninja import Query, Status
from pydantic import Field

from webapp.api import present, schemas
from webapp.api.models import Scope
from webapp.api.routes.routing import PathId, Request, Routes
from webapp.galleries import services
from webapp.galleries.models import Person
from webapp.photos import deletion

router = Routes()
READERS = (Scope.ENROLL, Scope.MANAGE)


class Search(schemas.Paging):
    q: schemas.Line = Field(default="", description="Words of the name, in any case, or the external id.")


def _get(request: Request, pk: int) -> Person:
    return get_object_or_404(present.people(request.auth.gallery.people.all()), pk=pk)


@router.route("GET /people", READERS, {200: schemas.Page[schemas.Person]})
def list_people(request: Request, search: Query[Search]) -> dict:
    """List or search the people, by name."""
    found = services.search_people(request.auth.gallery, search.q)
    return present.page(request, present.people(found), search, present.person)


@router.route("POST /people", READERS, {201: schemas.Person})
def create_person(request: Request, body: schemas.NewPerson) -> Status:
    """Add a person.

    Enrolling a photo under a new name does so too. A name or an external id that is taken gives 409.
    """
    person = services.create_person(request.auth.gallery, **body.model_dump(), actor=str(request.auth))
    return Status(201, present.person(_get(request, person.pk)))


@router.route("DELETE /people", (Scope.WIPE,), {200: schemas.Deleted})
def delete_everyone(request: Request) -> dict:
    """Delete all people, with their enrolled photos."""
    return {"deleted": deletion.delete_people(request.auth.gallery, actor=str(request.auth))}


@router.route("GET /people/{person_id}", READERS, {200: schemas.Person})
def get_person(request: Request, person_id: PathId) -> schemas.Person:
    """One person."""
    return present.person(_get(request, person_id))


@router.route("PATCH /people/{person_id}", (Scope.MANAGE,), {200: schemas.Person})
def change_person(request: Request, person_id: PathId, body: schemas.PersonChanges) -> schemas.Person:
    """Rename a person, or change their details."""
    person = _get(request, person_id)
    services.update_person(person, **body.model_dump(exclude_unset=True), actor=str(request.auth))
    return present.person(person)


@router.route("DELETE /people/{person_id}", (Scope.MANAGE,), {204: None})
def delete_person(request: Request, person_id: PathId, appearances: bool = False) -> Status:
    """Delete a person, with their enrolled photos.

    With `appearances`, the analysed photos in which they are confirmed go too.
    """
    deletion.delete_person(_get(request, person_id), actor=str(request.auth), appearances=appearances)
    return Status(204, None)


@router.route("POST /people/{person_id}/merge", (Scope.MANAGE,), {200: schemas.Person})
def merge_person(request: Request, person_id: PathId, body: schemas.PersonChoice) -> schemas.Person:
    """Merge this person into the one in the body, who remains."""
    source, target = _get(request, person_id), _get(request, body.person_id)
    services.merge_people(source, target, actor=str(request.auth))
    if target.sightings.exists():
        services.request_rematch(request.auth.gallery, actor=str(request.auth))
    return present.person(_get(request, target.pk))
