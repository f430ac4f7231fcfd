"""Celery's side of a worker."""

from functools import cache

from webapp.celery import WORK, app
from webapp.jobs.worker import WorkerProcess


@cache
def process() -> WorkerProcess:
    return WorkerProcess()


@app.task(name=WORK)
def work() -> None:
    process().work()
