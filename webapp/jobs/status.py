"""What the workers are doing, for pages, health checks and metrics."""

from dataclasses import dataclass

from django.db.models import Count

from webapp.jobs.models import Job, Worker

NO_WORKER = "No worker is running, so photos wait in the queue. Nothing is lost."


@dataclass(frozen=True)
class Status:
    """`workers` counts those that are ready. `notice` is a sentence worth showing on every page, or empty."""

    workers: int
    queued: int
    running: int
    descriptor: str
    notice: str


def status() -> Status:
    workers = list(Worker.objects.alive().order_by("-ready", "-started"))
    counts = dict(Job.objects.filter(state__in=Job.UNFINISHED).values_list("state").annotate(Count("id")))
    ready = [worker for worker in workers if worker.ready]
    return Status(
        workers=len(ready),
        queued=counts.get(Job.State.QUEUED, 0),
        running=counts.get(Job.State.RUNNING, 0),
        descriptor=ready[0].descriptor if ready else "",
        notice=workers[0].notice if workers else NO_WORKER,
    )
