"""The checks of `facemend doctor` and the status page. Each returns what it found, or raises what to fix."""

import shutil
import subprocess
import sys
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from importlib.util import find_spec
from typing import Literal

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection
from django.utils import timezone

from webapp.jobs.models import QUIET_AFTER, Job, Worker
from webapp.jobs.queue import CALLS_FOLDER
from webapp.jobs.status import status
from webapp.ops.setup import pending_migrations
from webapp.photos.models import Photo

LOW_DISK_BYTES = 1_000_000_000
SAMPLED_PHOTOS = 100


class Caution(Exception):
    """Facemend works, but not as well as it could."""


@dataclass(frozen=True)
class Finding:
    subject: str
    level: Literal["good", "warn", "bad"]
    text: str


def run(checks: Mapping[str, Callable[[], str]]) -> list[Finding]:
    findings = []
    for subject, check in checks.items():
        try:
            findings.append(Finding(subject, "good", check()))
        except Caution as caution:
            findings.append(Finding(subject, "warn", str(caution)))
        except Exception as error:
            findings.append(Finding(subject, "bad", str(error).strip().partition("\n")[0]))
    return findings


def data_folder() -> str:
    free = shutil.disk_usage(settings.HOME).free
    if free < LOW_DISK_BYTES:
        raise Caution(f"Only {free // 10**6} MB are free in {settings.HOME}.")
    if settings.HOME.stat().st_mode & 0o077:
        raise Caution(f"Other users can list {settings.HOME}. Run: chmod 700 {settings.HOME}")
    return f"{settings.HOME}, with {free // 10**9} GB free."


def database() -> str:
    if pending_migrations():
        raise Caution("Its tables are not made or not up to date. `facemend serve` or `facemend migrate` does that.")
    return f"{connection.display_name} {'.'.join(map(str, connection.get_database_version()))}."


def broker() -> str:
    if not settings.REDIS_URL:
        return "Embedded. Workers must share the data folder."
    from redis import Redis

    with Redis.from_url(settings.REDIS_URL, socket_connect_timeout=2, socket_timeout=2) as client:
        client.ping()
    return "Redis answers."


def storage() -> str:
    name = default_storage.save(f"{CALLS_FOLDER}/{uuid.uuid4().hex}", ContentFile(b"check"))
    try:
        with default_storage.open(name) as file:
            file.read()
    finally:
        default_storage.delete(name)
    place = f"The bucket {settings.S3_BUCKET}" if settings.S3_BUCKET else settings.MEDIA_ROOT
    return f"{place} can be written and read."


def scheduler() -> str:
    """A scheduler forgets a quiet worker within seconds, and fails a job that is past its deadline."""
    if pending_migrations():
        raise Caution("Facemend has not been started yet.")
    limit = timezone.now() - 2 * QUIET_AFTER
    overdue = Job.objects.filter(state=Job.State.RUNNING, deadline__lt=limit - timedelta(seconds=settings.JOB_SECONDS))
    if Worker.objects.alive() and (Worker.objects.filter(seen__lt=limit) or overdue):
        raise RuntimeError("No scheduler seems to run, so a dead worker's jobs wait. Start `facemend scheduler`.")
    return "No job is stuck."


def workers() -> str:
    if pending_migrations():
        raise Caution("Facemend has not been started yet.")
    now = status()
    if now.notice:
        raise Caution(now.notice)
    return f"{now.workers} ready; {now.running} jobs running and {now.queued} queued."


def stored_photos() -> str:
    if pending_migrations():
        return "None yet."
    kept = Photo.objects.filter(skipped="", is_archive=False)
    sample = [*kept.order_by("id")[: SAMPLED_PHOTOS // 2], *kept.order_by("-id")[: SAMPLED_PHOTOS // 2]]
    if missing := sorted({photo.pk for photo in sample if not default_storage.exists(photo.original)}):
        raise RuntimeError(f"The storage lacks the files of photos {missing[:10]}. Does it belong to this database?")
    return f"{kept.count()}; the oldest and the newest are in the storage."


def engine() -> str:
    """In a process of its own, because a processor that lacks AVX kills the process that runs dlib."""
    script = "from webapp.ops.selftest import main; main()"
    test = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True)
    if test.returncode < 0:
        raise RuntimeError(f"It was killed by signal {-test.returncode}. On x86, dlib needs a processor with AVX.")
    if test.returncode:
        raise RuntimeError(test.stderr.strip().rpartition("\n")[2])
    return test.stdout.strip()


def heic() -> str:
    if not find_spec("pillow_heif"):
        raise Caution("iPhone photos cannot be opened. Install Facemend with its `heic` extra.")
    return "Can be opened."


def transport() -> str:
    if settings.PUBLIC_URL.startswith("http://"):
        raise Caution("FACEMEND_URL is not https, so photos and passwords cross the network in the clear.")
    return f"HTTPS at {settings.PUBLIC_URL}." if settings.PUBLIC_URL else "Plain HTTP. Set FACEMEND_URL behind TLS."


SERVICES = {
    "Data folder": data_folder,
    "Database": database,
    "Broker": broker,
    "Storage": storage,
    "Scheduler": scheduler,
}
ALL = SERVICES | {"Workers": workers, "Photos": stored_photos, "Engine": engine, "HEIC": heic, "Address": transport}
