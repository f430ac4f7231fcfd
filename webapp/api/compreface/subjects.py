"""The gallery as CompreFace sees it: people are subjects, and enrolled photos are their faces."""

import io
import math
import uuid
from collections.abc import Iterable
from contextlib import suppress

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from webapp.accounts.audit import Action, record
from webapp.api import present, uploads
from webapp.api.compreface import wire
from webapp.api.models import ApiKey
from webapp.errors import Refusal
from webapp.galleries import services
from webapp.galleries.models import Person
from webapp.photos import deletion, pictures
from webapp.photos.models import Batch, Enrolment
from webapp.text import name_key

LARGEST_PAGE = 100_000
MOST_IDS = 10_000


def _subject(key: ApiKey, name: str) -> Person:
    if person := services.find_person(key.gallery, name):
        return person
    raise Refusal("There is no such subject.", "no_subject")


def _name_in_query(request: HttpRequest) -> str:
    if "subject" not in request.GET:
        raise Refusal("The query parameter subject is missing.", "missing_parameter")
    return services.valid_name(request.GET["subject"])


def examples(key: ApiKey, image_ids: Iterable[object]) -> QuerySet[Enrolment]:
    """The gallery's enrolments among these ids. What is no UUID is just unknown."""
    ids = []
    for image_id in image_ids:
        with suppress(ValueError):
            ids.append(uuid.UUID(str(image_id)))
    found = key.gallery.enrolments.filter(uuid__in=ids).select_related("person", "photo")
    return found.defer("template", "next_template")


def _example(enrolment: Enrolment) -> dict:
    return {"image_id": enrolment.uuid, "subject": enrolment.person.name}


def list_subjects(request: HttpRequest, key: ApiKey) -> dict:
    return {"subjects": list(key.gallery.people.values_list("name", flat=True))}


def add_subject(request: HttpRequest, key: ApiKey) -> dict:
    return {"subject": services.create_person(key.gallery, wire.subject_in_body(request), actor=str(key)).name}


def rename_subject(request: HttpRequest, key: ApiKey, name: str) -> dict:
    """Renaming to a name that exists merges the two."""
    wanted = services.valid_name(wire.subject_in_body(request))
    person, other = _subject(key, name), services.find_person(key.gallery, wanted)
    if wanted == person.name:
        return {"updated": False}
    if other and other != person:
        services.merge_people(person, other, actor=str(key))
    else:
        services.update_person(person, name=wanted, actor=str(key))
    return {"updated": True}


def delete_subject(request: HttpRequest, key: ApiKey, name: str) -> dict:
    person = _subject(key, name)
    deletion.delete_person(person, actor=str(key))
    return {"subject": person.name}


def delete_subjects(request: HttpRequest, key: ApiKey) -> dict:
    return {"deleted": deletion.delete_people(key.gallery, actor=str(key))}


def list_faces(request: HttpRequest, key: ApiKey) -> dict:
    page, size = wire.whole(request, "page", 0, 0), min(wire.whole(request, "size", 20, 1), LARGEST_PAGE)
    rows = key.gallery.enrolments.all()
    if name := name_key(request.GET.get("subject", "")):
        rows = rows.filter(person__name_key=name)
    total, shown = rows.count(), rows.values_list("uuid", "person__name")[page * size : (page + 1) * size]
    return {
        "faces": [{"image_id": image_id, "subject": subject} for image_id, subject in shown],
        "page_number": page,
        "page_size": size,
        "total_pages": math.ceil(total / size),
        "total_elements": total,
    }


def add_face(request: HttpRequest, key: ApiKey) -> dict:
    """An enrolment that fails leaves nothing behind, since its client has no way to see or to mend it."""
    name = _name_in_query(request)
    wire.Options.of(request)
    [(content, file_name)] = wire.images(request, "file")
    known = services.find_person(key.gallery, name)
    photo, new = uploads.submit(key, Batch.Kind.ENROL, io.BytesIO(content), file_name, person=name)
    if not new:
        uploads.bring_up_to_date(photo, actor=str(key))
    photo = uploads.settled(photo, wire.SECONDS)
    if enrolment := getattr(photo, "enrolment", None):
        return _example(enrolment)
    if new:
        uploads.withdraw(photo, with_person=not known)
    failure = present.failure(photo) or {"message": "No worker answered in time.", "code": "unavailable"}
    if failure["code"] == "several_faces":
        failure["message"] = "This photo shows more than one face, and none is clearly its subject."
    raise Refusal(**failure)


def delete_faces_of(request: HttpRequest, key: ApiKey) -> dict:
    """The subject goes too."""
    person = services.find_person(key.gallery, services.valid_name(request.GET.get("subject", "")))
    count = person.enrolments.count() if person else 0
    if person:
        deletion.delete_person(person, actor=str(key))
    return {"deleted": count}


def _delete(key: ApiKey, image_ids: Iterable[object]) -> list[dict]:
    found = list(examples(key, image_ids))
    for enrolment in found:
        deletion.delete_photo(enrolment.photo, actor=str(key))
    return [_example(enrolment) for enrolment in found]


def delete_face(request: HttpRequest, key: ApiKey, image_id: str) -> dict:
    if deleted := _delete(key, [image_id]):
        return deleted[0]
    raise Refusal("There is no image with this id.", "no_image")


def delete_faces(request: HttpRequest, key: ApiKey) -> list[dict]:
    if len(image_ids := wire.read_json(request, list)) > MOST_IDS:
        raise Refusal(f"At most {MOST_IDS:,} images can be deleted at once.")
    return _delete(key, image_ids)


def download_face(request: HttpRequest, key: ApiKey, image_id: str) -> HttpResponse:
    content = b""
    if enrolment := examples(key, [image_id]).first():
        content = pictures.read(enrolment.photo.original)
        record(str(key), Action.EXPORTED, "downloaded", key.gallery, photo=enrolment.photo)
    return HttpResponse(content, content_type="application/octet-stream")
