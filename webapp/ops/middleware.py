"""What holds for every request: its body is bounded, its response is private, and an outage is told from a bug."""

import logging
from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.response import HttpResponseBase
from django.utils.cache import patch_cache_control
from django.utils.deprecation import MiddlewareMixin

from recovery.archives import MAX_UNPACKED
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


def behind_proxy(get_response: Handler) -> Handler:
    """Behind TLS every request comes from the proxy, which adds the sender's address last to `X-Forwarded-For`."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if settings.SECURE_PROXY_SSL_HEADER:
            with suppress(ValueError):
                sender = request.headers.get("X-Forwarded-For", "").rpartition(",")[2].strip()
                request.META["REMOTE_ADDR"] = str(ip_address(sender))
        return get_response(request)

    return middleware


def limit_bodies(get_response: Handler) -> Handler:
    """The CSRF check writes a form's files to disk before any view can refuse them. The API checks its own bodies."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        stated = request.META.get("CONTENT_LENGTH") or ""
        size = int(stated) if stated.isdecimal() else 0
        if size > settings.DATA_UPLOAD_MAX_MEMORY_SIZE and not request.path.startswith("/api/"):
            if not request.user.is_authenticated:
                return _plain("Sign in before you send files.", 403)
            if size > MAX_UNPACKED + settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
                return _plain(f"This upload is larger than the limit of {MAX_UNPACKED // 10**9} GB.", 413)
        return get_response(request)

    return middleware


def _plain(message: str, status: int) -> HttpResponse:
    return HttpResponse(message, content_type="text/plain; charset=utf-8", status=status)


class OutageMiddleware(MiddlewareMixin):
    """Answer 503 with the cause when the disk is full, or the database or the storage is away."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not (cause := outage(error)):
            return None
        log.warning("%s %s", cause, error)
        message = f"{cause} Try again in a moment."
        if request.get_preferred_type(["application/json", "text/html"]) == "text/html":
            response = _plain(message, 503)
        else:
            response = JsonResponse({"code": "unavailable", "message": message}, status=503)
        response["Retry-After"] = "5"
        return response
