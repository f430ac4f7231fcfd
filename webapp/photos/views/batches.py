import io
from pathlib import PurePosixPath

from django.contrib import messages
from django.db.models import QuerySet
from django.http import Http404, HttpResponse, JsonResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from recovery.face import MOST_HIDDEN
from recovery.images import MAX_BYTES, is_junk
from webapp.accounts.audit import Action, counted, record
from webapp.errors import Refusal
from webapp.galleries.access import get_batch, get_gallery
from webapp.galleries.models import Gallery, Role
from webapp.galleries.services import valid_name
from webapp.pages import Request, back, confirm, download, number, paged, row_id, whole
from webapp.photos import deletion, exports, intake, listing, viewing
from webapp.photos.models import Batch, Photo, Result, Sighting

FEW_FILES = 4
SLOTS = ("first", "second")
ROWS_PREVIEWED = 5
UNSENT = {
    "large": f"This file is larger than the limit of {MAX_BYTES // 10**6} MB.",
    "unreadable": "The browser could not read this file.",
}


@require_POST
def start(request: Request) -> HttpResponse:
    """Open a batch for the uploader, in the `gallery` given or privately."""
    gallery = None
    if request.POST.get("gallery"):
        gallery = get_gallery(request, row_id(request.POST, "gallery"), Role.REVIEWER)
    if request.POST.get("person"):
        valid_name(request.POST["person"])
    kind = Batch.Kind.ENROL if request.POST.get("kind") == Batch.Kind.ENROL else Batch.Kind.ANALYSE
    user = request.user
    batch = intake.start_batch(kind, gallery, owner=user, actor=user.username, name=request.POST.get("name", ""))
    return JsonResponse({"page": batch.get_absolute_url(), "upload": reverse("batch-upload", args=[batch.pk])})


@require_POST
def upload(request: Request, pk: int) -> HttpResponse:
    """Take a few of a batch's files: part `file-N`, with `name-N`, `key-N`, and `person-N` or `unsent-N`."""
    batch = get_batch(request, pk, Role.REVIEWER)
    if batch.kind == Batch.Kind.COMPARE:
        raise Http404
    total, photo = number(request.POST, "total") or 1, None
    for index in range(min(number(request.POST, "count") or 0, 100)):
        name, key, person, unsent = (
            request.POST.get(f"{part}-{index}", "") for part in ("name", "key", "person", "unsent")
        )
        if not is_junk(PurePosixPath(name)):
            file = request.FILES.get(f"file-{index}") or io.BytesIO()
            bulk, problem = total > FEW_FILES, UNSENT.get(unsent, "")
            photo = intake.add_file(batch, file, name, person=person, key=key, bulk=bulk, problem=problem)
    alone = photo and total == 1 and batch.kind == Batch.Kind.ANALYSE and not photo.is_archive
    return JsonResponse({"photo": photo.get_absolute_url() if photo and alone and not photo.skipped else None})


def batch(request: Request, pk: int) -> HttpResponse:
    batch = get_batch(request, pk)
    if batch.kind == Batch.Kind.COMPARE:
        return redirect(batch)
    progress = listing.progress(batch)
    # While the page's own upload runs, it says how many files are coming.
    coming = whole(request.headers.get("Uploading", ""))
    signature = f"{progress.signature}{'u' * bool(coming)}"
    if request.htmx and request.GET.get("seen") == signature:
        return HttpResponse(status=204)
    rows, states = listing.files(batch.photos.all()), listing.FILE_STATES
    shown = request.GET.get("files") if request.GET.get("files") in states else ""
    context = {
        "gallery": batch.gallery,
        "batch": batch,
        "progress": progress,
        "signature": signature,
        "live": progress.waiting or coming,
        "coming": coming,
        "expected": max(progress.total, coming or 0),
        "shown": shown,
        "can_retry": (progress.failed or progress.cancelled) and intake.retriable(batch.photos.all()).exists(),
        **listing.filter_choices(),
    }
    if batch.kind == Batch.Kind.ENROL:
        context["warning_count"] = batch.photos.filter(states["warnings"]).count()
    if shown:
        context["page"] = paged(request, rows.filter(states[shown]))
    else:
        problems = rows.filter(states["problems"]).order_by(listing.PICKS_FIRST, "id")
        context["problems"] = problems[:ROWS_PREVIEWED] if progress.problems else []
        context["waiting"] = rows.filter(states["waiting"])[:FEW_FILES] if progress.waiting else []
        if batch.kind == Batch.Kind.ENROL:
            context["page"] = paged(
                request, rows.filter(enrolment__isnull=False).order_by("-enrolment__flagged", "person_id", "id")
            )
        else:
            faces = listing.filtered(batch.sightings.all(), batch.gallery, request.GET)
            context["page"] = paged(request, listing.tiles(faces))
    return render(request, "photos/batch.html", context)


