"""Every path takes a trailing slash too, since a client would not follow a redirect with its body."""

from django.urls import URLPattern, re_path

from webapp.api.compreface import searches, subjects
from webapp.api.compreface.wire import Operation, endpoint
from webapp.api.models import Scope

RECOGNISE, ENROLL, MANAGE, WIPE = [Scope.RECOGNISE], [Scope.ENROLL], [Scope.MANAGE], [Scope.WIPE]
IMAGE = "recognition/faces/(?P<image_id>[^/]+)"


def _route(name: str, pattern: str, **operations: Operation) -> URLPattern:
    return re_path(f"^{pattern}/?$", endpoint(**operations), name=f"compreface-{name}")


urlpatterns = [
    _route("recognize", "recognition/recognize", POST=Operation(searches.recognize, RECOGNISE, images=1)),
    _route(
        "subjects",
        "recognition/subjects",
        GET=Operation(subjects.list_subjects, RECOGNISE + ENROLL + MANAGE),
        POST=Operation(subjects.add_subject, ENROLL + MANAGE, 201),
        DELETE=Operation(subjects.delete_subjects, WIPE),
    ),
    _route(
        "subject",
        "recognition/subjects/(?P<name>.+?)",
        PUT=Operation(subjects.rename_subject, MANAGE),
        DELETE=Operation(subjects.delete_subject, MANAGE),
    ),
    _route(
        "faces",
        "recognition/faces",
        GET=Operation(subjects.list_faces, RECOGNISE + ENROLL + MANAGE),
        POST=Operation(subjects.add_face, ENROLL, 201, images=1),
        DELETE=Operation(subjects.delete_faces_of, MANAGE),
    ),
    _route("faces-delete", "recognition/faces/delete", POST=Operation(subjects.delete_faces, MANAGE)),
    _route("face", IMAGE, DELETE=Operation(subjects.delete_face, MANAGE)),
    _route("face-image", f"{IMAGE}/img", GET=Operation(subjects.download_face, ENROLL + MANAGE)),
    _route("face-verify", f"{IMAGE}/verify", POST=Operation(searches.verify_face, RECOGNISE, images=1)),
    _route("detect", "detection/detect", POST=Operation(searches.detect, RECOGNISE, images=1)),
    _route("verify", "verification/verify", POST=Operation(searches.verify, RECOGNISE, images=2)),
    re_path("", endpoint(), name="compreface-elsewhere"),
]
