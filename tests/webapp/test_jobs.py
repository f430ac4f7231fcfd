"""The queue's promises, with handlers that do as each test says."""

import errno
import threading
from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import IntegrityError, OperationalError, connection
from django.utils import timezone

from recovery.images import PhotoError
from webapp.errors import Refusal
from webapp.galleries.models import Gallery
from webapp.jobs import claims, queue, runner, sweeper
from webapp.jobs.handlers import HANDLERS
from webapp.jobs.models import Job, Worker

pytestmark = pytest.mark.django_db


@pytest.fixture
def handle(monkeypatch):
    """Make a function the handler of every job."""
    monkeypatch.setitem(HANDLERS, "test", "test")
    return lambda function: monkeypatch.setattr(runner, "resolve_name", lambda _: function)


@pytest.fixture
def nudges(monkeypatch):
    sent = []
    monkeypatch.setattr(queue, "nudge", lambda: sent.append(1))
    return sent


def raising(error):
    def handler(work):
        raise error

    return handler


def fresh(job):
    return Job.objects.get(pk=job.pk)


def ago(**time):
    return timezone.now() - timedelta(**time)


def worker(name="w", **fields):
    return Worker.objects.create(id=name, host="host", pid=1, ready=True, **fields)


def test_people_who_wait_go_first_then_enrolments_then_bulk_in_order():
    kinds = [("analyse", True), ("analyse", True), ("enrol", True), ("analyse", False)]
    jobs = [queue.enqueue(kind, bulk=bulk) for kind, bulk in kinds]
    assert [claims.claim("w") for _ in range(5)] == [jobs[3], jobs[2], jobs[0], jobs[1], None]


@pytest.mark.django_db(transaction=True)
def test_workers_that_race_never_take_the_same_job(nudges):
    jobs, taken = Job.objects.bulk_create(Job(kind="test") for _ in range(60)), []

    def take(name):
        while job := claims.claim(name):
            taken.append(job.pk)
        connection.close()

    threads = [threading.Thread(target=take, args=(str(number),)) for number in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(taken) == [job.pk for job in jobs]


def test_a_job_given_to_another_worker_is_stored_once():
    queue.enqueue("test")
    slow = claims.claim("slow")
    claims.rescue(slow)
    with claims.finishing(claims.claim("quick")):
        Gallery.objects.create(name_key="first")
    with pytest.raises(claims.JobLost), claims.finishing(slow):
        Gallery.objects.create(name_key="second")
    assert Gallery.objects.get().name_key == "first"


def test_a_job_cancelled_while_it_runs_stores_nothing_and_can_be_retried(handle, run_jobs):
    job = queue.enqueue("test")
    handle(lambda work: queue.cancel(Job.objects.all()))
    run_jobs()
    assert (fresh(job).state, fresh(job).result) == ("cancelled", None)
    handle(lambda work: "answer")
    assert queue.retry(Job.objects.all()) == run_jobs() == 1
    assert (fresh(job).state, fresh(job).result) == ("done", "answer")


@pytest.mark.parametrize(
    ("error", "reason", "code"),
    [
        (Refusal("No face.", "no_face"), "No face.", "no_face"),
        (PhotoError("Not a picture."), "Not a picture.", "bad_photo"),
        (MemoryError(), "too little memory", "crashed"),
        (ZeroDivisionError("secret"), "Something went wrong", "internal"),
    ],
)
def test_a_failure_has_a_plain_reason_and_the_next_job_goes_on(error, reason, code, handle, run_jobs):
    jobs = [queue.enqueue("test"), queue.enqueue("test")]
    handle(raising(error))
    assert run_jobs() == 2
    assert fresh(jobs[0]).state == "failed" and reason in fresh(jobs[0]).error
    assert fresh(jobs[0]).result == {"code": code}


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (OSError(errno.ENOSPC, "No space"), "disk is full"),
        (OperationalError(), "database"),
        (IntegrityError("violates foreign key constraint"), "same moment"),
    ],
)
def test_an_outage_postpones_a_job_until_it_has_lasted_too_long(error, cause, handle, run_jobs):
    job = queue.enqueue("test")
    handle(raising(error))
    for _ in range(claims.MOST_ATTEMPTS):
        assert fresh(job).state == "queued"
        Job.objects.update(due=ago(seconds=1))
        assert run_jobs() == 1
    assert fresh(job).state == "failed" and cause in fresh(job).error


