"""Celery's side of a worker. The engine is imported after the fork, since its libraries do not survive one."""

from functools import cache
from typing import TYPE_CHECKING, Any

from celery.signals import worker_process_init

from webapp.celery import WORK, app

if TYPE_CHECKING:
    from webapp.jobs.worker import WorkerProcess


@cache
def _process() -> "WorkerProcess":
    from webapp.jobs.worker import WorkerProcess

    process = WorkerProcess()
    process.start()
    return process


@worker_process_init.connect
def _start(**_: Any) -> None:
    _process()


@app.task(name=WORK)
def work() -> None:
    _process().work()
