from django.contrib import messages
from django.contrib.auth.models import User
from django.db.models import Count, IntegerField, OuterRef, QuerySet, Subquery
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from webapp.errors import Refusal
from webapp.galleries import services
from webapp.galleries.access import galleries_of, get_gallery, role_of
from webapp.galleries.demo import load_demo
from webapp.galleries.forms import GalleryForm, NewGalleryForm
from webapp.galleries.models import Person, Role
from webapp.jobs.models import Job
from webapp.pages import Request, back, confirm, number, paged, row_id
from webapp.photos import deletion
from webapp.photos.models import Enrolment, Sighting

COVERS = 4


def _count(rows: QuerySet) -> Subquery:
    counts = rows.filter(gallery=OuterRef("pk")).order_by().values("gallery").annotate(count=Count("*"))
    return Subquery(counts.values("count"), IntegerField())


def home(request: Request) -> HttpResponse:
    enrolments = Enrolment.objects.filter(gallery=OuterRef("pk")).order_by("id").values("pk")
    galleries = galleries_of(request.user).annotate(
        people_count=_count(Person.objects.all()),
        review_count=_count(Sighting.objects.filter(status=Sighting.Status.REVIEW)),
        # People tend to be enrolled a few photos at a time, so a stride shows different faces.
        **{f"cover{index}": Subquery(enrolments[3 * index : 3 * index + 1]) for index in range(COVERS)},
    )
    page = paged(request, galleries, 24)
    for gallery in page:
        gallery.covers = list(filter(None, (getattr(gallery, f"cover{index}") for index in range(COVERS))))
    return render(request, "galleries/home.html", {"page": page})


def create(request: Request) -> HttpResponse:
    form = NewGalleryForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            gallery = services.create_gallery(**form.cleaned_data, owner=request.user, actor=request.user.username)
            return redirect("enrol", gallery.pk)
        except Refusal as refusal:
            form.add_error("name", str(refusal))
    form.fields["name"].widget.attrs["autofocus"] = True
    return render(request, "galleries/create.html", {"form": form})


@require_POST
def demo(request: Request) -> HttpResponse:
    return redirect(load_demo(request.user))


def settings(request: Request, pk: int) -> HttpResponse:
    gallery = get_gallery(request, pk, Role.OWNER)
    form = GalleryForm(request.POST if request.method == "POST" else None, initial=vars(gallery))
    if form.is_valid():
        try:
            services.update_gallery(gallery, **form.cleaned_data, actor=request.user.username)
            messages.success(request, "The settings are saved.")
            return redirect("gallery-settings", pk)
        except Refusal as refusal:
            gallery.refresh_from_db()
            form.add_error(None, str(refusal))
    return render(request, "galleries/settings.html", {"gallery": gallery, "form": form, "section": "general"})


def members(request: Request, pk: int) -> HttpResponse:
    gallery = get_gallery(request, pk, Role.OWNER)
    if request.method == "POST":
        user, role = get_object_or_404(User, pk=row_id(request.POST, "user")), number(request.POST, "role") or 0
        removing = "remove" in request.POST
        if not removing and role not in Role.values:
            raise Refusal("Choose a role.")
        services.set_role(gallery, user, None if removing else Role(role), actor=request.user.username)
        messages.success(request, f"{'Removed' if removing else 'Saved'} {user.username}.")
        return back(request) if role_of(request.user, pk) == Role.OWNER else redirect("home")
    context = {
        "gallery": gallery,
        "page": paged(request, gallery.memberships.select_related("user").order_by("-role", "user__username")),
        "others": User.objects.filter(is_active=True).exclude(memberships__gallery=gallery).order_by("username"),
        "roles": Role.choices,
        "section": "members",
    }
    return render(request, "galleries/members.html", context)


def delete(request: Request, pk: int) -> HttpResponse:
    gallery = get_gallery(request, pk, Role.OWNER)
    if request.method == "POST":
        deletion.delete_gallery(gallery, actor=request.user.username)
        messages.success(request, "The gallery is deleted.")
        return redirect("home")
    consequence = (
        f"Its {gallery.people.count():,} people and {gallery.photos.count():,} photos are deleted for good, "
        "with every result and decision."
    )
    cancel = reverse("gallery-settings", args=[pk])
    return confirm(request, f"Delete {gallery.name}?", consequence, "Delete gallery", cancel)


def rematch(request: Request, pk: int) -> HttpResponse:
    """The notice that offers to match earlier photos again, and then follows that job."""
    gallery = get_gallery(request, pk, Role.REVIEWER)
    if request.method == "POST":
        services.request_rematch(gallery, actor=request.user.username)
        if not request.htmx:
            return back(request)
    job = gallery.rematch_job
    context = {
        "gallery": gallery,
        "job": job,
        "busy": job and job.state in Job.UNFINISHED,
        "enrolling": services.is_enrolling(gallery),
        "stale": services.has_stale_matches(gallery),
        "followed": "followed" in request.GET or request.method == "POST",
    }
    return render(request, "galleries/rematch.html", context)
