"""The queue, the workers that serve it, and running totals for the metrics."""

from datetime import timedelta

from django.db import models
from django.utils import timezone

HEARTBEAT_SECONDS = 2
QUIET_AFTER = timedelta(seconds=30)


class Job(models.Model):
    """One piece of background work. `kind` names its handler and `args` are the handler's arguments.

    A queued job may start once it is `due`. A running one fails if its worker is still on it at the `deadline`.
    """

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    class Priority(models.IntegerChoices):
        """A person who waits goes first. Filling a gallery goes ahead of bulk searches, which depend on it."""

        WAITING = 0
        GALLERY = 5
        BULK = 10

    UNFINISHED = (State.QUEUED, State.RUNNING)

    kind = models.CharField(max_length=32)
    args = models.JSONField(default=dict)
    priority = models.SmallIntegerField(default=Priority.WAITING)
    state = models.CharField(max_length=16, choices=State.choices, default=State.QUEUED)
    worker = models.CharField(max_length=32, blank=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    crashes = models.PositiveSmallIntegerField(default=0)
    result = models.JSONField(null=True, blank=True)
    error = models.TextField(blank=True)
    created = models.DateTimeField(default=timezone.now)
    due = models.DateTimeField(default=timezone.now)
    started = models.DateTimeField(null=True, blank=True)
    deadline = models.DateTimeField(null=True, blank=True)
    finished = models.DateTimeField(null=True, blank=True, db_index=True)

    class Meta:
        indexes = [models.Index(fields=["state", "priority", "id"], name="job_queue")]

    @property
    def is_finished(self) -> bool:
        return self.state not in self.UNFINISHED


class WorkerQuerySet(models.QuerySet["Worker"]):
    def alive(self) -> "WorkerQuerySet":
        return self.filter(seen__gt=timezone.now() - QUIET_AFTER)


class Worker(models.Model):
    """A process that runs jobs. It writes `seen` every few seconds, and is `ready` once its models are loaded."""

    id = models.CharField(max_length=32, primary_key=True)
    host = models.CharField(max_length=255)
    pid = models.IntegerField()
    ready = models.BooleanField(default=False)
    descriptor = models.CharField(max_length=255, blank=True)
    descriptor_key = models.CharField(max_length=64, blank=True)
    notice = models.TextField(blank=True)
    started = models.DateTimeField(default=timezone.now)
    seen = models.DateTimeField(default=timezone.now)

    objects = WorkerQuerySet.as_manager()


class Tally(models.Model):
    """How often a stage of work has run in any worker, ever, and for how long."""

    name = models.CharField(max_length=64, primary_key=True)
    count = models.BigIntegerField(default=0)
    seconds = models.FloatField(default=0)
