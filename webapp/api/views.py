"""The page on which a gallery's owners make and revoke keys, and the API's own documentation."""

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from webapp.api import keys
from webapp.api.models import ApiKey, Scope
from webapp.api.routes import api
from webapp.galleries.access import get_gallery
from webapp.galleries.models import Role
from webapp.pages import Request, confirm, paged


class KeyForm(forms.Form):
    name = forms.CharField(help_text="The program that will use it.", max_length=keys.LONGEST_NAME, required=False)
    scopes = forms.MultipleChoiceField(
        choices=[(scope.value, f"{scope.value}: {scope.label.lower()}") for scope in Scope],
        initial=keys.DEFAULT_SCOPES,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one scope."},
    )
    rate = forms.IntegerField(
        label="Most requests a minute", initial=keys.DEFAULT_RATE, min_value=1, max_value=keys.HIGHEST_RATE
    )


def gallery_keys(request: Request, pk: int) -> HttpResponse:
    """A new key's secret is in the answer to the form and nowhere else, not even in the session."""
    gallery = get_gallery(request, pk, Role.OWNER)
    form, secret = KeyForm(request.POST if request.method == "POST" else None), ""
    if form.is_valid():
        _, secret = keys.create_key(gallery, **form.cleaned_data, actor=request.user.username)
        form = KeyForm()
    context = {
        "gallery": gallery,
        "section": "keys",
        "form": form,
        "secret": secret,
        "address": request.build_absolute_uri("/").rstrip("/"),
        "page": paged(request, gallery.keys.filter(revoked=None)),
    }
    return render(request, "api/keys.html", context)


def revoke(request: Request, pk: int) -> HttpResponse:
    key = get_object_or_404(ApiKey, pk=pk)
    get_gallery(request, key.gallery_id, Role.OWNER)
    listing = reverse("gallery-keys", args=[key.gallery_id])
    if request.method == "POST":
        keys.revoke_key(key, actor=request.user.username)
        messages.success(request, f"{key} is revoked.")
        return redirect(listing)
    consequence = "A program that uses it is refused from now on. The photos and people that it added stay."
    return confirm(request, f"Revoke {key.name or key}?", consequence, "Revoke key", listing)


@login_not_required
def docs(request: Request) -> HttpResponse:
    return api.docs.render_page(request, api)
