from django import forms
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from webapp.errors import Refusal
from webapp.galleries.access import get_gallery
from webapp.galleries.models import LONGEST_NAME, Gallery, Role
from webapp.pages import Request, download
from webapp.transfer import exporting, importing


class ImportForm(forms.Form):
    file = forms.FileField(
        label="ZIP file",
        help_text="An exported gallery, or any ZIP with a folder of photos for each person.",
        widget=forms.FileInput({"accept": ".zip,application/zip"}),
    )
    name = forms.CharField(
        help_text="Leave this empty to keep the name that the gallery had.", max_length=LONGEST_NAME, required=False
    )


def export_response(gallery: Gallery, *, actor: str) -> HttpResponseBase:
    pieces = exporting.export_gallery(gallery, actor=actor)
    return download(pieces, "application/zip", gallery.name.replace("/", "-"), ".zip")


def transfer(request: Request, pk: int) -> HttpResponse:
    gallery = get_gallery(request, pk, Role.OWNER)
    counts = {"people": gallery.people.count(), "photos": gallery.enrolments.count()}
    return render(request, "transfer/export.html", {"gallery": gallery, "section": "transfer", **counts})


@require_POST
def export(request: Request, pk: int) -> HttpResponseBase:
    return export_response(get_gallery(request, pk, Role.OWNER), actor=request.user.username)


def import_gallery(request: Request) -> HttpResponse:
    form = ImportForm(request.POST, request.FILES) if request.method == "POST" else ImportForm()
    if form.is_valid():
        file, name, user = form.cleaned_data["file"], form.cleaned_data["name"], request.user
        try:
            return redirect(importing.import_gallery(file, file.name, name=name, owner=user, actor=user.username))
        except Refusal as refusal:
            form.add_error("file" if refusal.code == "bad_archive" else "name", str(refusal))
    return render(request, "transfer/import.html", {"form": form})
