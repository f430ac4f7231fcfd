"""Tell an outage, which passes and is worth a retry, from a fault of the request or the job."""

import errno
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import IntegrityError, InterfaceError, OperationalError, connection

DISK_FULL = "The server's disk is full."
NO_DATABASE = "The database cannot be reached."
NO_STORAGE = "The file storage cannot be reached."
OVERTAKEN = "Something that this needs was changed at the same moment."

log = logging.getLogger(__name__)


def outage(error: BaseException) -> str:
    """A sentence that names the outage behind `error`, or an empty string if it is none."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return DISK_FULL
    # PostgreSQL lets a deletion run beside the storing of a result that refers to it, and refuses the later of the two.
    if isinstance(error, IntegrityError | OperationalError) and re.search("foreign key|deadlock", str(error)):
        return OVERTAKEN
    if isinstance(error, OperationalError | InterfaceError):
        return DISK_FULL if "disk is full" in str(error) or "No space left" in str(error) else NO_DATABASE
    if type(error).__module__.startswith(("boto", "s3transfer")):
        return NO_STORAGE
    return ""


@contextmanager
def surviving() -> Iterator[None]:
    """For a step that is repeated anyway: log its failure and go on, with a fresh connection."""
    try:
        yield
    except Exception as error:
        log.warning("%s %s", outage(error) or "A background step failed.", error, exc_info=not outage(error))
        connection.close()