@require_POST
def cancel(request: Request, pk: int) -> HttpResponse:
    count = intake.cancel(get_batch(request, pk, Role.REVIEWER).photos.all())
    messages.success(request, f"Cancelled {counted(count, 'file')}.")
    return back(request)


@require_POST
def retry(request: Request, pk: int) -> HttpResponse:
    intake.retry(get_batch(request, pk, Role.REVIEWER).photos.all())
    return back(request)


def delete(request: Request, pk: int) -> HttpResponse:
    batch = get_batch(request, pk, Role.OWNER)
    if request.method == "POST":
        deletion.delete_batch(batch, actor=request.user.username)
        messages.success(request, "The photos are deleted.")
        if batch.gallery_id:
            return redirect("enrol" if batch.kind == Batch.Kind.ENROL else "photos", batch.gallery_id)
        return redirect("compare" if batch.kind == Batch.Kind.COMPARE else "restore")
    consequence = "They are deleted for good, with their results, their decisions and any face enrolled from them."
    question = f"Delete {counted(batch.photos.count(), 'photo')}?"
    return confirm(request, question, consequence, "Delete photos", batch.get_absolute_url())


def photos(request: Request, pk: int) -> HttpResponse:
    gallery = get_gallery(request, pk)
    page = paged(request, listing.summarised(gallery.batches.filter(kind=Batch.Kind.ANALYSE)), 20)
    context = {"gallery": gallery, "page": page, "has_people": gallery.enrolments.exists()}
    return render(request, "photos/photos.html", context)


def faces(request: Request, pk: int) -> HttpResponse:
    gallery = get_gallery(request, pk)
    page = paged(
        request, listing.tiles(listing.filtered(gallery.sightings.all(), gallery, request.GET)).order_by("-id")
    )
    return render(request, "photos/faces.html", {"gallery": gallery, "page": page, **listing.filter_choices()})


def _private(request: Request, kind: Batch.Kind) -> dict:
    return {"page": paged(request, listing.summarised(request.user.batches.filter(gallery=None, kind=kind)), 20)}


def restore(request: Request) -> HttpResponse:
    return render(request, "photos/restore.html", _private(request, Batch.Kind.ANALYSE))


def compare(request: Request) -> HttpResponse:
    if request.method == "POST":
        files = [(file, file.name or "") for name in SLOTS if (file := request.FILES.get(name))]
        return redirect(intake.start_comparison(files, owner=request.user))
    return render(request, "photos/compare.html", {"slots": SLOTS, **_private(request, Batch.Kind.COMPARE)})


def comparison(request: Request, pk: int) -> HttpResponse:
    batch = get_batch(request, pk)
    first = get_object_or_404(batch.photos.filter(batch__kind=Batch.Kind.COMPARE).select_related("job")[:1])
    if not first.job:
        raise Refusal("This comparison was not completed. Send the two photos again.")
    results = Result.objects.filter(run__photo__batch=batch).select_related("sighting", "run__photo").defer("probe")
    faces = viewing.face_views(results.order_by("run__photo"))
    too_hidden = any(face.result.occluded > MOST_HIDDEN for face in faces)
    context = {"batch": batch, "job": first.job, "faces": faces, "too_hidden": too_hidden}
    return render(request, "photos/comparison.html", context)


def _export(
    request: Request, gallery: Gallery | None, sightings: QuerySet[Sighting], photos: QuerySet[Photo], name: str
) -> HttpResponseBase:
    """With no filter on, the photos that gave no face are listed too."""
    narrowed = any(request.GET.get(parameter) for parameter in ("status", "hidden", "person", "q"))
    unanswered = photos.none() if narrowed else photos.filter(sightings=None, is_archive=False)
    rows = exports.records(listing.filtered(sightings, gallery, request.GET), unanswered)
    if request.GET.get("format") == "json":
        return download(exports.as_json(rows), "application/json", name, ".json")
    return download(exports.as_csv(rows), exports.CSV, name, ".csv")


def export_batch(request: Request, pk: int) -> HttpResponseBase:
    batch = get_batch(request, pk)
    record(request.user.username, Action.EXPORTED, "exported results", batch.gallery, batch=batch)
    return _export(request, batch.gallery, batch.sightings.all(), batch.photos.all(), str(batch))


def export_gallery(request: Request, pk: int) -> HttpResponseBase:
    gallery = get_gallery(request, pk)
    record(request.user.username, Action.EXPORTED, "exported results", gallery)
    analysed = gallery.photos.filter(batch__kind=Batch.Kind.ANALYSE)
    return _export(request, gallery, gallery.sightings.all(), analysed, gallery.name)
