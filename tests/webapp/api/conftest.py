"""A gallery and a program that holds its key. Whenever a request waits for a worker, the queued jobs are done.

This file can be loaded before Django is set up, so its fixtures import what they need.
"""

import pytest


@pytest.fixture(autouse=True)
def media(settings, tmp_path, transactional_db):
    """A function that lists the stored files. Transactions are real, since files are removed after a commit."""
    settings.MEDIA_ROOT = tmp_path / "media"
    return lambda: sorted(path for path in settings.MEDIA_ROOT.rglob("*") if path.is_file())


@pytest.fixture(autouse=True)
def worker(monkeypatch, run_jobs):
    """A list that holds the worker. Clear it, and none answers."""
    from webapp.jobs import queue

    workers, wait = [run_jobs], queue.wait

    def work_then_look(job, timeout):
        for run in workers:
            run()
        return wait(job, 0)

    monkeypatch.setattr(queue, "wait", work_then_look)
    monkeypatch.setattr(queue, "nudge", lambda: None)
    return workers


@pytest.fixture
def gallery():
    from webapp.galleries.services import create_gallery

    return create_gallery("Club", actor="test")


@pytest.fixture
def program(gallery):
    from tests.webapp.api.programs import Program

    return Program(gallery)


@pytest.fixture
def club(program):
    """The program, with Alder, Birch and Cedar enrolled."""
    program.enroll_people("Alder", "Birch", "Cedar")
    return program
