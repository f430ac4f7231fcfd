from datetime import timedelta

import pytest
from django.apps import apps
from django.utils import timezone

from webapp.galleries.models import Gallery
from webapp.jobs.models import Job
from webapp.photos import deletion
from webapp.photos.models import Discarded, Photo, Sighting


@pytest.fixture
def committing(django_capture_on_commit_callbacks):
    return lambda: django_capture_on_commit_callbacks(execute=True)


def files(storage):
    return {path.relative_to(storage).as_posix() for path in storage.rglob("*") if path.is_file()}


def all_rows():
    return str([list(model.objects.values()) for model in apps.get_models()])


def test_deleting_a_person_leaves_no_name_file_or_likeness(world, storage, committing):
    bo = world.person("Bo")
    world.reviewer.upload(world.gallery, "enrol", {"Lovelace/0.txt": b"text", "Lovelace/1.jpg": world.picture()})
    ada = world.gallery.people.get(name="Lovelace")
    face = world.face({ada: 3, bo: 2.5}, hidden=True, like=ada)
    world.reviewer.send("decide", face, person=ada.pk, revision=0)
    world.reviewer.send("face-enrol", face)
    theirs = tuple(photo.folder for photo in ada.photos.all())
    kept = {name for name in files(storage) if not name.startswith(theirs) and "restored" not in name}
    revision = Gallery.objects.get().revision
    with committing():
        world.owner.send("person-delete", ada)
    assert "Lovelace" not in all_rows()
    assert files(storage) == kept
    assert Gallery.objects.get().revision > revision
    assert Sighting.objects.values_list("status", "person").get() == ("unknown", None)
    assert world.viewer.open("photo", face.photo).status_code == 200


def test_a_person_can_be_deleted_with_the_photos_they_are_confirmed_in(world):
    ada = world.person("Ada")
    confirmed, matched = world.face({ada: 3}), world.face({ada: 3})
    world.reviewer.send("decide", confirmed, person=ada.pk, revision=0)
    world.owner.send("person-delete", ada, option="on")
    assert Photo.objects.get() == matched.photo


def test_deleting_a_photo_takes_the_face_enrolled_from_it(world, storage, committing):
    face = world.face(name="secret.jpg", hidden=True)
    world.reviewer.send("decide", face, name="Cy", revision=0)
    with committing():
        world.reviewer.send("photo-delete", face.photo)
    assert not files(storage)
    assert not Job.objects.exists()
    assert "secret" not in all_rows()
    assert world.reviewer.open("result-before", face.result_id).status_code == 404


def test_deleting_a_gallery_empties_every_table_but_the_log(world, storage, committing):
    ada = world.person("Ada")
    world.reviewer.send("decide", world.face({ada: 3}, hidden=True), person=ada.pk, revision=0)
    world.reviewer.upload(world.gallery, "analyse", {"waiting.jpg": world.picture()})
    world.reviewer.send("rematch", world.gallery)
    with committing():
        world.owner.send("gallery-delete", world.gallery)
    ours = [model for model in apps.get_models() if model.__module__.startswith("webapp")]
    assert [model.__name__ for model in ours if model.objects.exists()] == ["AuditEvent"]
    assert not files(storage)


def test_the_sweep_removes_files_that_a_crash_left(world, storage):
    deletion.delete_photo(world.face().photo, actor="owner")
    assert files(storage)
    deletion.sweep()
    assert not files(storage)
    assert not Discarded.objects.exists()


def test_only_analysed_photos_expire(world):
    ada = world.person("Ada")
    world.face({ada: 3})
    Photo.objects.update(created=timezone.now() - timedelta(days=8))
    recent = world.face({ada: 3})
    deletion.sweep()
    assert Photo.objects.count() == 3
    world.owner.send("gallery-settings", world.gallery, name="Staff", keep_days=7)
    deletion.sweep()
    assert set(Photo.objects.all()) == {ada.photos.get(), recent.photo}
