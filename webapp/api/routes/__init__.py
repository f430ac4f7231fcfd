"""Our own API. A route parses, calls the service that the pages call, and presents the result."""

from importlib.metadata import version

from ninja import NinjaAPI
from ninja.openapi.docs import Swagger

from webapp.api import failures
from webapp.api.routes import batches, faces, gallery, people, photos

DESCRIPTION = """Enroll people, analyse photos, and fetch each face's ranking, mask and reconstruction.

A key belongs to one gallery. Make one in the gallery's settings or with `facemend key create`, and enter it under
**Authorize** to try the routes here. CompreFace's routes are under `/api/v1/`, and take the same keys.
"""

api = NinjaAPI(
    title="Facemend",
    version=version("facemend"),
    description=DESCRIPTION,
    urls_namespace="api",
    docs=Swagger({"defaultModelsExpandDepth": 0, "validatorUrl": None}),
    docs_url=None,
)
for module in (photos, faces, people, batches, gallery):
    api.add_router("", module.router, tags=[module.__name__.rpartition(".")[2]])
for kind in list(api._exception_handlers):
    api.add_exception_handler(kind, lambda request, error: failures.respond(error))  # type: ignore[arg-type]
