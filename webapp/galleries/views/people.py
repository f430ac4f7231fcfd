from django.contrib import messages
from django.db.models import Case, Count, Exists, OuterRef, QuerySet, Subquery, When
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from webapp.accounts.audit import Action, counted, record
from webapp.errors import Refusal
from webapp.galleries import details, services
from webapp.galleries.access import get_enrolment, get_gallery, get_person, get_photo
from webapp.galleries.forms import DetailsForm, PersonForm
from webapp.galleries.models import Person, Role
from webapp.pages import Request, back, confirm, download, paged, row_id
from webapp.photos import deletion, exports, listing
from webapp.photos.models import Batch, Enrolment, Sighting
from webapp.text import name_key, search_key

SUGGESTIONS = 8


def _with_covers(people: QuerySet[Person]) -> QuerySet[Person]:
    own = Enrolment.objects.filter(person=OuterRef("pk"))
    return people.defer("notes", "consent").annotate(
        cover=Subquery(own.order_by("flagged", "id").values("pk")[:1]),
        photo_count=Subquery(own.order_by().values("person").annotate(count=Count("*")).values("count")),
        flagged=Exists(own.filter(flagged=True)),
    )


def people(request: Request, pk: int) -> HttpResponse:
    gallery = get_gallery(request, pk)
    query, show = request.GET.get("q", ""), request.GET.get("show", "")
    found = services.search_people(gallery, query)
    if show == "warnings":
        found = found.filter(pk__in=gallery.enrolments.filter(flagged=True).values("person"))
    elif show == "empty":
        found = found.filter(enrolments=None)
    context = {"gallery": gallery, "page": paged(request, _with_covers(found)), "query": query, "show": show}
    return render(request, "galleries/people.html", context)


def suggest(request: Request, pk: int) -> HttpResponse:
    """The first people that fit a search, as the buttons of a picker."""
    gallery = get_gallery(request, pk)
    query = request.GET.get("q") or request.GET.get("name", "")
    found = services.search_people(gallery, query).exclude(pk=row_id(request.GET, "except"))
    fit = Case(
        When(name_key=name_key(query), then=0), When(search_key__startswith=search_key(query), then=1), default=2
    )
    best = list(found.order_by(fit, "search_key").values_list("pk", flat=True)[:SUGGESTIONS])
    people = sorted(_with_covers(Person.objects.filter(pk__in=best)), key=lambda person: best.index(person.pk))
    template = "galleries/names.html" if "names" in request.GET else "galleries/suggestions.html"
    return render(request, template, {"people": people, "query": query})


def enrol(request: Request, pk: int) -> HttpResponse:
    gallery = get_gallery(request, pk, Role.REVIEWER)
    page = paged(request, listing.summarised(gallery.batches.filter(kind=Batch.Kind.ENROL)), 10)
    return render(request, "galleries/enrol.html", {"gallery": gallery, "page": page})


def import_details(request: Request, pk: int) -> HttpResponse:
    gallery = get_gallery(request, pk, Role.REVIEWER)
    form = DetailsForm(request.POST, request.FILES) if request.method == "POST" else DetailsForm()
    report = None
    if form.is_valid():
        try:
            data = form.cleaned_data["file"].read(details.MAX_BYTES + 1)
            sheet = details.read_sheet(data, form.cleaned_data["encoding"])
            report = details.import_details(gallery, sheet, actor=request.user.username)
        except Refusal as refusal:
            form.add_error("file", str(refusal))
    return render(request, "galleries/import_details.html", {"gallery": gallery, "form": form, "report": report})


def export_details(request: Request, pk: int) -> HttpResponseBase:
    """The people as a sheet that can be filled in and imported again."""
    gallery = get_gallery(request, pk)
    record(request.user.username, Action.EXPORTED, "exported people's details", gallery)
    rows = gallery.people.values(*details.COLUMNS).iterator()
    return download(exports.as_sheet(rows, details.COLUMNS), exports.CSV, gallery.name, ".people.csv")


def person(request: Request, pk: int) -> HttpResponse:
    person = get_person(request, pk)
    photos = listing.files(person.photos.filter(skipped="", is_archive=False))
    context = {
        "gallery": person.gallery,
        "person": person,
        "cover": person.enrolments.order_by("flagged", "id").values_list("pk", flat=True).first(),
        "busy": photos.filter(listing.FILE_STATES["waiting"]).exists(),
        "undecided": person.sightings.filter(doubt__isnull=False).count(),
        "photos": paged(request, photos, 24, parameter="photos"),
        "page": paged(request, listing.tiles(person.sightings.all()).order_by("-id")),
    }
    return render(request, "galleries/person.html", context)


def edit(request: Request, pk: int) -> HttpResponse:
    person = get_person(request, pk, Role.REVIEWER)
    form = PersonForm(request.POST if request.method == "POST" else None, initial=vars(person))
    if form.is_valid():
        try:
            services.update_person(person, **form.cleaned_data, actor=request.user.username)
            return redirect(person)
        except Refusal as refusal:
            person.refresh_from_db()
            form.add_error(None, str(refusal))
    return render(request, "galleries/edit_person.html", {"gallery": person.gallery, "person": person, "form": form})


def merge(request: Request, pk: int) -> HttpResponse:
    source = get_person(request, pk, Role.OWNER)
    if "person" not in request.GET:
        context = {"gallery": source.gallery, "person": source, "question": f"Merge {source.name} into whom?"}
        return render(request, "galleries/pick_person.html", context | {"method": "get"})
    target = get_object_or_404(source.gallery.people, pk=row_id(request.GET, "person"))
    if request.method == "POST":
        services.merge_people(source, target, actor=request.user.username)
        if target.sightings.exists():
            services.request_rematch(target.gallery, actor=request.user.username)
        messages.success(request, "The two are one person now.")
        return redirect(target)
    consequence = f"The photos, details and confirmed faces of {source.name} pass to {target.name}."
    return confirm(request, f"Merge {source.name} into {target.name}?", consequence, "Merge", source.get_absolute_url())


def delete(request: Request, pk: int) -> HttpResponse:
    person = get_person(request, pk, Role.OWNER)
    if request.method == "POST":
        deletion.delete_person(person, actor=request.user.username, appearances="option" in request.POST)
        messages.success(request, "The person is deleted.")
        return redirect(person.gallery)
    count = person.sightings.filter(status=Sighting.Status.CONFIRMED).values("photo").distinct().count()
    option = f"Also delete the {counted(count, 'analysed photo')} in which they are confirmed" if count else ""
    consequence = "Their details, enrolled photos and face features are deleted for good, and no result names them."
    question = f"Delete {person.name}?"
    return confirm(request, question, consequence, "Delete person", person.get_absolute_url(), option=option)


def move_photo(request: Request, pk: int) -> HttpResponse:
    photo = get_photo(request, pk, Role.REVIEWER)
    if not photo.person:
        raise Refusal("Only an enrolled photo can be moved.")
    if request.method == "POST":
        target = get_object_or_404(photo.person.gallery.people, pk=row_id(request.POST, "person"))
        services.move_photo(photo, target, actor=request.user.username)
        messages.success(request, f"The photo is {target.name}'s now.")
        return redirect(target)
    context = {"gallery": photo.gallery, "person": photo.person, "question": "Whose photo is it?", "method": "post"}
    return render(request, "galleries/pick_person.html", context)


@require_POST
def dismiss_warnings(request: Request, pk: int) -> HttpResponse:
    services.dismiss_warnings(get_enrolment(request, pk, Role.REVIEWER))
    return back(request)
