from django.http.response import HttpResponseBase
from ninja import Status

from webapp.api import schemas
from webapp.api.models import ApiKey, Scope
from webapp.api.routes.routing import ANY, Request, Routes
from webapp.galleries import services
from webapp.photos import deletion
from webapp.transfer.views import export_response

router = Routes()
SETTINGS = ("name", "cropped", "keep_days", "keep_api_photos")


def _show(key: ApiKey) -> dict:
    gallery = key.gallery
    return {name: getattr(gallery, name) for name in ("id", *SETTINGS)} | {
        "people": gallery.people.count(),
        "enrolled_photos": gallery.enrolments.count(),
        "matching_again": bool(gallery.rematch_job and not gallery.rematch_job.is_finished),
        "scopes": key.scopes,
    }


@router.route("GET /gallery", ANY, {200: schemas.Gallery})
def get_gallery(request: Request) -> dict:
    """The key's gallery."""
    return _show(request.auth)


@router.route("PATCH /gallery", (Scope.MANAGE,), {200: schemas.Gallery})
def change_gallery(request: Request, body: schemas.GalleryChanges) -> dict:
    """Change the gallery's settings."""
    gallery = request.auth.gallery
    settings = {name: getattr(gallery, name) for name in SETTINGS} | body.model_dump(exclude_unset=True)
    services.update_gallery(gallery, **settings, actor=str(request.auth))
    return _show(request.auth)


@router.route("DELETE /gallery", (Scope.WIPE,), {204: None})
def delete_gallery(request: Request) -> Status:
    """Delete the gallery, with all that it holds and its keys."""
    deletion.delete_gallery(request.auth.gallery, actor=str(request.auth))
    return Status(204, None)


@router.route("POST /gallery/rematch", (Scope.MANAGE,), {202: schemas.Gallery})
def match_again(request: Request) -> Status:
    """Rank every analysed face again, against the people enrolled now.

    It is done when the gallery's `matching_again` is false.
    """
    services.request_rematch(request.auth.gallery, actor=str(request.auth))
    return Status(202, _show(request.auth))


@router.route("GET /gallery/export", (Scope.MANAGE,), "application/zip")
def export_gallery(request: Request) -> HttpResponseBase:
    """The people and their photos as a ZIP."""
    return export_response(request.auth.gallery, actor=str(request.auth))
