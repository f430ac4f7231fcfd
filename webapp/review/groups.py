"""Unknown faces, grouped by likeness so that each group can be named at once."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import QuerySet

from webapp.galleries.models import Gallery
from webapp.jobs import queue
from webapp.jobs.models import Job
from webapp.photos.models import Sighting


def ungrouped(gallery: Gallery) -> QuerySet[Sighting]:
    """The faces to group: all that are unknown and undecided."""
    return gallery.sightings.filter(status=Sighting.Status.UNKNOWN)


@transaction.atomic
def save_groups(gallery: Gallery, groups: Sequence[Sequence[int]]) -> None:
    """Replace the gallery's groups, each a list of sighting ids. A face on its own is no group."""
    gallery.sightings.filter(group__isnull=False).update(group=None)
    for members in groups:
        if len(members) > 1:
            Sighting.objects.filter(pk__in=members, status=Sighting.Status.UNKNOWN).update(group=min(members))


@transaction.atomic
def request_grouping(gallery: Gallery) -> Job:
    job = Job.objects.filter(pk=gallery.group_job_id or 0, state__in=Job.UNFINISHED).first()
    gallery.group_job = job or queue.enqueue("group", gallery=gallery.pk)
    gallery.save(update_fields=["group_job"])
    return gallery.group_job


def is_stale(gallery: Gallery) -> bool:
    """Whether unknown faces have come since the last grouping."""
    newest = ungrouped(gallery).order_by("-id").values_list("result__run__created", flat=True).first()
    return newest is not None and (not gallery.group_job or gallery.group_job.created < newest)
