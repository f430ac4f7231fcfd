"""What workers do with galleries that change under them."""

from dataclasses import replace

import pytest
from django.core.files.storage import default_storage
from django.utils import timezone

from recovery import identify
from recovery.paths import DEMO
from webapp.galleries import services
from webapp.jobs import claims
from webapp.jobs.galleries import Galleries
from webapp.jobs.handlers import analysis
from webapp.jobs.models import Job, Worker
from webapp.jobs.runner import Runner
from webapp.photos import deletion, intake, results
from webapp.photos.models import Enrolment, Result, Run

PROBE = DEMO / "probes/Birch_Demo/birch-bare.jpg"


def send(kind, gallery, path, **options):
    with path.open("rb") as file:
        return intake.add_file(intake.start_batch(kind, gallery, actor="test"), file, path.name, **options)


def enrol(gallery, name):
    return send("enrol", gallery, DEMO / f"gallery/{name}_Demo/front.jpg", person=name)


def ranked(held):
    (face,) = analysis.pipeline.analyse(PROBE, held.people).faces
    return [int(candidate.name) for candidate in face.candidates]


@pytest.fixture
def gallery(run_jobs):
    gallery = services.create_gallery("Trees", actor="test")
    for name in ("Alder", "Birch"):
        enrol(gallery, name)
    run_jobs()
    return gallery


class Renamed:
    """The built-in descriptor under another key, which is all that workers know of a different model."""

    key = name = "another"

    def __init__(self, inner):
        self.inner = inner

    def template(self, *arguments):
        return replace(self.inner.template(*arguments), descriptor=self.key)

    def probe(self, *arguments):
        return replace(self.inner.probe(*arguments), descriptor=self.key)

    def gallery(self):
        inner, key = self.inner.gallery(), self.inner.key

        class Gallery:
            stale = False
            remove, __len__ = inner.remove, inner.__len__

            def add(self, entry, name, template):
                template.require(Renamed.key)
                inner.add(entry, name, replace(template, descriptor=key))

            def rank(self, probe, **options):
                probe.require(Renamed.key)
                return inner.rank(replace(probe, descriptor=key), **options)

        return Gallery()


@pytest.fixture
def switch(monkeypatch):
    load = identify.load_descriptor
    other = Renamed(load())
    return lambda: monkeypatch.setattr(identify, "load_descriptor", lambda setting=None: load() if setting else other)


def test_every_worker_sees_an_enrolment_a_move_and_a_deletion_at_once(gallery, run_jobs):
    workers = [Galleries(), Galleries()]
    alder, birch = gallery.people.all()
    assert [ranked(worker.get(gallery.pk)) for worker in workers] == [[birch.pk, alder.pk]] * 2

    cedar = enrol(gallery, "Cedar").person
    run_jobs()
    assert cedar.pk in ranked(workers[0].get(gallery.pk))
    services.move_photo(birch.photos.get(), alder, actor="test")
    assert [ranked(worker.get(gallery.pk)) for worker in workers] == [[alder.pk, cedar.pk]] * 2

    deletion.delete_person(alder, actor="test")
    assert [ranked(worker.get(gallery.pk)) for worker in workers] == [[cedar.pk]] * 2


def test_an_idle_worker_forgets_a_deleted_face(gallery):
    worker = Galleries()
    held = worker.get(gallery.pk)
    deletion.delete_person(gallery.people.first(), actor="test")
    worker.tidy()
    assert len(held.gallery) == 1


@pytest.mark.parametrize("deleted", ["person", "photo", "gallery"])
def test_a_deletion_in_mid_job_leaves_nothing_behind(deleted, gallery, run_jobs, monkeypatch):
    photo, birch, draft_run = send("analyse", gallery, PROBE), gallery.people.get(name="Birch"), results.draft_run

    def delete_then_draft(*arguments, **options):
        target = {"person": birch, "photo": photo, "gallery": gallery}[deleted]
        getattr(deletion, f"delete_{deleted}")(target, actor="test")
        return draft_run(*arguments, **options)

    monkeypatch.setattr(results, "draft_run", delete_then_draft)
    run_jobs()
    assert not Job.objects.exclude(state="done").exists()
    if deleted == "person":
        assert [candidate.person.name for candidate in Result.objects.get().candidates.all()] == ["Alder"]
        assert photo.sightings.get().status != "match"
    else:
        assert not Run.objects.exists() and not default_storage.exists(photo.folder)


def test_a_search_waits_for_an_earlier_enrolment_that_another_worker_is_on(gallery, run_jobs, monkeypatch):
    monkeypatch.setattr(analysis, "ENROLMENT_WAIT_SECONDS", 0)
    enrol(gallery, "Cedar")
    enrolment, photo = claims.claim("another"), send("analyse", gallery, PROBE)
    run_jobs()
    assert not photo.runs.exists()
    Runner().run(enrolment)
    Job.objects.update(due=timezone.now())
    run_jobs()
    assert Result.objects.get().candidates.count() == 3


def test_a_gallery_answers_with_the_old_descriptor_until_it_is_reindexed(gallery, run_jobs, switch):
    old = Enrolment.objects.first().descriptor
    switch()
    photo = send("analyse", gallery, PROBE)
    assert run_jobs() == 2
    assert Result.objects.get().descriptor == old
    assert set(Enrolment.objects.values_list("descriptor", "next_descriptor")) == {("another", "")}

    services.request_rematch(gallery, actor="test")
    run_jobs()
    assert Result.objects.get().descriptor == "another"
    assert photo.sightings.get().result.candidates.first().person.name == "Birch"


def test_a_search_waits_when_the_old_descriptor_is_gone_and_a_lost_photo_holds_nothing_up(gallery, run_jobs):
    Enrolment.objects.update(descriptor="gone")
    default_storage.delete(gallery.people.get(name="Alder").photos.get().original)
    services.bump_revision(gallery.pk)
    photo = send("analyse", gallery, PROBE)
    run_jobs(least=Job.Priority.WAITING)
    assert not photo.runs.exists()
    run_jobs()
    Job.objects.update(due=timezone.now())
    run_jobs()
    assert [candidate.person.name for candidate in Result.objects.get().candidates.all()] == ["Birch"]


def test_workers_that_disagree_do_not_reindex(gallery, switch):
    Worker.objects.bulk_create(Worker(id=key, pid=1, ready=True, descriptor_key=key) for key in ("one", "another"))
    switch()
    Galleries().reindex_all()
    assert not Job.objects.filter(kind="reindex").exists()
    Worker.objects.filter(id="one").delete()
    Galleries().reindex_all()
    assert Job.objects.filter(kind="reindex").count() == 1
