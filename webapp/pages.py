"""What every page shares: paging, reading parameters, downloads, and showing a service's refusal."""

from collections.abc import Iterable
from pathlib import PurePosixPath

from django.contrib import messages
from django.contrib.auth.models import User
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.deprecation import MiddlewareMixin
from django.utils.functional import SimpleLazyObject
from django.utils.http import content_disposition_header, url_has_allowed_host_and_scheme
from django_htmx.middleware import HtmxDetails

from webapp.errors import Conflict, Refusal
from webapp.jobs.status import status

PAGE_SIZE = 60


class Request(HttpRequest):
    """The type of a request that has passed the sign-in check. `galleries.access` sets the two rights."""

    user: User
    htmx: HtmxDetails
    may_review: bool
    may_manage: bool


def service(request: HttpRequest) -> dict:
    """Context processor: the workers' state, fetched only by the templates that show it."""
    return {"service": SimpleLazyObject(status)}


def paged_values(request: HttpRequest, values: QuerySet, size: int, *, parameter: str = "page") -> Page:
    """The page that the query string names, with `previous_url`, `next_url` and `links` to others."""
    paginator = Paginator(values, size)
    page = paginator.get_page(request.GET.get(parameter))

    def url(number: int | str) -> str:
        query = request.GET.copy()
        query[parameter] = str(number)
        query.pop("seen", None)
        return f"?{query.urlencode()}" if isinstance(number, int) and 1 <= number <= paginator.num_pages else ""

    links = [(number, url(number)) for number in paginator.get_elided_page_range(page.number, on_ends=1)]
    vars(page).update(previous_url=url(page.number - 1), next_url=url(page.number + 1), links=links)
    return page


def paged(request: HttpRequest, rows: QuerySet, size: int = PAGE_SIZE, *, parameter: str = "page") -> Page:
    """A page of model rows. Their ids are found first, so that a late page joins no row that it skips."""
    page = paged_values(request, rows.values_list("pk", flat=True), size, parameter=parameter)
    page.object_list = list(rows.filter(pk__in=list(page.object_list)))
    return page


def number(parameters: QueryDict, name: str) -> int | None:
    """A parameter that is a whole number of a size that the database takes, else None."""
    return whole(parameters.get(name, ""))


def row_id(parameters: QueryDict, name: str) -> int:
    """The id that a parameter gives, or 0, which no row has."""
    return number(parameters, name) or 0


def whole(text: str) -> int | None:
    return int(text) if text.isascii() and text.isdigit() and len(text) < 18 else None


def back(request: HttpRequest) -> HttpResponse:
    """Return to the page that sent the request."""
    referrer = request.headers.get("Referer", "")
    return redirect(referrer if url_has_allowed_host_and_scheme(referrer, {request.get_host()}) else "home")


def confirm(
    request: HttpRequest, question: str, consequence: str, button: str, cancel: str, **more: str
) -> HttpResponse:
    """A page that asks before something that cannot be undone. It posts to its own address."""
    context = {"question": question, "consequence": consequence, "button": button, "cancel": cancel, **more}
    return render(request, "parts/confirm.html", context)


def download(
    content: bytes | Iterable[str] | Iterable[bytes], content_type: str, name: str, suffix: str
) -> HttpResponseBase:
    """An attachment, named after the last part of a user's `name`."""
    stem = "".join(letter for letter in PurePosixPath(name).name[:100] if letter not in '\\/:*?"<>|;').strip(". ")
    response_class = HttpResponse if isinstance(content, bytes) else StreamingHttpResponse
    response = response_class(content, content_type=content_type)
    response["Content-Disposition"] = content_disposition_header(True, f"{stem or 'facemend'}{suffix}")
    return response


class RefusalMiddleware(MiddlewareMixin):
    """A refusal goes back to the page that asked: as a message after a form, or as plain text to a script."""

    def process_exception(self, request: Request, error: Exception) -> HttpResponse | None:
        if not isinstance(error, Refusal):
            return None
        if request.method == "POST" and not request.htmx:
            messages.error(request, str(error))
            return back(request)
        code = 409 if isinstance(error, Conflict) else 400
        return HttpResponse(str(error), content_type="text/plain; charset=utf-8", status=code)
