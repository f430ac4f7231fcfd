"""The audit log's one writer. An `actor`, here and in every service, is a user name or a label such as `API key 3`."""

import getpass
from typing import TYPE_CHECKING

from django.db.models import Model

from webapp.accounts.models import AuditEvent

if TYPE_CHECKING:
    from webapp.galleries.models import Gallery

Action = AuditEvent.Action


def record(actor: str, action: str, detail: str, gallery: "Gallery | None" = None, **links: Model | None) -> None:
    """Log an act. `detail` names no enrolled person and no file: link the `person`, `photo` or `batch` instead."""
    AuditEvent.objects.create(actor=actor[:200], action=action, detail=detail[:300], gallery=gallery, **links)


def operator() -> str:
    """The actor of a command. A container's user may have no name."""
    try:
        return f"{getpass.getuser()} (command line)"
    except (KeyError, OSError):
        return "command line"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"
