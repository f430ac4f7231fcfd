"""The asking side of the queue: add jobs, wait for them, cancel and retry them."""

import logging
import time
import uuid
from collections.abc import Mapping
from typing import Any

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from webapp.jobs.models import Job

CALLS_FOLDER = "calls"
# Workers go on to the next job by themselves, so a queue this long needs no more nudges.
ENOUGH_NUDGES = 16
BROKER_PAUSE_SECONDS = 2

log = logging.getLogger(__name__)
_broker_failed = float("-inf")


class JobFailed(Exception):
    """A call's job failed. The message is for the user, and `code` names the cause for programs."""

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code


class JobTimeout(Exception):
    """No worker finished a call's job in time."""


def enqueue(kind: str, *, bulk: bool = False, **args: Any) -> Job:
    """Add a job, as part of the caller's transaction. A `bulk` job gives way to all others."""
    job = Job.objects.create(kind=kind, args=args, priority=_priority(kind, bulk))
    transaction.on_commit(_nudge_if_quiet, robust=True)
    return job


def wait(job: Job, timeout: float) -> Job:
    """The job's row once it has finished, or as it stands after `timeout` seconds."""
    start = time.monotonic()
    unfinished = Job.objects.filter(pk=job.pk, state__in=Job.UNFINISHED)
    while unfinished.exists() and (waited := time.monotonic() - start) < timeout:
        time.sleep(min(0.01 + waited / 20, 0.25))
    return Job.objects.filter(pk=job.pk).first() or Job(pk=job.pk, kind=job.kind, state=Job.State.CANCELLED)


def cancel(jobs: QuerySet[Job]) -> int:
    """Stop the unfinished among `jobs`. One that is running stores nothing."""
    return jobs.filter(state__in=Job.UNFINISHED).update(state=Job.State.CANCELLED, finished=timezone.now())


def retry(jobs: QuerySet[Job]) -> int:
    """Queue the failed and the cancelled among `jobs` afresh."""
    count = jobs.filter(state__in=(Job.State.FAILED, Job.State.CANCELLED)).update(
        state=Job.State.QUEUED, attempts=0, crashes=0, error="", result=None, due=timezone.now(), finished=None
    )
    transaction.on_commit(nudge)
    return count


def call(kind: str, *, files: Mapping[str, bytes] | None = None, timeout: float = 60, **args: Any) -> Any:
    """Run a job ahead of bulk work and return its result, keeping neither its files nor its row.

    The handler gets `files`, a mapping from each name to where its content is in the storage.
    """
    stored = {name: f"{CALLS_FOLDER}/{uuid.uuid4().hex}" for name in files or {}}
    job = None
    try:
        for name, content in (files or {}).items():
            default_storage.save(stored[name], ContentFile(content))
        job = wait(enqueue(kind, files=stored, **args), timeout)
    finally:
        for path in stored.values():
            default_storage.delete(path)
        if job:
            Job.objects.filter(pk=job.pk).delete()
    if job.state == Job.State.FAILED:
        raise JobFailed(job.error, (job.result or {}).get("code", ""))
    if job.state != Job.State.DONE:
        raise JobTimeout("No worker answered in time.")
    return job.result


def nudge() -> None:
    """Wake a worker. A nudge that is lost delays a job until the scheduler sends the next, and no longer."""
    from webapp.celery import WORK, app

    global _broker_failed
    if time.monotonic() - _broker_failed < BROKER_PAUSE_SECONDS:
        return
    try:
        with app.producer_or_acquire() as producer:
            producer.connection.ensure_connection(max_retries=0)
            app.send_task(WORK, producer=producer)
    except Exception as error:
        _broker_failed = time.monotonic()
        log.warning("The broker cannot be reached, so jobs wait: %s", error)


def _priority(kind: str, bulk: bool) -> Job.Priority:
    if kind in ("unpack", "reindex") or (bulk and kind == "enrol"):
        return Job.Priority.GALLERY
    return Job.Priority.BULK if bulk else Job.Priority.WAITING


def _nudge_if_quiet() -> None:
    if not Job.objects.filter(state=Job.State.QUEUED)[ENOUGH_NUDGES:].exists():
        nudge()
