"""Health checks, metrics and the status page."""

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_LATEST

from webapp.jobs.models import Worker
from webapp.jobs.status import NO_WORKER, status
from webapp.ops import checks, metrics


def _text(text: str, status: int = 200) -> HttpResponse:
    response = HttpResponse(f"{text}\n", content_type="text/plain; charset=utf-8", status=status)
    response._has_been_logged = True  # type: ignore[attr-defined]  # a probe that is early is no error
    return response


@login_not_required
@require_safe
def livez(request: HttpRequest) -> HttpResponse:
    """The web server answers."""
    return _text("ok")


@login_not_required
@require_safe
def healthz(request: HttpRequest) -> HttpResponse:
    """The database answers and a worker is ready, so a photo sent now will be analysed."""
    return _text("ok") if Worker.objects.alive().filter(ready=True).exists() else _text(NO_WORKER, 503)


@login_not_required
@require_safe
def prometheus(request: HttpRequest) -> HttpResponse:
    token = settings.METRICS_TOKEN
    authorised = token and constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {token}")
    if not authorised and not request.user.is_superuser:
        raise Http404
    return HttpResponse(metrics.render(), content_type=CONTENT_TYPE_LATEST)


@require_safe
def status_page(request: HttpRequest) -> HttpResponse:
    """Anyone signed in sees whether work is being done. An admin also sees the machines."""
    context: dict[str, object] = {"status": status(), "stages": metrics.stage_times()}
    if request.user.is_superuser:
        context |= {"workers": Worker.objects.alive().order_by("host", "pid"), "findings": checks.run(checks.SERVICES)}
    return render(request, "ops/status.html", context)
