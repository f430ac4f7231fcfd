"""The job's state machine. Each step is a conditional UPDATE, so two processes never both take it.

queued -> running -> done | failed, and running -> queued after an outage or the death of a worker. Cancelling or
deleting a running job needs no message: its worker finds, when it comes to store the result, that the job is gone.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from webapp.jobs.models import Job

MOST_CRASHES = 3
MOST_ATTEMPTS = 12


class JobLost(Exception):
    """The job was cancelled, deleted or given to another worker while this one was on it."""


def claim(worker: str) -> Job | None:
    """Take the most urgent job that is due, oldest first."""
    while True:
        now = timezone.now()
        due = Job.objects.filter(state=Job.State.QUEUED, due__lte=now)
        job = due.order_by("priority", "id").first()
        if job is None:
            return None
        job.state, job.worker, job.started, job.attempts = Job.State.RUNNING, worker, now, job.attempts + 1
        if due.filter(pk=job.pk).update(state=job.state, worker=worker, started=now, attempts=F("attempts") + 1):
            return job


def held(job: Job) -> QuerySet[Job]:
    """The job's row, for as long as it is still this run's."""
    return Job.objects.filter(pk=job.pk, state=Job.State.RUNNING, worker=job.worker, started=job.started)


@contextmanager
def finishing(job: Job, result: Any = None) -> Iterator[None]:
    """A transaction that ends the job together with the rows written in it, so they are written exactly once."""
    with _step(job, state=Job.State.DONE, result=result, finished=timezone.now()):
        yield


@contextmanager
def continuing(job: Job, **args: Any) -> Iterator[None]:
    """A transaction that stores one part of a long job, and queues the rest with `args` behind more urgent work."""
    with _step(job, state=Job.State.QUEUED, args=job.args | args, attempts=0, crashes=0):
        yield


def fail(job: Job, reason: str, code: str) -> bool:
    changes = {"state": Job.State.FAILED, "error": reason, "result": {"code": code}, "finished": timezone.now()}
    return bool(held(job).update(**changes))


def postpone(job: Job, cause: str) -> None:
    """Put the job back after an outage, for longer each time. It fails after about eight minutes of them."""
    if job.attempts >= MOST_ATTEMPTS:
        fail(job, f"{cause} Retry this once that is mended.", "unavailable")
    else:
        pause = timedelta(seconds=min(2 ** (job.attempts - 1), 90))
        held(job).update(state=Job.State.QUEUED, due=timezone.now() + pause)


def rescue(job: Job) -> None:
    """Put back a job whose worker died, unless the job seems to be the cause."""
    if job.crashes + 1 >= MOST_CRASHES:
        fail(job, f"Work on this stopped its worker {MOST_CRASHES} times. It may need more memory.", "crashed")
    else:
        held(job).update(state=Job.State.QUEUED, crashes=F("crashes") + 1)


@contextmanager
def _step(job: Job, **changes: Any) -> Iterator[None]:
    with transaction.atomic():
        if not held(job).update(**changes):
            raise JobLost
        yield
