from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, include, path, re_path
from django.views.decorators.csrf import csrf_exempt
from django.views.generic import RedirectView

from webapp.api import failures, views
from webapp.api.routes import api
from webapp.errors import Refusal

NO_ROUTE = Refusal("There is no such route. /api/docs lists them.", "not_found")


def _for_programs(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Keys take the place of signing in, and a wrong method gets the same shape of error as all else."""

    @wraps(view)
    def answer(request: HttpRequest, **parts: Any) -> HttpResponse:
        response = view(request, **parts)
        if response.status_code == 405:
            allowed = response["Allow"]
            response = failures.respond(Refusal(f"This path takes {allowed}.", "wrong_method"))
            response["Allow"] = allowed
        return response

    return csrf_exempt(login_not_required(answer))


_routes, _app, _namespace = api.urls
for _route in _routes:
    assert isinstance(_route, URLPattern)
    _route.callback = _for_programs(_route.callback)

urlpatterns = [
    path("galleries/<int:pk>/keys/", views.gallery_keys, name="gallery-keys"),
    path("keys/<int:pk>/revoke/", views.revoke, name="key-revoke"),
    path("api/", login_not_required(RedirectView.as_view(pattern_name="api-docs")), name="api-home"),
    re_path("^api/docs/?$", views.docs, name="api-docs"),
    path("api/v1/", include("webapp.api.compreface.urls")),
    path("api/", (_routes, _app, _namespace)),
    re_path("^api/", _for_programs(lambda request: failures.respond(NO_ROUTE)), name="api-elsewhere"),
]
