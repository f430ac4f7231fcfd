"""Declare a route together with the scopes that it needs, so that no route can be without a key check."""

from collections.abc import Callable
from inspect import getdoc
from typing import Annotated, Any

from django.http import HttpRequest
from ninja import Path, Router
from ninja.security import APIKeyHeader

from webapp.api import bodies, keys, schemas
from webapp.api.models import ApiKey, Scope
from webapp.errors import Refusal
from webapp.photos.models import Batch

View = Callable[..., Any]
PathId = Annotated[int, Path(ge=1, le=2**53)]

ANY = (Scope.RECOGNISE, Scope.ENROLL, Scope.MANAGE, Scope.WIPE)
PHOTOS = (Scope.RECOGNISE, Scope.ENROLL, Scope.MANAGE)
SENDERS = {Batch.Kind.ANALYSE: Scope.RECOGNISE, Batch.Kind.ENROL: Scope.ENROLL}
ERRORS = dict.fromkeys((400, 401, 403, 404, 409, 413, 422, 429, 503), schemas.Error)


class Request(HttpRequest):
    auth: ApiKey


class Key(APIKeyHeader):
    param_name = "X-API-Key"

    def __init__(self, scopes: tuple[Scope, ...], largest: int) -> None:
        super().__init__()
        self.scopes, self.largest = scopes, largest
        self.parameters: list[str] = []

    def authenticate(self, request: HttpRequest, key: str | None) -> ApiKey:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        found = keys.authorise(key or (token if scheme.lower() == "bearer" else ""), *self.scopes)
        bodies.admit(request, self.largest)
        # Were it passed over, a misspelt filter would list everything, and `DELETE /people?name=Ada` delete everyone.
        if unknown := [name for name in request.GET if name not in self.parameters]:
            known = ", ".join(self.parameters) or "none"
            raise Refusal(f"This route has no query parameter “{unknown[0][:100]}”. It takes {known}.")
        return found


class Routes(Router):
    def route(
        self, line: str, scopes: tuple[Scope, ...], gives: dict[int, Any] | str, *, largest: int = bodies.SMALL
    ) -> Callable[[View], View]:
        """`line` is the method and the path. Any one of `scopes` will do. `gives` is schemas, or a file's type."""
        method, path = line.split()
        file = (
            {"content": {gives: {"schema": {"type": "string", "format": "binary"}}}} if isinstance(gives, str) else {}
        )

        def declare(view: View) -> View:
            summary, _, more = (getdoc(view) or "").partition("\n\n")
            key = Key(scopes, largest)
            self.api_operation(
                [method],
                path,
                auth=key,
                response=({200: None} if isinstance(gives, str) else gives) | ERRORS,
                operation_id=view.__name__,
                summary=summary.removesuffix("."),
                description=f"{more}\n\nScope: {' or '.join(f'`{scope}`' for scope in scopes)}.".strip(),
                openapi_extra={"responses": {200: file}} if file else None,
            )(view)
            for model in self.path_operations[path].operations[-1].models:
                if model.__ninja_param_source__ == "query":
                    key.parameters += model.__ninja_flatten_map__
            return view

        return declare


def readable_kinds(key: ApiKey) -> list[Batch.Kind]:
    """A key reads the kind of photos that it may send, and with `manage` both."""
    return [kind for kind, scope in SENDERS.items() if key.allows(scope, Scope.MANAGE)]


def require_reader(key: ApiKey, batch: Batch) -> None:
    keys.require(key, SENDERS[Batch.Kind(batch.kind)], Scope.MANAGE)
