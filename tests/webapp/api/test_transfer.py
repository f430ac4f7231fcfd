"""Export and import of a gallery."""

import io
import json
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from PIL import Image

import recovery
from tests.webapp.api.programs import BIRCH, GROUP, MASKED_ALDER, PAIR, STRANGER, Program, encoded, portrait
from webapp.galleries.models import Gallery
from webapp.galleries.services import create_gallery, create_person
from webapp.ops.trial import zipped
from webapp.photos import intake
from webapp.photos.models import Batch, Photo


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def contents(gallery):
    people = gallery.people.values_list("name", "external_id", "notes", "consent")
    photos = gallery.enrolments.values_list("person__name", "photo__name", "photo__sha256", "box", "rotation")
    return gallery.cropped, gallery.keep_days, list(people), sorted(photos)


def rankings(program):
    faces = [
        face
        for photo in (BIRCH, MASKED_ALDER, STRANGER, GROUP)
        for face in program("POST /analyse", file=photo)["faces"]
    ]
    names = [(face["verdict"], [one["person"]["name"] for one in face["candidates"]]) for face in faces]
    return names, [one["score"] for face in faces for one in face["candidates"]]


@pytest.fixture
def upload(admin_client, run_jobs):
    """Import a ZIP on the page. Gives the new gallery, or the page's error."""

    def upload(content, name="Copy"):
        response = admin_client.post(
            "/galleries/import/", {"file": SimpleUploadedFile("Staff.zip", content), "name": name}
        )
        run_jobs()
        return Batch.objects.first().gallery if response.status_code == 302 else response.context["form"].errors

    return upload


def test_export_then_import_gives_the_same_people_and_rankings(program, admin_client, upload, run_jobs):
    program.enroll_people("Cedar", "Alder", "Birch")
    program("PATCH /gallery", {"keep_days": 7})
    program(
        f"PATCH /people/{program.person('Alder')['id']}", {"external_id": "007", "notes": "=1\n2", "consent": "Yes"}
    )
    program("POST /people", {"name": "No photo yet"}, status=201)
    group = program("POST /enroll", file=PAIR, person="Elm")
    program(f"POST /photos/{group['id']}/pick", {"choice": group["choices"].index(max(group["choices"]))})
    sideways = io.BytesIO(encoded(Image.open(io.BytesIO(portrait("Fern"))).rotate(90, expand=True)))
    intake.add_file(Batch.objects.first(), sideways, "sideways", person="Fern", rotation=90)
    run_jobs()
    expected = rankings(program)

    response = admin_client.post(f"/galleries/{program.gallery.pk}/export/")
    assert response["Content-Disposition"] == 'attachment; filename="Club.zip"'
    copy = upload(response.getvalue())
    program.gallery.refresh_from_db()
    assert contents(copy) == contents(program.gallery) and copy.enrolments.count() == copy.photos.count() - 1 == 8
    names, scores = rankings(Program(copy))
    assert names == expected[0] and scores == pytest.approx(expected[1], abs=1e-3)
    assert program.gallery.events.filter(action="exported", actor="admin").count() == 1


def test_an_unpacked_export_is_a_gallery_folder(club, tmp_path):
    club("POST /analyse", file=STRANGER)
    content = club("GET /gallery/export")
    files = unzipped(content)
    assert len(files) == 7 and files["Birch/front.jpg"] == portrait("Birch")
    assert json.loads(files["facemend.json"])["format"] == 1
    zipfile.ZipFile(io.BytesIO(content)).extractall(tmp_path / "people")
    assert recovery.analyse(BIRCH, recovery.enroll(tmp_path / "people")).faces[0].name == "Birch"


def test_any_name_gets_a_safe_folder_and_comes_back_whole(upload):
    names = ["../a", "A/B", "a:b", ".hidden", "CON", "__MACOSX", "facemend.json", "Jr.", "Jr", "山" * 200, "Snake_Case"]
    program = Program(create_gallery("Odd", actor="test", cropped=True))
    for name in names:
        program("POST /enroll", file=BIRCH, name=".x", person=name)
    program("POST /enroll?wait=0", file=STRANGER, name=".x", person="Jr", status=202)
    content = program("GET /gallery/export")
    paths = [name.split("/") for name in unzipped(content) if name != "facemend.json"]
    assert {len(parts) for parts in paths} == {2} and len({folder.lower() for folder, _ in paths}) == len(names)
    assert all(len(folder.encode()) < 255 and folder[0] != "." != folder[-1] for folder, _ in paths)
    copy = upload(content)
    assert contents(copy) == contents(program.gallery) and copy.enrolments.count() == len(names) + 1


