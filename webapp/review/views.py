from collections.abc import Sequence

from django.contrib import messages
from django.db.models import Count, F, Window
from django.db.models.functions import RowNumber
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from webapp.accounts.audit import counted
from webapp.errors import Conflict, Refusal
from webapp.galleries.access import get_gallery, get_person, get_sighting
from webapp.galleries.models import Gallery, Role
from webapp.jobs.models import Job
from webapp.pages import Request, back, number, paged, paged_values, row_id, whole
from webapp.photos import listing, reruns, viewing
from webapp.photos.models import Result, Sighting
from webapp.review import groups, services
from webapp.review.models import Decision

Status = Sighting.Status
QUEUES = {"": "All", Status.REVIEW: "Needs review", Status.MATCH: "Matches", Status.UNKNOWN: "Unknown"}
UNDO_STEPS = 50
GROUP_SHOWN = 48


def _remember(request: Request, gallery: Gallery, decisions: Sequence[Decision]) -> None:
    """Each reviewer's session holds the steps that they can take back, gallery by gallery."""
    steps = request.session.get(f"undo-{gallery.pk}", [])
    request.session[f"undo-{gallery.pk}"] = [*steps, [decision.pk for decision in decisions]][-UNDO_STEPS:]


def _to_queue(request: Request, gallery: Gallery, face: int | None = None) -> HttpResponse:
    """After a decision in the queue, go on with it. After one made elsewhere, go back there."""
    if "queue" not in request.POST:
        return back(request)
    query = {"status": request.POST.get("queue", ""), "skip": request.POST.get("skip", ""), "face": str(face or "")}
    return redirect(reverse("review", args=[gallery.pk], query=query))


def queue(request: Request, pk: int) -> HttpResponse:
    gallery = get_gallery(request, pk, Role.REVIEWER)
    status = request.GET.get("status", "") if request.GET.get("status") in QUEUES else ""
    skip = number(request.GET, "skip") or 0
    faces = services.waiting(gallery).filter(status=status) if status else services.waiting(gallery)
    wanted = services.waiting(gallery).filter(pk=row_id(request.GET, "face"))
    actor = request.user.username
    chosen = services.take_next(wanted, actor=actor) or services.take_next(faces, actor=actor, skip=skip)
    results = Result.objects.filter(sighting=chosen, sighting__result=F("pk")).defer("probe")
    shown = viewing.face_views(results.select_related("sighting__person", "sighting__photo", "run")) if chosen else []
    undecided = gallery.sightings.filter(status__in=QUEUES).order_by()
    counts = dict(undecided.values_list("status").annotate(count=Count("*")))
    counts[""] = sum(counts.values())
    context = {
        "gallery": gallery,
        "face": shown[0] if shown else None,
        "queues": [(name, label, counts.get(name, 0)) for name, label in QUEUES.items()],
        "status": status,
        "skip": skip,
        "has_matches": Status.MATCH in counts or Status.REVIEW in counts,
        "left": counts.get(status, 0),
        "can_undo": bool(request.session.get(f"undo-{pk}")),
    }
    return render(request, "review/queue.html", context)


@require_POST
def decide(request: Request, pk: int) -> HttpResponse:
    """The button pressed names the decision: `person`, `reject`, `stranger`, or a `name` to enrol as."""
    sighting = get_sighting(request, pk, Role.REVIEWER)
    gallery, posted, actor = sighting.gallery, request.POST, request.user.username
    revision = number(posted, "revision")
    if not gallery or revision is None:
        raise Refusal("This face cannot be decided about.")
    try:
        if "name" in posted:
            decisions = services.name_faces(gallery, {pk: revision}, posted["name"], enrol=True, actor=actor)
            said = f"Enrolled as {decisions[0].person}."
        elif "stranger" in posted:
            decisions = [services.decide(sighting, Decision.Kind.STRANGER, revision=revision, actor=actor)]
            said = "Marked as a stranger."
        else:
            rejecting = "reject" in posted
            person = gallery.people.filter(pk=row_id(posted, "reject" if rejecting else "person")).first()
            if not person:
                raise Conflict("That person is no longer in the gallery.")
            kind = Decision.Kind.REJECT if rejecting else Decision.Kind.CONFIRM
            decisions = [services.decide(sighting, kind, person, revision=revision, actor=actor)]
            said = f"Not {person}." if rejecting else f"Confirmed as {person}."
    except Refusal as refusal:
        messages.error(request, str(refusal))
    else:
        _remember(request, gallery, decisions)
        messages.success(request, said)
    return _to_queue(request, gallery)


@require_POST
def undo(request: Request, pk: int) -> HttpResponse:
    """Take back one `decision`, or else the reviewer's last step that still stands."""
    gallery = get_gallery(request, pk, Role.REVIEWER)
    made = Decision.objects.filter(sighting__gallery=gallery)
    steps = list(request.session.get(f"undo-{pk}", []))
    decisions = list(made.filter(pk=row_id(request.POST, "decision")))
    while steps and not decisions and "decision" not in request.POST:
        decisions = list(made.filter(pk__in=steps.pop()))
    request.session[f"undo-{pk}"] = steps
    try:
        services.undo(decisions, actor=request.user.username)
    except Conflict as conflict:
        messages.error(request, str(conflict))
        return _to_queue(request, gallery)
    messages.success(request, "Undone.")
    return _to_queue(request, gallery, decisions[0].sighting_id)


