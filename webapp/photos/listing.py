"""The queries behind lists of batches, files and faces. Each costs the same number of queries at any size."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Case, Count, Exists, OuterRef, Q, QuerySet, Subquery, When
from django.http import QueryDict
from django.utils import timezone

from webapp.galleries.models import Gallery
from webapp.galleries.services import search_people
from webapp.jobs.models import Job
from webapp.pages import number
from webapp.photos.models import Batch, Photo, Sighting

State = Job.State
HIDDEN = {
    "none": ("Not hidden", Q(occluded__lt=0.05)),
    "some": ("5 to 30% hidden", Q(occluded__gte=0.05, occluded__lt=0.3)),
    "much": ("30 to 60% hidden", Q(occluded__gte=0.3, occluded__lt=0.6)),
    "most": ("Over 60% hidden", Q(occluded__gte=0.6)),
}
FILE_STATES = {
    "all": Q(),
    "done": Q(job__state=State.DONE),
    "waiting": Q(job__state__in=Job.UNFINISHED),
    "problems": ~Q(skipped="") | Q(job__state=State.FAILED),
    "cancelled": Q(job__state=State.CANCELLED),
    "warnings": Q(enrolment__flagged=True),
}
PICKS_FIRST = Case(When(choices__isnull=False, then=0), default=1)
PACE_SAMPLE = 30


@dataclass(frozen=True)
class Progress:
    """How many of a batch's files are in each state. An archive counts only until it is unpacked.

    `ahead` is the number of other jobs that go first, while none of the batch's own is being worked on.
    """

    total: int
    done: int
    waiting: int
    failed: int
    skipped: int
    cancelled: int
    ahead: int
    time_left: timedelta | None

    @property
    def settled(self) -> int:
        return self.total - self.waiting

    @property
    def problems(self) -> int:
        return self.failed + self.skipped

    @property
    def signature(self) -> str:
        return f"{self.total}-{self.done}-{self.waiting}-{self.failed}-{self.ahead}"

    @property
    def time_left_in_words(self) -> str:
        if self.time_left is None:
            return ""
        seconds = self.time_left.total_seconds()
        if seconds < 55:
            return f"about {5 * int(seconds // 5 + 1)} seconds left"
        minutes = round(seconds / 60)
        return f"about {minutes // 60} h {minutes % 60} min left" if minutes >= 90 else f"about {minutes} min left"


def progress(batch: Batch) -> Progress:
    counts: Counter[str | None] = Counter()
    for state, is_archive, count in (
        batch.photos.order_by().values_list("job__state", "is_archive").annotate(count=Count("*"))
    ):
        counts[state] += 0 if is_archive and state == State.DONE else count
    waiting = counts[State.QUEUED] + counts[State.RUNNING]
    before = _queued_before(batch) if waiting else 0
    return Progress(
        total=counts.total(),
        done=counts[State.DONE],
        waiting=waiting,
        failed=counts[State.FAILED],
        skipped=counts[None],
        cancelled=counts[State.CANCELLED],
        ahead=0 if counts[State.RUNNING] or counts[State.DONE] else max(before - counts[State.QUEUED], 0),
        time_left=_time_for(before, batch) if waiting else None,
    )


def _queued_before(batch: Batch) -> int:
    """How many jobs wait, up to this batch's last."""
    last = batch.photos.filter(FILE_STATES["waiting"]).values_list("job", "job__priority").last()
    if not last:
        return 0
    first = Q(priority__lt=last[1]) | Q(priority=last[1], pk__lte=last[0])
    return Job.objects.filter(first, state=State.QUEUED).count()


def _time_for(jobs: int, batch: Batch) -> timedelta | None:
    """At the pace of the latest ones of any batch."""
    now = timezone.now()
    recent = Job.objects.filter(finished__gt=max(now - timedelta(minutes=2), batch.created)).exclude(started=None)
    times = list(filter(None, recent.order_by("-finished").values_list("finished", flat=True)[:PACE_SAMPLE]))
    return (now - times[-1]) / len(times) * jobs if len(times) >= 3 else None


def summarised(batches: QuerySet[Batch]) -> QuerySet[Batch]:
    """Batches that hold files, with their number, and the first file and face of each."""
    photos = Photo.objects.filter(batch=OuterRef("pk")).order_by().values("batch")
    faces = Sighting.objects.filter(batch=OuterRef("pk")).exclude(result=None).order_by("id")
    return (
        batches.filter(Exists(photos))
        .select_related("owner")
        .annotate(
            file_count=Subquery(photos.annotate(count=Count("*")).values("count")),
            first_file=Subquery(photos.order_by("id").values("name")[:1]),
            cover=Subquery(faces.values("result")[:1]),
            enrolled_cover=Subquery(photos.exclude(enrolment=None).order_by("id").values("enrolment")[:1]),
            last_state=Subquery(photos.exclude(job=None).order_by("-id").values("job__state")[:1]),
        )
    )


def files(photos: QuerySet[Photo]) -> QuerySet[Photo]:
    """Photos with all that their rows show."""
    photos = photos.exclude(is_archive=True, job__state=State.DONE)
    related = photos.select_related("job", "person", "enrolment__lookalike")
    return related.defer("enrolment__template", "enrolment__landmarks", "job__args")


def tiles(sightings: QuerySet[Sighting]) -> QuerySet[Sighting]:
    """Faces with all that their tiles show."""
    fields = ("status", "occluded", "result", "revision", "group", "gallery", "batch", "person__name", "photo__name")
    return sightings.select_related("person", "photo").only(*fields)


def filtered(sightings: QuerySet[Sighting], gallery: Gallery | None, parameters: QueryDict) -> QuerySet[Sighting]:
    """The faces that a grid's filters let through: `status`, `hidden`, and a `person` id or a name in `q`."""
    status = parameters.get("status")
    if status in Sighting.Status.values and status != Sighting.Status.DROPPED:
        sightings = sightings.filter(status=status)
    else:
        sightings = sightings.exclude(status=Sighting.Status.DROPPED)
    if hidden := HIDDEN.get(parameters.get("hidden", "")):
        sightings = sightings.filter(hidden[1])
    if person := number(parameters, "person"):
        sightings = sightings.filter(person=person)
    if gallery and (query := parameters.get("q", "").strip()):
        sightings = sightings.filter(person__in=search_people(gallery, query).order_by().values("pk"))
    return sightings


def filter_choices() -> dict:
    hidden = (Sighting.Status.DROPPED, Sighting.Status.FOUND)
    return {
        "statuses": [choice for choice in Sighting.Status.choices if choice[0] not in hidden],
        "hidden_shares": [(name, label) for name, (label, _) in HIDDEN.items()],
    }