def test_an_export_that_was_edited_and_zipped_again_still_imports(club, upload):
    files = unzipped(club("GET /gallery/export"))
    files["facemend.json"] = b"\xef\xbb\xbf" + files["facemend.json"]
    files |= {"Dahlia/new.jpg": portrait("Dahlia"), "Alder/.DS_Store": b"junk"}
    del files["Cedar/left.jpg"]
    copy = upload(zipped({f"Club/{name}": content for name, content in files.items()} | {"read me.txt": b"Hello"}))
    assert {one.name: one.enrolments.count() for one in copy.people.all()} == {
        "Alder": 2,
        "Birch": 2,
        "Cedar": 1,
        "Dahlia": 1,
    }
    assert "lacks 1 of the photos" in copy.photos.get(name="Cedar").skipped


def test_a_plain_zip_of_folders_is_named_after_its_file(upload):
    gallery = upload(zipped({"Ada/1.jpg": BIRCH}), name="")
    assert (gallery.name, gallery.enrolments.get().person.name) == ("Staff", "Ada")
    assert gallery.memberships.get().user.username == "admin"


def test_adding_to_a_gallery_overwrites_nothing_and_repeats_nothing(club, tmp_path, run_jobs):
    club(f"PATCH /people/{club.person('Alder')['id']}", {"notes": "Theirs"})
    club(f"PATCH /people/{club.person('Birch')['id']}", {"external_id": "1", "consent": "Yes"})
    target, file = create_gallery("Target", actor="test"), tmp_path / "club.zip"
    create_person(target, "alder", notes="Ours", external_id="1", actor="test")
    call_command("export", file, gallery="club")
    for _ in range(2):
        call_command("import", file, gallery="target")
        run_jobs()
    assert contents(target)[2] == [("alder", "1", "Ours", ""), ("Birch", "", "", "Yes"), ("Cedar", "", "", "")]
    assert target.enrolments.count() == 6 and target.photos.filter(skipped__contains="external id").exists()
    assert file.stat().st_mode & 0o077 == 0


def manifest(**fields):
    return zipped({"facemend.json": json.dumps({"format": 1, "name": "Copy", "people": []} | fields)})


def test_what_cannot_be_imported_says_why_and_leaves_nothing(gallery, upload, media):
    cases = {
        "not a ZIP": BIRCH,
        "damaged or incomplete": zipped({"Ada/1.jpg": BIRCH})[:-40],
        "no folders": zipped({"1.jpg": BIRCH}),
        "newer release": manifest(format=2, people="changed"),
        "damaged at people.0.name": manifest(people=[{"folder": "a"}]),
        "Invalid JSON": zipped({"facemend.json": b"{"}),
        "several exported galleries": zipped({"a/facemend.json": b"", "b/facemend.json": b""}),
        "a backup": zipped({"facemend.sqlite3": b"", "media/a": b""}),
    }
    for words, content in cases.items():
        assert words in upload(content)["file"][0]
    assert "already" in upload(manifest(name="club"), name="")["name"][0]
    assert Gallery.objects.get() == gallery and not media()


def test_crops_and_photos_do_not_mix(program, run_jobs, media):
    batch = program("POST /batches", {"kind": "enroll"}, status=201)["id"]
    sent = program(f"POST /enroll?batch_id={batch}&wait=5", file=manifest(cropped=True))
    assert "holds aligned crops" in sent["error"]["message"] and not media()


def test_the_commands_lose_no_file_and_name_the_cause(club, tmp_path, settings):
    (file := tmp_path / "club.zip").write_bytes(b"precious")
    cases = {
        "exists. Choose another": ("export", file, "--gallery", "Club"),
        "no gallery named": ("export", tmp_path / "new.zip", "--gallery", "Nobody"),
        "No such folder": ("export", tmp_path / "no/new.zip", "--gallery", "Club"),
        "No such file": ("import", tmp_path / "new.zip"),
        "facemend add --enroll": ("import", tmp_path),
        "missing from the storage": ("export", file, "--gallery", "Club", "--replace"),
    }
    (settings.MEDIA_ROOT / Photo.objects.last().original).unlink()
    for words, arguments in cases.items():
        with pytest.raises(CommandError, match=words):
            call_command(*arguments)
    assert file.read_bytes() == b"precious" and not list(tmp_path.glob("*.part"))