@require_POST
def enrol(request: Request, pk: int) -> HttpResponse:
    sighting = get_sighting(request, pk, Role.REVIEWER)
    photo = services.enrol_face(sighting, actor=request.user.username)
    if photo.skipped:
        raise Refusal(photo.skipped)
    messages.success(request, f"Added to the photos of {sighting.person}.")
    return redirect(sighting)


@require_POST
def restore(request: Request, pk: int) -> HttpResponse:
    sighting = get_sighting(request, pk, Role.REVIEWER)
    reruns.restore_from_person(sighting, actor=request.user.username)
    return redirect(sighting)


def unknown(request: Request, pk: int) -> HttpResponse:
    """The groups of unknown faces, largest first. A POST, which the page sends itself, groups them afresh."""
    gallery = get_gallery(request, pk, Role.REVIEWER)
    if request.method == "POST":
        groups.request_grouping(gallery)
        return HttpResponseClientRefresh() if request.htmx else redirect("unknown", pk)
    busy = bool(gallery.group_job and gallery.group_job.state in Job.UNFINISHED)
    if request.htmx:
        return HttpResponse(status=204) if busy else HttpResponseClientRefresh()
    grouped = gallery.sightings.filter(group__isnull=False)
    sizes = grouped.values("group").annotate(size=Count("*")).order_by("-size", "group")
    page = paged_values(request, sizes, 10)
    members = Sighting.objects.filter(gallery=gallery, group__in=[group["group"] for group in page]).annotate(
        position=Window(RowNumber(), partition_by=F("group"), order_by=("occluded", "id"))
    )
    shown = list(members.filter(position__lte=GROUP_SHOWN).values_list("pk", flat=True))
    faces = list(listing.tiles(Sighting.objects.filter(pk__in=shown)).order_by("occluded", "id"))
    for group in page:
        group["faces"] = [face for face in faces if face.group == group["group"]]
    context = {
        "gallery": gallery,
        "page": page,
        "busy": busy,
        "stale": not busy and groups.is_stale(gallery),
        "unknown_count": groups.ungrouped(gallery).count(),
        "can_undo": bool(request.session.get(f"undo-{pk}")),
    }
    return render(request, "review/unknown.html", context)


def _ticked(request: Request) -> dict[int, int]:
    """Each ticked `face` is "id:revision"."""
    pairs = ([whole(part) for part in value.partition(":")[::2]] for value in request.POST.getlist("face"))
    revisions = {face: revision for face, revision in pairs if face and revision is not None}
    if not revisions:
        raise Refusal("Tick at least one face.")
    return revisions


def _report(request: Request, gallery: Gallery, decisions: Sequence[Decision], ticked: int) -> HttpResponse:
    _remember(request, gallery, decisions)
    faces, person = counted(len(decisions), "face"), decisions[0].person
    messages.success(request, f"Confirmed {faces} as {person}." if person else f"Marked {faces} as a stranger's.")
    if missed := ticked - len(decisions):
        messages.error(request, f"Someone else had decided about {counted(missed, 'face')} in the meantime.")
    return back(request)


@require_POST
def name_group(request: Request, pk: int) -> HttpResponse:
    """Give the ticked faces a `name`, or mark them as a `stranger`."""
    gallery, actor, posted = get_gallery(request, pk, Role.REVIEWER), request.user.username, request.POST
    revisions = _ticked(request)
    if "stranger" in posted:
        decisions = services.decide_many(gallery, revisions, None, actor=actor)
    else:
        decisions = services.name_faces(
            gallery, revisions, posted.get("name", ""), enrol="enrol" in posted, actor=actor
        )
    return _report(request, gallery, decisions, len(revisions))


def matches(request: Request, pk: int) -> HttpResponse:
    """All of one person's undecided matches, to confirm together."""
    person = get_person(request, pk, Role.REVIEWER)
    gallery = person.gallery
    if request.method == "POST":
        revisions = _ticked(request)
        decisions = services.decide_many(gallery, revisions, person, actor=request.user.username)
        return _report(request, gallery, decisions, len(revisions))
    undecided = person.sightings.filter(doubt__isnull=False)
    later = gallery.people.filter(search_key__gt=person.search_key)
    context = {
        "gallery": gallery,
        "person": person,
        "page": paged(request, listing.tiles(undecided).order_by("doubt", "id")),
        "enrolments": person.enrolments.order_by("flagged", "id").values_list("pk", flat=True)[:3],
        "following": services.with_matches(later).values_list("pk", flat=True).first(),
        "can_undo": bool(request.session.get(f"undo-{gallery.pk}")),
    }
    return render(request, "review/matches.html", context)


def by_person(request: Request, pk: int) -> HttpResponse:
    """Go to the first person who has undecided matches."""
    person = services.with_matches(get_gallery(request, pk, Role.REVIEWER).people.all()).first()
    return redirect("person-matches", person.pk) if person else redirect("review", pk)
