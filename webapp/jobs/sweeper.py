"""The scheduler's work: rescue the jobs of dead workers, replace lost nudges, and clear away what has expired."""

import fcntl
import logging
import threading
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import IO

from django.conf import settings
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import connection
from django.db.models import Exists, ForeignObjectRel, OuterRef
from django.utils import timezone

from webapp.jobs import claims, queue, tally
from webapp.jobs.models import QUIET_AFTER, Job, Worker
from webapp.jobs.outages import surviving
from webapp.ops.probe import mark_alive
from webapp.photos import deletion

WATCH_SECONDS = 1
CLEAN_SECONDS = 60
LEFTOVER_AGE = timedelta(minutes=15)

log = logging.getLogger(__name__)


def run() -> None:
    """Never returns. Any number of schedulers can run at once."""
    threading.Thread(target=_keep_clean, daemon=True).start()
    steady_since = time.monotonic()
    while True:
        start, sound = time.monotonic(), False
        with surviving():
            # After an outage or a sleep of this machine, every worker looks quiet until its next heartbeat.
            watch(trust_silence=start - steady_since > QUIET_AFTER.total_seconds() / 3)
            sound = True
            mark_alive()
        before = timezone.now()
        time.sleep(WATCH_SECONDS)
        if not sound or time.monotonic() - start > 5 or timezone.now() - before > timedelta(seconds=5):
            steady_since = time.monotonic()


def watch(*, trust_silence: bool = True) -> None:
    # In this order: a worker has its row before it claims a job.
    running = list(Job.objects.filter(state=Job.State.RUNNING).defer("args", "result"))
    workers = {worker.pk: worker for worker in Worker.objects.all()}
    now = timezone.now()
    quiet = {pk for pk, worker in workers.items() if trust_silence and now - worker.seen > QUIET_AFTER}
    dead = quiet | {pk for pk in workers if _has_died(pk)}
    for job in running:
        worker = workers.get(job.worker)
        # A long job is not at fault while its worker has stepped aside to a more urgent one.
        on_it = not any(other.worker == job.worker and other.priority < job.priority for other in running)
        if worker and on_it and job.deadline and worker.seen > job.deadline:
            claims.fail(job, f"This took longer than the limit of {settings.JOB_SECONDS} seconds.", "timeout")
            tally.add(f"job:{job.kind}:timeout")
        elif job.worker in dead or (not worker and trust_silence):
            log.warning("The worker of job %s has died.", job.pk)
            claims.rescue(job)
            tally.add(f"job:{job.kind}:crashed")
    if dead:
        Worker.objects.filter(pk__in=dead).delete()
        for pk in dead:
            if _has_died(pk):
                _life_sign(pk).unlink(missing_ok=True)
    tally.flush()
    busy = {job.worker for job in running}
    idle = sum(worker.ready and pk not in dead and pk not in busy for pk, worker in workers.items())
    waiting = Job.objects.filter(state=Job.State.QUEUED, due__lte=timezone.now())
    for _ in waiting.values("pk")[:idle]:
        queue.nudge()


def hold_life_sign(worker: str) -> IO[str]:
    """Lock a file for as long as this process lives. A scheduler that shares the folder sees a death at once."""
    file = _life_sign(worker).open("w")
    fcntl.flock(file, fcntl.LOCK_EX)
    return file


def _life_sign(worker: str) -> Path:
    return settings.SCRATCH / "workers" / worker


def _has_died(worker: str) -> bool:
    with suppress(FileNotFoundError, BlockingIOError), _life_sign(worker).open() as file:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        return True
    return False


def _keep_clean() -> None:
    while True:
        for step in (deletion.sweep, remove_leftovers, _empty_write_ahead_log):
            time.sleep(CLEAN_SECONDS / 3)
            with surviving():
                step()


def remove_leftovers() -> None:
    """Remove expired sessions, finished jobs that no row points at, and the files of interrupted calls and uploads."""
    call_command("clearsessions")
    limit = timezone.now() - LEFTOVER_AGE
    # These two kinds are nearly all of the table, and go with their photos.
    jobs = Job.objects.filter(finished__lt=limit).exclude(kind__in=("analyse", "enrol"))
    for relation in Job._meta.get_fields(include_hidden=True):
        if isinstance(relation, ForeignObjectRel):
            pointing = relation.field.model._base_manager.filter(**{relation.field.name: OuterRef("pk")})
            jobs = jobs.filter(~Exists(pointing))
    jobs.delete()
    with suppress(FileNotFoundError):
        for name in default_storage.listdir(queue.CALLS_FOLDER)[1]:
            if default_storage.get_modified_time(f"{queue.CALLS_FOLDER}/{name}") < limit:
                default_storage.delete(f"{queue.CALLS_FOLDER}/{name}")
    with suppress(FileNotFoundError):
        for path in settings.FILE_UPLOAD_TEMP_DIR.iterdir():
            if path.is_file() and path.stat().st_mtime < (limit - timedelta(hours=6)).timestamp():
                path.unlink()


def _empty_write_ahead_log() -> None:
    """SQLite's log keeps old copies of deleted rows until it is overwritten. This gives up rather than wait."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA busy_timeout=100")
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        connection.close()
