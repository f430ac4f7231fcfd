"""Remove stored files once the rows that own them are gone. A note in the database outlasts a crash in between."""

from collections.abc import Sequence
from contextlib import suppress

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet

from webapp.photos import pictures
from webapp.photos.models import Discarded, Result


def discard(folder: str) -> None:
    """Remove a folder of the storage with all that is in it, or a single file."""
    try:
        folders, files = default_storage.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        folders, files = [], []
    for name in folders:
        discard(f"{folder}/{name}")
    for name in files:
        default_storage.delete(f"{folder}/{name}")
    default_storage.delete(folder)


def purge(notes: Sequence[Discarded]) -> None:
    """A folder that cannot be removed now keeps its note, and the sweep comes back to it."""
    removed = []
    for note in notes:
        with suppress(OSError):
            discard(note.folder)
            removed.append(note.pk)
    Discarded.objects.filter(pk__in=removed).delete()


def discard_on_commit(folders: Sequence[str]) -> None:
    notes = Discarded.objects.bulk_create(Discarded(folder=folder) for folder in folders)
    transaction.on_commit(lambda: purge(notes), robust=True)


def forget_likeness(results: QuerySet[Result]) -> None:
    """A restoration guided by a person's enrolled photos holds their pixels, so it goes when one of them does."""
    guided = list(results.order_by().values_list("pk", "run__folder", "number").distinct())
    reason = "The restoration was deleted, because an enrolled photo that it drew on was deleted or moved."
    Result.objects.filter(pk__in=[pk for pk, _, _ in guided]).update(like=None, patch=None, not_restored=reason)
    discard_on_commit([pictures.patch_name(folder, number) for _, folder, number in guided])
