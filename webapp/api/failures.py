"""What went wrong with a request, as a `Refusal`: both dialects of the API answer from its code."""

import logging

from django.core.exceptions import BadRequest, ObjectDoesNotExist, RequestDataTooBig, SuspiciousOperation
from django.db import IntegrityError
from django.http import Http404, HttpResponse, JsonResponse, UnreadablePostError
from django.http.multipartparser import MultiPartParserError
from ninja.errors import HttpError, ValidationError

from webapp.api.keys import RateLimited
from webapp.errors import Conflict, Refusal
from webapp.jobs.outages import outage
from webapp.jobs.queue import JobFailed, JobTimeout

STATUSES = {
    "unreadable": 400,
    "no_key": 401,
    "bad_key": 401,
    "unknown_key": 401,
    "forbidden": 403,
    "not_found": 404,
    "wrong_method": 405,
    "too_large": 413,
    "rate_limited": 429,
    "internal": 500,
    "unavailable": 503,
}
OUTAGE_PAUSE_SECONDS = 5

log = logging.getLogger(__name__)


def explain(error: Exception) -> Refusal:
    if cause := outage(error):
        log.warning("%s %s", cause, error)
        return Refusal(f"{cause} Try again in a moment.", "unavailable")
    match error:
        case Refusal():
            return error
        case JobFailed():
            return Refusal(str(error), error.code)
        case JobTimeout():
            return Refusal(str(error), "unavailable")
        case Http404() | ObjectDoesNotExist() | FileNotFoundError():
            return Refusal("There is no such thing here.", "not_found")
        case IntegrityError():
            return Conflict("Something that this depends on was changed or deleted at the same moment.")
        case ValidationError():
            return Refusal(" ".join(map(_in_words, error.errors[:5])))
        case RequestDataTooBig():
            return Refusal("This request's fields are too large.", "too_large")
        case HttpError() | BadRequest() | SuspiciousOperation() | MultiPartParserError() | UnreadablePostError():
            return Refusal("The request's body cannot be read. Is it what its Content-Type says?", "unreadable")
    log.error("An API request failed.", exc_info=error)
    return Refusal("Something went wrong on the server. Its log has the details.", "internal")


def _in_words(error: dict) -> str:
    if error["loc"][0] == "file":
        return "Send the photo as multipart/form-data, in a part named “file”."
    return f"{error['loc'][-1]}: {error['msg']}."


def headers(refusal: Refusal) -> dict[str, str]:
    if isinstance(refusal, RateLimited):
        return {"Retry-After": str(refusal.seconds)}
    return {"Retry-After": str(OUTAGE_PAUSE_SECONDS)} if refusal.code == "unavailable" else {}


def respond(error: Exception) -> HttpResponse:
    """The one shape of our own API's errors."""
    refusal = explain(error)
    status = STATUSES.get(refusal.code, 409 if isinstance(refusal, Conflict) else 422)
    challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    body = {"code": refusal.code, "message": str(refusal)}
    return JsonResponse(body, status=status, headers=headers(refusal) | challenge)
