"""CompreFace's conventions: its error codes, its query options, and the two ways to send an image."""

import base64
import io
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt

from recovery.images import MAX_BYTES
from webapp.api import bodies, failures, keys, uploads
from webapp.api.models import Scope
from webapp.errors import Refusal

SECONDS = 14  # Double Take gives up after 15
LONGEST_SUBJECT = 50
MOST_CANDIDATES = 1000
BASE64_PHOTO = bodies.PHOTO * 4 // 3

# Our code for a refusal, to CompreFace's HTTP status and code. Any other is 400 and 0.
CODES = {
    "no_key": (400, 20),
    "bad_key": (400, 26),
    "unknown_key": (404, 10),
    "forbidden": (405, 32),
    "invalid": (400, 26),
    "null_field": (400, 5),
    "bad_photo": (400, 21),
    "no_face": (400, 28),
    "several_faces": (400, 31),
    "missing_parameter": (400, 33),
    "missing_part": (400, 34),
    "name_taken": (400, 43),
    "no_subject": (404, 42),
    "no_image": (404, 44),
    "not_found": (404, 0),
    "rate_limited": (429, 0),
    **dict.fromkeys(("unavailable", "internal", "crashed", "timeout", "bad_model"), (500, 41)),
}
PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, POST, PUT, DELETE",
    "Access-Control-Allow-Headers": "x-api-key, content-type",
    "Access-Control-Max-Age": "86400",
}


@dataclass(frozen=True)
class Operation:
    """A view that takes the request, the key and the path's parts. Any one of `scopes` will do."""

    view: Callable[..., Any]
    scopes: Sequence[Scope]
    status: int = 200
    images: int = 0


def endpoint(**operations: Operation) -> Callable[..., HttpResponse]:
    """A Django view with an operation for each method. Clients read every answer as JSON, whatever its status."""

    def run(request: HttpRequest, parts: dict[str, str]) -> HttpResponse:
        if request.method == "OPTIONS":
            return HttpResponse(status=204, headers=PREFLIGHT)
        if not (operation := operations.get(request.method or "")):
            raise Refusal("There is no such route, or it does not take this method.", "not_found")
        key = keys.authorise(request.headers.get("x-api-key", ""), *operation.scopes)
        each = bodies.PHOTO if request.content_type == "multipart/form-data" else BASE64_PHOTO
        bodies.admit(request, operation.images * each or bodies.SMALL)
        body = operation.view(request, key, **parts)
        return body if isinstance(body, HttpResponse) else JsonResponse(body, status=operation.status, safe=False)

    @csrf_exempt
    @login_not_required
    def view(request: HttpRequest, **parts: str) -> HttpResponse:
        try:
            response = run(request, parts)
        except Exception as error:
            refusal = failures.explain(error)
            status, code = CODES.get(refusal.code, (400, 0))
            body = {"message": str(refusal), "code": code}
            response = JsonResponse(body, status=status, headers=failures.headers(refusal))
        # No cookie counts here, so another site's script can do only what the key that it holds allows.
        response["Access-Control-Allow-Origin"] = "*"
        return response

    view.operations = operations  # type: ignore[attr-defined]
    return view


def read_json(request: HttpRequest, kind: type = dict) -> Any:
    try:
        body = json.load(request)
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, kind):
        raise Refusal(f"The body must be a JSON {'object' if kind is dict else 'array'}.", "unreadable")
    return body


def _text(body: dict, field: str) -> str:
    if not isinstance(body.get(field), str):
        raise Refusal(f"The field {field} is required, as a string.", "null_field")
    return body[field]


def subject_in_body(request: HttpRequest) -> str:
    name = _text(read_json(request), "subject")
    if not name.strip() or len(name) > LONGEST_SUBJECT or set(name) & set(";/\\"):
        raise Refusal(f"A subject's name has 1 to {LONGEST_SUBJECT} characters, and no ; / or \\.")
    return name


def images(request: HttpRequest, *names: str) -> list[tuple[bytes, str]]:
    """The content and the file name of each image, from multipart parts or from base64 in JSON fields."""
    found = []
    if request.content_type == "application/json":
        body = read_json(request)
        for name in names:
            try:
                text = "".join(_text(body, name).rpartition("base64,")[2].split())
                found.append((base64.b64decode(text + "=" * (-len(text) % 4), validate=True), "image"))
            except ValueError:
                raise Refusal(f"The field {name} is not base64.", "bad_photo") from None
    else:
        for name in names:
            if not (file := request.FILES.get(name)):
                raise Refusal(f"The multipart part {name} is missing.", "missing_part")
            found.append((file.read(MAX_BYTES + 1), file.name or ""))
    for content, _ in found:
        uploads.check(io.BytesIO(content))
    return found


def whole(request: HttpRequest, name: str, default: int, least: int) -> int:
    text = request.GET.get(name, "").strip() or str(default)
    if not (text.isascii() and text.isdigit() and len(text) <= 10 and least <= int(text) < 2**31):
        raise Refusal(f"{name} must be a whole number of at least {least}.")
    return int(text)


def _flag(request: HttpRequest, name: str, default: bool) -> bool:
    text = request.GET.get(name, "").strip().lower()
    return {"true": True, "1": True, "false": False, "0": False}.get(text, default)


@dataclass(frozen=True)
class Options:
    limit: int
    candidates: int
    threshold: float
    detect: bool
    plugins: frozenset[str]
    status: bool

    @classmethod
    def of(cls, request: HttpRequest) -> "Options":
        try:
            threshold = float(request.GET.get("det_prob_threshold", "").strip() or 0)
        except ValueError:
            raise Refusal("det_prob_threshold must be a number.") from None
        if not 0 <= threshold <= 1:
            raise Refusal("det_prob_threshold must be from 0 to 1.", "no_face")  # as CompreFace reports it
        return cls(
            limit=whole(request, "limit", 0, 0),
            candidates=min(whole(request, "prediction_count", 1, 1), MOST_CANDIDATES),
            threshold=threshold,
            detect=_flag(request, "detect_faces", True),
            plugins=frozenset(name.strip().lower() for name in request.GET.get("face_plugins", "").split(",")),
            status=_flag(request, "status", False),
        )
