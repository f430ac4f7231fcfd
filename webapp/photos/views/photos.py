from django.contrib import messages
from django.db.models import QuerySet
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from webapp.accounts.audit import Action, record
from webapp.errors import Refusal
from webapp.galleries.access import get_photo
from webapp.galleries.models import Role
from webapp.jobs import queue
from webapp.jobs.models import Job
from webapp.pages import Request, confirm, number, row_id
from webapp.photos import boxes, deletion, intake, reruns, viewing
from webapp.photos.models import Batch, Photo, Result, Run

RUNS_LISTED = 20
PATIENCE_SECONDS = 0.8
POLL_SECONDS = 2
LARGEST_STROKES_FILE = 5_000_000


def _results(run: Run) -> QuerySet[Result]:
    return run.results.select_related("sighting__person", "like").defer("probe")


def _run(photo: Photo, pk: int | None) -> Run:
    return get_object_or_404(photo.runs.filter(pk=pk) if pk else photo.runs.all()[:1])


def photo(request: Request, pk: int) -> HttpResponse:
    """The result page: one face of one run, by default the largest of the latest. It waits a little for it."""
    photo = get_photo(request, pk)
    polling = bool(request.htmx) and request.htmx.target != "main"  # an upload swaps the whole page in
    if photo.job and not photo.job.is_finished and (polling or photo.job.priority == Job.Priority.WAITING):
        photo.job = queue.wait(photo.job, POLL_SECONDS if polling else PATIENCE_SECONDS)
    busy = photo.state in Job.UNFINISHED
    if polling:
        return HttpResponse(status=204) if busy else HttpResponseClientRefresh()
    if photo.batch.kind == Batch.Kind.COMPARE or photo.is_archive:
        return redirect(photo.batch)
    if photo.batch.kind == Batch.Kind.ENROL:
        return redirect(photo.person or photo.batch)
    runs = list(photo.runs.all()[:RUNS_LISTED])
    neighbours = photo.batch.photos.filter(skipped="", is_archive=False).values_list("pk", flat=True)
    context = {
        "gallery": photo.gallery,
        "photo": photo,
        "busy": busy,
        "runs": runs,
        "previous": neighbours.filter(pk__lt=pk).last(),
        "next": neighbours.filter(pk__gt=pk).first(),
        "can_retry": photo.state in ("failed", "cancelled") and intake.retriable(Photo.objects.filter(pk=pk)).exists(),
    }
    if runs:
        context |= _describe_run(request, photo)
        context["can_correct"] = request.may_review and not busy and not (photo.gallery and photo.gallery.cropped)
    return render(request, "photos/photo.html", context)


def _describe_run(request: Request, photo: Photo) -> dict:
    wanted = row_id(request.GET, "face")
    its_run = photo.sightings.filter(pk=wanted).values_list("result__run", flat=True).first()
    run = _run(photo, number(request.GET, "run") or its_run)
    results = list(_results(run).defer("layers", "landmarks"))
    chosen = [result for result in results if result.sighting_id == wanted] or results
    faces = viewing.face_views(_results(run).filter(pk=chosen[0].pk)) if results else []
    context = {"run": run, "results": results, "face": faces[0] if faces else None}
    if faces and photo.gallery:
        sighting = faces[0].sighting
        context["rejected"] = photo.gallery.people.filter(pk__in=sighting.rejected)
        context["last_decision"] = sighting.decisions.last()
        context["enrolled"] = sighting.person_id and photo.copies.filter(person=sighting.person_id).exists()
    return context


def report(request: Request, pk: int) -> HttpResponse:
    photo = get_photo(request, pk)
    run = _run(photo, number(request.GET, "run"))
    record(request.user.username, Action.EXPORTED, "opened a report", photo.gallery, photo=photo)
    context = {"gallery": photo.gallery, "photo": photo, "run": run, "faces": viewing.face_views(_results(run))}
    return render(request, "photos/report.html", context)


@require_POST
def rerun(request: Request, pk: int) -> HttpResponse:
    """Run again with one correction: `turn` degrees, a `box`, painted `strokes`, or another mask `layer`."""
    photo, actor, posted = get_photo(request, pk, Role.REVIEWER), request.user.username, request.POST
    if "retry" in posted:
        intake.retry(Photo.objects.filter(pk=pk))
        return redirect(photo)
    run = _run(photo, number(posted, "run"))
    if "turn" in posted:
        reruns.run_afresh(photo, (run.rotation + (number(posted, "turn") or 0)) % 360, actor=actor)
    elif "box" in posted:
        try:
            box = [float(value) for value in posted["box"].split(",")]
        except ValueError:
            raise Refusal("Draw a box round the face first.") from None
        reruns.add_face(run, box, actor=actor)
    else:
        result = get_object_or_404(run.results, pk=row_id(posted, "result"))
        if strokes := request.FILES.get("strokes"):
            reruns.paint_mask(result, strokes.read(LARGEST_STROKES_FILE), actor=actor)
        else:
            reruns.choose_mask(result, posted.get("layer", ""), actor=actor)
        return redirect(result.sighting)
    return redirect(photo)


def pick(request: Request, pk: int) -> HttpResponse:
    """Choose which face of a group photo to enrol."""
    photo = get_photo(request, pk, Role.REVIEWER)
    if not photo.choices:
        raise Http404
    if request.method == "POST":
        index = number(request.POST, "face")
        reruns.pick_face(photo, -1 if index is None else index)
        undecided = photo.batch.photos.filter(job__state=Job.State.FAILED, job__result__code="several_faces").first()
        return redirect(reverse("photo-pick", args=[undecided.pk]) if undecided else photo.batch)
    width, height = photo.choices["size"]
    faces = [
        {"box": boxes.rectangle(box), "frame": boxes.rectangle(boxes.frame(box, width, height))}
        for box in photo.choices["boxes"]
    ]
    context = {"gallery": photo.gallery, "photo": photo, "faces": faces, "width": width, "height": height}
    return render(request, "photos/pick.html", context | {"label_size": max(width, height) // 30})


def delete(request: Request, pk: int) -> HttpResponse:
    photo = get_photo(request, pk, Role.REVIEWER)
    if photo.batch.kind == Batch.Kind.COMPARE:
        return redirect("batch-delete", photo.batch_id)
    if request.method == "POST":
        deletion.delete_photo(photo, actor=request.user.username)
        messages.success(request, "The photo is deleted.")
        if photo.person or photo.batch.photos.exists():
            return redirect(photo.person or photo.batch)
        return redirect("photos", photo.gallery_id) if photo.gallery_id else redirect("restore")
    held = "its face features" if photo.person else "its results, its decisions and any face enrolled from it"
    consequence = f"It is deleted for good, with {held}."
    return confirm(request, f"Delete {photo.name}?", consequence, "Delete photo", photo.get_absolute_url())
