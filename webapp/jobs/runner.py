"""Take jobs from the table, run their handlers, and give each an ending."""

import logging
import time
import uuid
from collections.abc import Callable
from pkgutil import resolve_name

from django.db import DatabaseError, InterfaceError, connection

from recovery.identify import DescriptorError
from recovery.images import PhotoError
from recovery.restore import DictionaryError
from webapp.errors import Refusal
from webapp.jobs import claims, tally
from webapp.jobs.galleries import Galleries
from webapp.jobs.handlers import HANDLERS
from webapp.jobs.models import Job
from webapp.jobs.outages import outage

RENEW_SECONDS = 1
URGENT_SECONDS = 0.02

log = logging.getLogger(__name__)


class Runner:
    """One worker's loop. `on_progress` is called whenever a job starts or gets further."""

    def __init__(self, on_progress: Callable[[], None] = lambda: None) -> None:
        self.id = uuid.uuid4().hex
        self.galleries = Galleries()
        self.on_progress = on_progress

    def drain(self, seconds: float = float("inf"), *, least: int = Job.Priority.BULK) -> int:
        """Run jobs until none is due or `seconds` have passed. Returns how many."""
        count, end = 0, time.monotonic() + seconds
        while time.monotonic() < end and (job := claims.claim(self.id, least=least)):
            self.run(job)
            count += 1
        return count

    def run(self, job: Job) -> None:
        self.on_progress()
        start = time.perf_counter()
        try:
            result = resolve_name(HANDLERS[job.kind])(Work(self, job), **job.args)
            if not job.is_finished:
                with claims.finishing(job, result):
                    pass
            outcome = job.state
        except Exception as error:
            outcome = self._settle(job, error)
        tally.add(f"job:{job.kind}:{outcome}", time.perf_counter() - start)

    def _settle(self, job: Job, error: Exception) -> str:
        """Record what `error` means for the job. With no database to record it in, there is nothing to do but wait."""
        while True:
            try:
                return _record(job, error)
            except (DatabaseError, InterfaceError) as failure:
                if not outage(failure):
                    raise
                connection.close()
                self.on_progress()
                time.sleep(1)


def _record(job: Job, error: Exception) -> str:
    if isinstance(error, claims.JobLost):
        return "dropped"
    if isinstance(error, claims.NotYet):
        claims.put_back(job)
        return "postponed"
    if cause := outage(error):
        claims.postpone(job, cause)
        log.warning("Job %s will be tried again. %s %s", job.pk, cause, error)
        return "postponed"
    reason, code = explain(error)
    # Deleting a photo in mid-job makes its handler fail in any number of ways. The job is then gone too.
    if not claims.fail(job, reason, code):
        return "dropped"
    if code == "internal":
        log.error("Job %s (%s) failed.", job.pk, job.kind, exc_info=error)
    return Job.State.FAILED


def explain(error: Exception) -> tuple[str, str]:
    """A sentence for the user, and a code for programs."""
    if isinstance(error, Refusal):
        return str(error), error.code
    if isinstance(error, PhotoError):
        return str(error), "bad_photo"
    if isinstance(error, DescriptorError | DictionaryError):
        return str(error), "bad_model"
    if isinstance(error, MemoryError):
        return "The worker has too little memory for this photo.", "crashed"
    if isinstance(error, FileNotFoundError):
        return "A file that this needs is missing from the storage.", "internal"
    return "Something went wrong on the server. Its log has the details.", "internal"


class Work:
    """What a handler gets. It ends the job with `claims.finishing`, or by returning the job's result."""

    def __init__(self, runner: Runner, job: Job) -> None:
        self.job = job
        self.galleries = runner.galleries
        self._runner = runner
        self._renewed = self._looked = time.monotonic()

    def breathe(self) -> None:
        """Call this between the steps of a long job, outside any transaction.

        It renews the time limit, raises `JobLost` if the job was cancelled, and does the jobs that people wait for.
        """
        if self.job.priority > Job.Priority.WAITING and time.monotonic() - self._looked > URGENT_SECONDS:
            self._runner.drain(RENEW_SECONDS, least=Job.Priority.WAITING)
            self._looked = time.monotonic()
        if time.monotonic() - self._renewed > RENEW_SECONDS:
            claims.renew(self.job)
            self._runner.on_progress()
            self._renewed = time.monotonic()
