"""The job's state machine. Each step is a conditional UPDATE, so two processes never both take it.

queued -> running -> done | failed, and running -> queued after an outage or the death of a worker. Cancelling or
deleting a running job needs no message: its worker finds, when it comes to store the result, that the job is gone.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from webapp.jobs.models import Job

MOST_CRASHES = 3
MOST_ATTEMPTS = 12


class JobLost(Exception):
    """The job was cancelled, deleted or given to another worker while this one was on it."""


class NotYet(Exception):
    """The job must wait for other work, through no fault of its own."""


def claim(worker: str, *, least: int = Job.Priority.BULK) -> Job | None:
    """Take the most urgent job that is due, oldest first, of priority `least` or better."""
    while True:
        now = timezone.now()
        due = Job.objects.filter(state=Job.State.QUEUED, due__lte=now, priority__lte=least)
        job = due.order_by("priority", "id").first()
        if job is None:
            return None
        job.state, job.worker, job.started, job.attempts = Job.State.RUNNING, worker, now, job.attempts + 1
        if due.filter(pk=job.pk).update(
            state=job.state, worker=worker, started=now, deadline=_deadline(), attempts=F("attempts") + 1
        ):
            return job


def renew(job: Job) -> None:
    """Note that a long job has got further: its time limit starts afresh, and earlier crashes are forgiven."""
    if not _held(job).update(deadline=_deadline(), crashes=0):
        raise JobLost


@contextmanager
def finishing(job: Job, result: Any = None, *, error: str = "") -> Iterator[None]:
    """A transaction that ends the job together with the rows written in it, so they are written exactly once."""
    state = Job.State.FAILED if error else Job.State.DONE
    with transaction.atomic():
        if not _held(job).update(state=state, result=result, error=error, finished=timezone.now()):
            raise JobLost
        yield
    job.state = state


def fail(job: Job, reason: str, code: str) -> bool:
    """False if the job was lost before."""
    changes = {"state": Job.State.FAILED, "error": reason, "result": {"code": code}, "finished": timezone.now()}
    return bool(_held(job).update(**changes))


def put_back(job: Job) -> None:
    """Queue the job again for a moment later, as if this attempt had not been."""
    due = timezone.now() + timedelta(seconds=1)
    _held(job).update(state=Job.State.QUEUED, due=due, attempts=F("attempts") - 1)


def postpone(job: Job, cause: str) -> None:
    """Put the job back after an outage, for longer each time. It fails after about eight minutes of them."""
    if job.attempts >= MOST_ATTEMPTS:
        fail(job, f"{cause} Retry this once that is mended.", "unavailable")
    else:
        pause = timedelta(seconds=min(2 ** (job.attempts - 1), 90))
        _held(job).update(state=Job.State.QUEUED, due=timezone.now() + pause)


def rescue(job: Job) -> None:
    """Put back a job whose worker died, unless the job seems to be the cause."""
    if job.crashes + 1 >= MOST_CRASHES:
        fail(job, f"Work on this stopped its worker {MOST_CRASHES} times. It may need more memory.", "crashed")
    else:
        _held(job).update(state=Job.State.QUEUED, crashes=F("crashes") + 1)


def _held(job: Job) -> QuerySet[Job]:
    """The job's row, for as long as it is still this attempt's."""
    return Job.objects.filter(pk=job.pk, state=Job.State.RUNNING, worker=job.worker, started=job.started)


def _deadline() -> datetime:
    return timezone.now() + timedelta(seconds=settings.JOB_SECONDS)
