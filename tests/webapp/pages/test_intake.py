import io
import zipfile
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.utils import timezone

from webapp.galleries import services
from webapp.jobs.models import Job
from webapp.photos import intake, listing
from webapp.photos.models import Batch, Photo


def states(batch):
    return {photo.name: photo.state for photo in listing.files(batch.photos.all())}


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def add(*arguments):
    output = io.StringIO()
    call_command("add", *arguments, "--gallery", "staff", stdout=output, stderr=io.StringIO())
    return output.getvalue()


def test_a_bad_file_gets_its_own_row_and_spoils_nothing(world):
    good = world.picture()
    files = {"Ada/1.jpg": good, "Ada/notes.jpg": b"text", "Ada/empty.jpg": b"", "Ada/copy.jpg": good}
    batch = world.reviewer.upload(world.gallery, "enrol", files | {"loose.jpg": good, "Ada/.DS_Store": b"junk"})
    assert states(batch) == dict.fromkeys([*files, "loose.jpg"], "skipped") | {"Ada/1.jpg": "queued"}
    page = world.viewer.open("batch", batch).text
    assert "enrolled for this person already" in page
    assert "Nobody is named" in page
    assert batch.photos.get(name="Ada/notes.jpg").skipped in page


def test_a_request_that_is_sent_twice_adds_nothing_twice(world):
    content = world.picture()
    for _ in range(2):
        fields = {"file-0": SimpleUploadedFile("file", content), "name-0": "a.jpg", "key-0": "file\x00 0"}
        world.reviewer.send("batch-upload", world.batch, count=1, **fields)
    assert states(world.batch) == {"a.jpg": "queued"}


def test_a_zip_is_unpacked_into_people(world):
    files = {"Team/Ada/1.jpg": world.picture(), "Team/李/1.jpg": world.picture(), "Team/李/more.zip": zipped({})}
    batch = world.reviewer.upload(world.gallery, "enrol", {"team.zip": zipped(files)})
    for _ in range(2):
        intake.unpack_archive(batch.photos.get(is_archive=True), lambda: None)
    Job.objects.filter(kind="unpack").update(state=Job.State.DONE)
    assert states(batch) == {"Ada/1.jpg": "queued", "李/1.jpg": "queued", "李/more.zip": "skipped"}
    assert [person.name for person in world.gallery.people.all()] == ["Ada", "李"]
    assert listing.progress(batch).total == 3


def test_a_batch_is_cancelled_and_retried(world):
    batch = world.reviewer.upload(world.gallery, "analyse", {name: world.picture() for name in "abc"})
    Job.objects.filter(photos__name="a").update(state="failed", error="No face.", result={"code": "no_face"})
    Job.objects.filter(photos__name="b").update(state="failed", error="Too slow.", result={"code": "timeout"})
    world.reviewer.send("batch-cancel", batch)
    assert states(batch) == {"a": "failed", "b": "failed", "c": "cancelled"}
    world.reviewer.send("batch-retry", batch)
    assert states(batch) == {"a": "failed", "b": "queued", "c": "queued"}


def test_progress_says_what_goes_first_and_is_resent_only_when_it_changes(world):
    batch = world.reviewer.upload(world.gallery, "analyse", {name: world.picture() for name in "abcde"})
    world.reviewer.upload(world.gallery, "enrol", {"Ada/1.jpg": world.picture()})
    page = world.viewer.open("batch", batch)
    assert "behind 1 other photo" in page.text
    poll = f"{batch.get_absolute_url()}?seen={page.context['signature']}"
    assert world.viewer.get(poll, headers={"hx-request": "true"}).status_code == 204
    Job.objects.filter(photos__name="a").update(state="done")
    assert "1 of 5 files" in world.viewer.get(poll, headers={"hx-request": "true"}).text


def test_the_time_left_follows_the_pace_so_far(world):
    batch = world.reviewer.upload(world.gallery, "analyse", {name: world.picture() for name in "abcdefghi"})
    minute_ago = timezone.now() - timedelta(minutes=1)
    Batch.objects.update(created=minute_ago - timedelta(seconds=1))
    Job.objects.filter(photos__name__in=["a", "b", "c"]).update(state="done", started=minute_ago, finished=minute_ago)
    assert "about 2 min left" in world.viewer.open("batch", batch).text


def test_add_queues_a_folder_once(world, tmp_path):
    (tmp_path / "day 1").mkdir()
    (tmp_path / "day 1" / "a.jpg").write_bytes(world.picture())
    (tmp_path / "day 1" / "broken.jpg").write_text("no picture")
    folder = str(tmp_path / "day 1")
    assert "Queued 1 photo; 0 seen before, 1 unusable" in add(folder)
    assert "Queued 0 photos; 2 seen before, 0 unusable" in add(folder)
    (tmp_path / "day 1" / "broken.jpg").write_bytes(world.picture())
    assert "Queued 1 photo; 1 seen before" in add(folder)
    assert Batch.objects.filter(name="day 1").count() == 2
    with pytest.raises(CommandError, match="not a folder"):
        add(str(tmp_path / "missing"))


def test_a_folder_finds_its_person_after_they_are_renamed(world, tmp_path):
    def put(*paths):
        for path in paths:
            (tmp_path / "people" / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "people" / path).write_bytes(world.picture())
        return add(str(tmp_path / "people"), "--enroll")

    put("Ada_L/1.jpg", "17/1.jpg", "bo_b/1.jpg")
    for old, details in {"17": {"name": "Cy", "external_id": "17"}, "bo b": {"name": "Bob"}}.items():
        services.update_person(services.find_person(world.gallery, old), actor="owner", **details)
    assert "Queued 2 photos; 3 seen before" in put("Ada_L/2.jpg", "17/2.jpg")
    assert {person.name: person.photos.count() for person in world.gallery.people.all()} == {
        "Ada L": 2,
        "Bob": 1,
        "Cy": 2,
    }


def test_a_comparison_needs_two_pictures(world):
    first, second = SimpleUploadedFile("a.jpg", world.picture()), SimpleUploadedFile("notes.txt", b"text")
    assert "notes.txt: " in world.viewer.send("compare", first=first, second=second).text
    assert "Choose two photos" in world.viewer.send("compare").text
    assert not Photo.objects.exists()
