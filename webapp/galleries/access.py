"""Fetch and authorise in one step. A stranger gets 404, and a member whose role is too low gets 403."""

from typing import TypeVar

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404

from webapp.galleries.models import Gallery, Membership, Person, Role
from webapp.pages import Request
from webapp.photos.models import Batch, Enrolment, Photo, Sighting

Row = TypeVar("Row", Person, Enrolment)


def role_of(user: User, gallery_id: int) -> Role | None:
    """An admin is an owner of every gallery."""
    if user.is_superuser:
        return Role.OWNER
    role = Membership.objects.filter(user=user, gallery_id=gallery_id).values_list("role", flat=True).first()
    return Role(role) if role else None


def galleries_of(user: User, least: Role = Role.VIEWER) -> QuerySet[Gallery]:
    if user.is_superuser:
        return Gallery.objects.all()
    return Gallery.objects.filter(memberships__user=user, memberships__role__gte=least)


def _require(request: Request, role: Role | None, least: Role) -> None:
    """Templates read the role from `request.may_review` and `request.may_manage`."""
    if role is None:
        raise Http404
    if role < least:
        raise PermissionDenied(f"This needs the {least.label.lower()} role in the gallery.")
    request.may_review, request.may_manage = role >= Role.REVIEWER, role >= Role.OWNER


def require_batch(request: Request, batch: Batch, least: Role = Role.VIEWER) -> None:
    """A batch with no gallery is its owner's alone, even to an admin."""
    if batch.gallery_id:
        _require(request, role_of(request.user, batch.gallery_id), least)
    else:
        _require(request, Role.OWNER if batch.owner_id == request.user.pk else None, least)


def require_admin(request: Request) -> None:
    if not request.user.is_superuser:
        raise PermissionDenied("This is for admins only.")


def get_gallery(request: Request, pk: int, least: Role = Role.VIEWER) -> Gallery:
    gallery = get_object_or_404(Gallery, pk=pk)
    _require(request, role_of(request.user, gallery.pk), least)
    return gallery


def _get_in_gallery(request: Request, rows: QuerySet[Row], pk: int, least: Role) -> Row:
    row = get_object_or_404(rows.select_related("gallery"), pk=pk)
    _require(request, role_of(request.user, row.gallery_id), least)
    return row


def get_person(request: Request, pk: int, least: Role = Role.VIEWER) -> Person:
    return _get_in_gallery(request, Person.objects.all(), pk, least)


def get_enrolment(request: Request, pk: int, least: Role = Role.VIEWER) -> Enrolment:
    return _get_in_gallery(request, Enrolment.objects.select_related("photo").defer("template"), pk, least)


def get_batch(request: Request, pk: int, least: Role = Role.VIEWER) -> Batch:
    batch = get_object_or_404(Batch.objects.select_related("gallery"), pk=pk)
    require_batch(request, batch, least)
    return batch


def get_photo(request: Request, pk: int, least: Role = Role.VIEWER) -> Photo:
    photo = get_object_or_404(Photo.objects.select_related("batch", "gallery", "job", "person"), pk=pk)
    require_batch(request, photo.batch, least)
    return photo


def get_sighting(request: Request, pk: int, least: Role = Role.VIEWER) -> Sighting:
    sighting = get_object_or_404(Sighting.objects.select_related("batch", "gallery", "photo"), pk=pk)
    require_batch(request, sighting.batch, least)
    return sighting
