"""What holds for every response: it is private, runs only our scripts, and tells an outage from a bug."""

import logging
from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.response import HttpResponseBase
from django.utils.cache import patch_cache_control
from django.utils.deprecation import MiddlewareMixin

from webapp.jobs.outages import outage

Handler = Callable[[HttpRequest], HttpResponseBase]

log = logging.getLogger(__name__)


def private_responses(get_response: Handler) -> Handler:
    """A view may let the browser keep its response, but never a shared cache."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        response.setdefault("Content-Security-Policy", settings.CONTENT_SECURITY_POLICY)
        response.setdefault("Cache-Control", "no-store")
        patch_cache_control(response, private=True)
        return response

    return middleware


class OutageMiddleware(MiddlewareMixin):
    """Answer 503 with the cause when the disk is full, or the database or the storage is away."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not (cause := outage(error)):
            return None
        log.warning("%s %s", cause, error)
        message = f"{cause} Try again in a moment."
        if request.get_preferred_type(["application/json", "text/html"]) == "text/html":
            response = HttpResponse(message, content_type="text/plain; charset=utf-8", status=503)
        else:
            response = JsonResponse({"code": "unavailable", "message": message}, status=503)
        response["Retry-After"] = "5"
        return response