def test_a_job_that_keeps_killing_its_worker_fails():
    job = queue.enqueue("test")
    for number in range(claims.MOST_CRASHES):
        assert claims.claim(worker(str(number), seen=ago(minutes=1)).pk) == job
        sweeper.watch()
    assert fresh(job).state == "failed" and "stopped its worker" in fresh(job).error
    assert not Worker.objects.exists()


def test_a_death_on_this_host_is_seen_at_once_and_a_living_worker_keeps_its_job():
    job = queue.enqueue("test")
    with sweeper.hold_life_sign("w"):
        claims.claim(worker().pk)
        sweeper.watch()
        assert fresh(job).state == "running"
    sweeper.watch()
    assert fresh(job).state == "queued"


def test_silence_just_after_an_outage_is_not_taken_for_death():
    job = queue.enqueue("test")
    claims.claim(worker(seen=ago(minutes=1)).pk)
    sweeper.watch(trust_silence=False)
    assert fresh(job).state == "running"


@pytest.mark.parametrize(("seen", "state"), [({"seconds": 1}, "failed"), ({"hours": 2}, "queued")])
def test_a_job_past_its_deadline_fails_only_if_its_worker_lived_that_long(seen, state):
    job = queue.enqueue("test")
    claims.claim(worker(seen=ago(**seen)).pk)
    Job.objects.update(deadline=ago(hours=1))
    sweeper.watch()
    assert fresh(job).state == state


def test_a_lost_nudge_is_replaced_for_each_idle_worker(nudges):
    Job.objects.bulk_create(Job(kind="test") for _ in range(5))
    sweeper.watch()
    assert not nudges
    for name in ("busy", "idle", "also idle"):
        worker(name)
    claims.claim("busy")
    sweeper.watch()
    assert len(nudges) == 2


def test_a_long_job_lets_a_waiting_person_through(handle, run_jobs, monkeypatch):
    monkeypatch.setattr(runner, "URGENT_SECONDS", -1)
    order = []

    def handler(work, name):
        if name == "long":
            queue.enqueue("test", bulk=True, name="bulk")
            queue.enqueue("test", name="person")
            work.breathe()
        order.append(name)

    handle(handler)
    queue.enqueue("test", bulk=True, name="long")
    run_jobs()
    assert order == ["person", "long", "bulk"]


def test_a_call_keeps_neither_file_nor_row(handle, run_jobs, monkeypatch):
    with pytest.raises(queue.JobTimeout):
        queue.call("test", files={"photo": b"pixels"}, timeout=0)
    handle(lambda work, files: default_storage.size(files["photo"]))
    monkeypatch.setattr(queue, "wait", lambda job, timeout: run_jobs() and fresh(job))
    assert queue.call("test", files={"photo": b"pixels"}) == 6
    assert not Job.objects.exists() and default_storage.listdir(queue.CALLS_FOLDER) == ([], [])


def test_leftovers_go_and_what_a_row_points_at_stays(monkeypatch):
    kept, _ = Job.objects.bulk_create(Job(kind="group", state="done", finished=ago(hours=1)) for _ in range(2))
    Gallery.objects.create(group_job=kept)
    name = default_storage.save(f"{queue.CALLS_FOLDER}/interrupted", ContentFile(b"pixels"))
    sweeper.remove_leftovers()
    assert list(Job.objects.all()) == [kept] and default_storage.exists(name)
    monkeypatch.setattr(sweeper, "LEFTOVER_AGE", timedelta(seconds=-1))
    sweeper.remove_leftovers()
    assert not default_storage.exists(name)
