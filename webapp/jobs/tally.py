"""Counts and times. They gather in the process, and `flush` adds them to the totals that all workers share."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import F

from webapp.jobs.models import Tally

_lock = threading.Lock()
_gathered: dict[str, tuple[int, float]] = {}


def add(name: str, seconds: float = 0) -> None:
    with _lock:
        count, total = _gathered.get(name, (0, 0.0))
        _gathered[name] = count + 1, total + seconds


@contextmanager
def stage(name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    add(f"stage:{name}", time.perf_counter() - start)


def flush() -> None:
    with _lock:
        gathered = sorted(_gathered.items())
        _gathered.clear()
    if gathered:
        with transaction.atomic():
            Tally.objects.bulk_create([Tally(name) for name, _ in gathered], ignore_conflicts=True)
            for name, (count, seconds) in gathered:
                Tally.objects.filter(name=name).update(count=F("count") + count, seconds=F("seconds") + seconds)
