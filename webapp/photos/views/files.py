"""Every picture leaves through one of these views, each of which checks who is asking."""

from collections.abc import Callable
from pathlib import PurePosixPath

from django.http import Http404, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404

from webapp.accounts.audit import Action, record
from webapp.galleries.access import get_enrolment, get_photo, require_batch
from webapp.pages import Request, download
from webapp.photos import pictures
from webapp.photos.models import Result, Run

BROWSER_CACHE_SECONDS = 300
VIEWS = {"before": pictures.before, "after": pictures.after, "thumbnail": pictures.thumbnail}


def _made(make: Callable[[], bytes | None]) -> bytes:
    try:
        content = make()
    except FileNotFoundError:
        content = None
    if content is None:
        raise Http404
    return content


def _picture(make: Callable[[], bytes | None], content_type: str = "image/jpeg", *, keep: bool = True) -> HttpResponse:
    """`keep` lets the browser, and only the browser, reuse a picture that never changes."""
    control = f"private, max-age={BROWSER_CACHE_SECONDS}" if keep else "private, no-store"
    return HttpResponse(_made(make), content_type=content_type, headers={"Cache-Control": control})


def _get_result(request: Request, pk: int, *unneeded: str) -> Result:
    results = Result.objects.select_related("run__photo__batch").defer("probe", "landmarks", *unneeded)
    result = get_object_or_404(results, pk=pk)
    require_batch(request, result.run.photo.batch)
    return result


def _get_run(request: Request, pk: int) -> Run:
    run = get_object_or_404(Run.objects.select_related("photo__batch"), pk=pk)
    require_batch(request, run.photo.batch)
    return run


def face(request: Request, pk: int, view: str) -> HttpResponse:
    result = _get_result(request, pk, "layers")
    return _picture(lambda: VIEWS[view](result), keep=view != "after")


def layer(request: Request, pk: int, name: str) -> HttpResponse:
    result = _get_result(request, pk)
    return _picture(lambda: pictures.layer(result, name), "image/png", keep=False)


def preview(request: Request, pk: int) -> HttpResponse:
    run = _get_run(request, pk)
    return _picture(lambda: pictures.read(pictures.preview_name(run.folder)))


def group_photo(request: Request, pk: int) -> HttpResponse:
    photo = get_photo(request, pk)
    return _picture(lambda: pictures.read(pictures.preview_name(photo.folder)))


def enrolled_face(request: Request, pk: int) -> HttpResponse:
    enrolment = get_enrolment(request, pk)
    return _picture(lambda: pictures.read(pictures.enrolled_face_name(enrolment.photo)))


def _download(request: Request, pk: int, make: Callable[[Run], bytes], what: str, suffix: str) -> HttpResponseBase:
    run = _get_run(request, pk)
    content = _made(lambda: make(run))
    record(request.user.username, Action.EXPORTED, f"downloaded a {what}", run.photo.gallery, photo=run.photo)
    return download(content, "image/png", PurePosixPath(run.photo.name).stem, suffix)


def restored(request: Request, pk: int) -> HttpResponseBase:
    return _download(request, pk, pictures.restored_photo, "restoration", ".restored.png")


def mask(request: Request, pk: int) -> HttpResponseBase:
    return _download(request, pk, pictures.photo_mask, "mask", ".mask.png")
