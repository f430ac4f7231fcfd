"""Prometheus metrics. They are read from the database, so any web server reports on all workers."""

from collections.abc import Iterator

from django.db.models import Count, Min
from django.utils import timezone
from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, SummaryMetricFamily
from prometheus_client.registry import Collector

from webapp.jobs.models import Job, Tally
from webapp.jobs.status import status

STAGES = {
    "decode": "Decode a photo",
    "find": "Find its faces and their masks",
    "layers": "Compute the papers' masks of a face",
    "enrol": "Describe a face to enroll",
    "identify": "Identify a photo's faces",
    "restore": "Restore a photo's faces",
    "pictures": "Write a result's pictures",
    "store": "Store its rows",
}


class _Collector(Collector):
    def collect(self) -> Iterator[Metric]:
        now = status()
        yield GaugeMetricFamily("facemend_workers", "Workers that are ready.", now.workers)
        yield GaugeMetricFamily("facemend_jobs_running", "Jobs that workers are on.", now.running)

        depth = GaugeMetricFamily("facemend_queue_depth", "Jobs that wait.", labels=["priority"])
        age = GaugeMetricFamily("facemend_queue_age_seconds", "The longest wait so far.", labels=["priority"])
        queued = Job.objects.filter(state=Job.State.QUEUED).values_list("priority").annotate(Count("id"), Min("due"))
        found = {priority: (count, since) for priority, count, since in queued}
        for priority in Job.Priority:
            count, since = found.get(priority, (0, timezone.now()))
            depth.add_metric([priority.name.lower()], count)
            age.add_metric([priority.name.lower()], round(max((timezone.now() - since).total_seconds(), 0), 3))

        stages = SummaryMetricFamily("facemend_stage_seconds", "Time spent in each stage.", labels=["stage"])
        jobs = CounterMetricFamily("facemend_jobs", "Attempts at jobs, by how they ended.", labels=["kind", "outcome"])
        for tally in Tally.objects.order_by("name"):
            family, *labels = tally.name.split(":")
            if family == "stage":
                stages.add_metric(labels, tally.count, tally.seconds)
            else:
                jobs.add_metric(labels, tally.count)
        yield from (depth, age, stages, jobs)


def render() -> bytes:
    registry = CollectorRegistry()
    registry.register(_Collector())
    return generate_latest(registry)


def stage_times() -> list[tuple[str, int, float]]:
    """For each stage that has run: what it does, how often, and its mean time in milliseconds."""
    tallies = Tally.objects.in_bulk([f"stage:{name}" for name in STAGES])
    return [
        (words, tally.count, 1000 * tally.seconds / tally.count)
        for name, words in STAGES.items()
        if (tally := tallies.get(f"stage:{name}")) and tally.count
    ]
