"""A worker process: its runner, its heartbeat, and what it does while idle."""

import faulthandler
import logging
import os
import socket
import sys
import threading
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import cv2
from django.conf import settings
from django.utils import timezone

from recovery.identify import DescriptorError, catalogue
from recovery.restore import DictionaryError
from webapp.jobs import claims, queue, sweeper, tally
from webapp.jobs.galleries import workers_agree
from webapp.jobs.models import HEARTBEAT_SECONDS, Job, Worker
from webapp.jobs.outages import surviving
from webapp.jobs.runner import Runner
from webapp.ops.probe import mark_alive
from webapp.ops.selftest import exercise

# Celery can stop a worker only between tasks, so a task ends after this long and sends a nudge for the next.
TASK_SECONDS = 3
STARTING = "A worker is starting."
AWAITING_DOWNLOAD = "The built-in features serve until the sface descriptor is fetched. They name fewer people."
DISAGREEMENT = "The workers use different descriptors. Give them all the same FACEMEND_DESCRIPTOR."
REINDEXING = "Galleries are being prepared for a new descriptor."

log = logging.getLogger(__name__)


class WorkerProcess:
    def __init__(self) -> None:
        cv2.setNumThreads(1)
        self.runner = Runner(on_progress=self._wind_watchdog)
        self._busy = threading.Lock()
        self._life_sign = sweeper.hold_life_sign(self.runner.id)
        self._state: dict[str, Any] = {"ready": False, "notice": STARTING}
        self._warm = False
        self._indexed_for = ""

    def start(self) -> None:
        for step in (self._beat, self._idle, self._poll):
            threading.Thread(target=_repeat, args=(step,), daemon=True).start()

    def work(self) -> None:
        """Answer a nudge."""
        if self._take_turn():
            queue.nudge()

    def _poll(self) -> None:
        """Do the jobs that no nudge has brought. After a broker's restart, nudges can stop coming for good."""
        while self._overdue() and self._take_turn():
            pass

    def _overdue(self) -> bool:
        limit = timezone.now() - timedelta(seconds=HEARTBEAT_SECONDS)
        return Job.objects.filter(state=Job.State.QUEUED, due__lte=limit).exists()

    def _take_turn(self) -> bool:
        """Run jobs for a few seconds. Returns whether more may be waiting."""
        start = time.monotonic()
        with self._busy, surviving():
            if not self._prepare():
                return False
            try:
                # A claim can be stored although its answer never reached us.
                for job in Job.objects.filter(state=Job.State.RUNNING, worker=self.runner.id):
                    claims.put_back(job)
                self.runner.drain(TASK_SECONDS)
            finally:
                faulthandler.cancel_dump_traceback_later()
        return time.monotonic() - start >= TASK_SECONDS

    def _wind_watchdog(self) -> None:
        """End this process if a job hangs, even inside native code. A heartbeat past its deadline comes first."""
        seconds = settings.JOB_SECONDS + 2 * HEARTBEAT_SECONDS
        faulthandler.dump_traceback_later(seconds, exit=True, file=sys.__stderr__ or sys.stderr)

    def _prepare(self) -> bool:
        """Load the models if they are new. A worker that cannot takes no job, and says why."""
        before = dict(self._state)
        try:
            descriptor = self.runner.galleries.descriptor
            if not self._warm:
                exercise()
                self._warm = True
            self._state |= {"ready": True, "descriptor": descriptor.name[-255:], "descriptor_key": descriptor.key}
            if not before["ready"]:
                self._state["notice"] = ""
        except (DescriptorError, DictionaryError) as error:
            self._state |= {"ready": False, "notice": f"The workers cannot start. {error}"}
            if self._state != before:
                log.error("%s", self._state["notice"])
        if self._state != before:
            self._report()
        return bool(self._state["ready"])

    def _idle(self) -> None:
        with self._busy:
            if not self._prepare():
                return
            self.runner.galleries.descriptor.layout()  # seconds for a new model, which the first job is spared
            self.runner.galleries.tidy()
            agreed = workers_agree()
            if agreed and self._indexed_for != self._state["descriptor_key"]:
                self.runner.galleries.reindex_all()
                self._indexed_for = self._state["descriptor_key"]

    def _beat(self) -> None:
        if self._state["ready"]:
            notices = {
                DISAGREEMENT: not workers_agree(),
                REINDEXING: Job.objects.filter(
                    state__in=Job.UNFINISHED, priority=Job.Priority.GALLERY, kind="reindex"
                ).exists(),
                AWAITING_DOWNLOAD: catalogue.awaiting_download(),
            }
            self._state["notice"] = next((notice for notice, holds in notices.items() if holds), "")
        self._report()
        tally.flush()
        if self._state["ready"]:
            mark_alive()

    def _report(self) -> None:
        fields = self._state | {"seen": timezone.now()}
        if not Worker.objects.filter(pk=self.runner.id).update(**fields):
            row = Worker(self.runner.id, host=socket.gethostname(), pid=os.getpid(), **fields)
            Worker.objects.bulk_create([row], ignore_conflicts=True)


def _repeat(step: Callable[[], None]) -> None:
    while True:
        with surviving():
            step()
        time.sleep(HEARTBEAT_SECONDS)
