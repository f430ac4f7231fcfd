"""Request bodies from programs: refused by their stated size before they are read, and taken when they come chunked."""

import tempfile

from django.conf import settings
from django.http import HttpRequest

from recovery.archives import MAX_UNPACKED
from recovery.images import MAX_BYTES
from webapp.errors import Refusal

FORM_OVERHEAD = 100_000
SMALL = 2_000_000
PHOTO = MAX_BYTES + FORM_OVERHEAD
ARCHIVE = MAX_UNPACKED + FORM_OVERHEAD
BLOCK = 1 << 16


def admit(request: HttpRequest, limit: int) -> None:
    """Call this once the sender is authorised, before anything reads the body."""
    stated = request.META.get("CONTENT_LENGTH") or ""
    if not stated and "Transfer-Encoding" in request.headers and request.META.get("wsgi.input_terminated"):
        stated = request.META["CONTENT_LENGTH"] = str(_spool(request, limit))
    if stated.isdecimal() and int(stated) > limit:
        raise Refusal(f"This request is larger than the limit of {limit // 10**6:,} MB.", "too_large")


def _spool(request: HttpRequest, limit: int) -> int:
    """Django reads a body of no stated length as empty, and that is how Node's clients send a file from a stream."""
    spool = tempfile.SpooledTemporaryFile(SMALL, dir=str(settings.FILE_UPLOAD_TEMP_DIR))  # noqa: SIM115
    request._stream = spool  # type: ignore[assignment]
    while spool.tell() <= limit and (block := request.META["wsgi.input"].read(BLOCK)):
        spool.write(block)
    size = spool.tell()
    spool.seek(0)
    return size
