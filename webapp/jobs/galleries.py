"""The galleries that a worker holds in memory, brought up to date before each use."""

import time
from collections.abc import Iterable
from datetime import timedelta
from itertools import islice

from django.db import transaction
from django.utils import timezone

from recovery import identify
from recovery.identify.descriptors import PhotoDescriptor
from recovery.pipeline import People
from webapp.errors import Refusal
from webapp.galleries.models import Gallery
from webapp.jobs import queue
from webapp.jobs.claims import NotYet
from webapp.jobs.models import Job, Worker
from webapp.photos.models import Enrolment

CHUNK = 500
FORGET_AFTER_SECONDS = 6 * 3600


class Held:
    """One gallery under one descriptor. In the engine's `gallery`, entries and names are row ids as text.

    `foreign` holds the enrolments that another descriptor described. They are left out, and so it cannot be used.
    """

    def __init__(self, row: Gallery, descriptor: identify.Descriptor) -> None:
        self.id, self.cropped, self.created = row.pk, row.cropped, row.created
        self.descriptor = descriptor
        self.gallery = descriptor.gallery()
        self.people = People(descriptor, self.gallery, row.cropped)
        self.foreign: set[int] = set()
        self.used = time.monotonic()
        self._revision: int | None = None
        self._owners: dict[int, int] = {}
        self._newest = 0

    def catch_up(self, revision: int) -> None:
        if revision == self._revision:
            return
        rows = Enrolment.objects.filter(gallery=self.id).order_by()
        if self._revision is not None and not self.foreign:
            # Each enrolment raises the revision by one, so when the new ones account for it nothing else changed.
            new = list(rows.filter(pk__gt=self._newest).values_list("pk", "gallery__revision"))
            if new and new[0][1] - self._revision == len(new) and rows.count() == len(self._owners) + len(new):
                self._load(pk for pk, _ in new)
                self._revision = new[0][1]
                return
        present = {pk: (person, key) for pk, person, key in rows.values_list("pk", "person", "descriptor")}
        self.foreign = {pk for pk, (_, key) in present.items() if key != self.descriptor.key}
        for pk in self._owners.keys() - (present.keys() - self.foreign):
            del self._owners[pk]
            self.gallery.remove(str(pk))
        self._load(pk for pk in sorted(present.keys() - self.foreign) if self._owners.get(pk) != present[pk][0])
        self._revision = revision

    def _load(self, ids: Iterable[int]) -> None:
        ids = iter(ids)
        while chunk := list(islice(ids, CHUNK)):
            rows = Enrolment.objects.filter(pk__in=chunk).values_list("pk", "person", "descriptor", "template")
            for pk, person, key, template in rows:
                if key != self.descriptor.key:
                    self.foreign.add(pk)
                    continue
                if template:
                    self.gallery.add(str(pk), str(person), identify.Template.from_bytes(template))
                self._owners[pk], self._newest = person, max(pk, self._newest)


class Galleries:
    """After a switch of descriptor, a gallery answers with the old one until all of it has been described anew."""

    def __init__(self) -> None:
        self._held: dict[int, Held] = {}
        self._descriptors: dict[str, PhotoDescriptor] = {}

    @property
    def descriptor(self) -> PhotoDescriptor:
        """The descriptor that is chosen now."""
        descriptor = identify.load_descriptor()
        return self._descriptors.setdefault(descriptor.key, descriptor)

    def wanted(self, cropped: bool) -> identify.Descriptor:
        return identify.crop_descriptor() if cropped else self.descriptor

    def get(self, gallery_id: int) -> Held:
        """The gallery as it is at this moment. Raises `NotYet` while no one descriptor covers all of it."""
        row = Gallery.objects.filter(pk=gallery_id).only("cropped", "revision", "created").first()
        if row is None:
            self._held.pop(gallery_id, None)
            raise Refusal("This gallery was deleted.", "not_found")
        wanted, held = self.wanted(row.cropped), self._held.get(gallery_id)
        if held and (held.cropped, held.created) != (row.cropped, row.created):
            held = None
        if held:
            held.catch_up(row.revision)
        if not held or held.foreign or not len(held.gallery):
            descriptor = self._covering(row) or wanted
            if not held or held.descriptor.key != descriptor.key:
                held = self._held[gallery_id] = Held(row, descriptor)
                held.catch_up(row.revision)
        if held.foreign or held.descriptor.key != wanted.key:
            request_reindex(gallery_id, required=bool(held.foreign))
        if held.foreign:
            raise NotYet
        held.used = time.monotonic()
        return held

    def tidy(self) -> None:
        """For idle moments: drop deleted faces and unused galleries from memory, and refit what has changed much."""
        revisions = dict(Gallery.objects.filter(pk__in=self._held).values_list("pk", "revision"))
        for pk, held in list(self._held.items()):
            if pk not in revisions or time.monotonic() - held.used > FORGET_AFTER_SECONDS:
                del self._held[pk]
                continue
            held.catch_up(revisions[pk])
            if held.gallery.stale and not held.foreign:
                held.gallery.refresh()

    def reindex_all(self) -> None:
        keys = Enrolment.objects.order_by().values_list("gallery", "gallery__cropped", "descriptor").distinct()
        for gallery_id in {pk for pk, cropped, key in keys if key != self.wanted(cropped).key}:
            request_reindex(gallery_id)

    def _covering(self, row: Gallery) -> identify.Descriptor | None:
        """The descriptor that made all of the gallery's templates, if there is one and we have it."""
        keys = set(row.enrolments.order_by().values_list("descriptor", flat=True).distinct())
        if len(keys) != 1 or row.cropped:
            return None
        (key,) = keys
        if key not in self._descriptors and (builtin := identify.load_descriptor("builtin")).key == key:
            return builtin
        return self._descriptors.get(key)


def workers_agree() -> bool:
    """Workers with different descriptors would re-index a gallery back and forth for ever."""
    return Worker.objects.alive().filter(ready=True).values("descriptor_key").distinct().count() <= 1


def request_reindex(gallery_id: int, *, required: bool = False) -> None:
    jobs = Job.objects.filter(kind="reindex", args__gallery=gallery_id)
    if jobs.filter(state__in=Job.UNFINISHED, priority=Job.Priority.GALLERY).exists() or not workers_agree():
        return
    recent = jobs.filter(state=Job.State.FAILED, finished__gt=timezone.now() - timedelta(minutes=10))
    if not (failed := recent.first()):
        with transaction.atomic():
            queue.enqueue("reindex", gallery=gallery_id)
    elif required:
        raise Refusal(f"This gallery could not be prepared for the new descriptor. {failed.error}", "bad_model")
