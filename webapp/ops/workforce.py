"""The worker processes of one host, for `serve` and `worker`."""

import os
import signal
import socket
import threading
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Sequence

from django.conf import settings

from webapp.jobs import sweeper
from webapp.jobs.models import Job, Worker
from webapp.jobs.outages import surviving
from webapp.ops import download, supervisor


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError("must be a whole number above 0")
    return int(text)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--workers", type=_count, default=settings.WORKERS, help="photos to work on at once (default %(default)s)"
    )


def run(count: int, beside: Sequence[supervisor.Child] = ()) -> None:
    """Keep so many workers running, and the children `beside` them, until a signal says to stop."""
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: stopping.set())
    workers = [supervisor.Child("worker", "--child") for _ in range(count)]
    children = [*workers, *beside]
    if not os.environ.get("FACEMEND_DESCRIPTOR", "").removeprefix("sface"):
        download.fetch_in_background()
    try:
        while not stopping.wait(0.2):
            for child in children:
                child.revive()
    finally:
        with surviving():
            # Celery takes seconds to stop even when idle, so the jobs table says when it may be ended.
            supervisor.stop(children, settled=lambda: all(one.has_ended() for one in beside) and _idle(workers))
            sweeper.watch(trust_silence=False)


def _idle(workers: Sequence[supervisor.Child]) -> bool:
    ours = Worker.objects.filter(host=socket.gethostname(), pid__in=[worker.process.pid for worker in workers])
    return not Job.objects.filter(state=Job.State.RUNNING, worker__in=ours.values("pk")).exists()
