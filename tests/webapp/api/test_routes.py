"""Our own API, as a program uses it."""

import io

import numpy as np
import pytest
from django.db import OperationalError, connection
from django.test.utils import CaptureQueriesContext
from PIL import Image

from recovery.images import load_photo
from tests.webapp.api.programs import BIRCH, GROUP, LOST_DATA, NO_FACE, PAIR, STRANGER, Program, portrait
from webapp.galleries import services
from webapp.jobs.models import Job
from webapp.ops.trial import zipped
from webapp.photos.models import Batch, Photo


def test_an_analysed_photo_names_its_face(club):
    photo = club("POST /analyse", file=BIRCH, name="Fête.jpg")
    [face] = photo["faces"]
    assert (photo["name"], photo["state"], photo["error"]) == ("Fête.jpg", "done", None)
    assert (face["status"], face["person"]["name"], len(face["landmarks"])) == ("match", "Birch", 68)
    scores = [candidate["score"] for candidate in face["candidates"]]
    assert len(scores) == 3 and scores == sorted(scores, reverse=True)
    assert club(f"GET /faces/{face['id']}") == face
    assert club(f"GET /faces?person_id={face['person']['id']}")["items"] == [face]


def test_a_stranger_has_candidates_but_no_person(club):
    [face] = club("POST /analyse", file=STRANGER)["faces"]
    assert face["status"] != "match" and face["person"] is None and face["candidates"]


def test_results_come_with_a_mask_and_a_labelled_reconstruction(program):
    photo = program("POST /analyse", file=LOST_DATA)
    [face] = photo["faces"]
    assert face["lost_data"] and face["restored"] and face["occluded"] > 0.1
    restored, mask = (load_photo(program(f"GET {photo[name]}")) for name in ("restored", "mask"))
    assert restored.reconstruction and (restored.width, mask.height) == (photo["width"], photo["height"])
    changed = (restored.pixels != load_photo(LOST_DATA).pixels).any(2)
    assert changed[mask.pixels[..., 0] > 0].mean() > 0.5
    before, after = (load_photo(program(f"GET {face['pictures'][name]}")) for name in ("before", "after"))
    assert after.reconstruction and not before.reconstruction
    assert np.asarray(Image.open(io.BytesIO(program(f"GET {face['pictures']['mask']}"))))[..., 3].any()


def test_submit_and_poll(program, run_jobs):
    queued = program("POST /analyse?wait=0", file=BIRCH, status=202)
    assert (queued["state"], queued["faces"]) == ("queued", [])
    assert program(f"GET /photos/{queued['id']}", status=202) == queued
    assert program(f"GET /photos/{queued['id']}?wait=5")["faces"]


def test_with_no_worker_a_photo_stays_queued(program, worker):
    worker.clear()
    assert program("POST /analyse", file=BIRCH, status=202)["state"] == "queued"


@pytest.mark.parametrize("route", ["analyse", "enroll"])
def test_a_retried_upload_makes_no_duplicate(program, media, route):
    first = program(f"POST /{route}?wait=0", file=BIRCH, person="Birch", status=202)
    second = program(f"POST /{route}", file=BIRCH, name="again.jpg", person=" birch")
    files = media()
    assert program(f"POST /{route}", file=BIRCH, person="BIRCH") == second
    assert (second["id"], second["state"]) == (first["id"], "done") and Photo.objects.count() == 1 and media() == files


def test_a_photo_sent_again_meets_those_enrolled_since(program):
    program.enroll_people("Alder", "Cedar")
    first = program("POST /analyse", file=BIRCH)
    program.enroll_people("Birch")
    second = program("POST /analyse", file=BIRCH)
    assert first["faces"][0]["person"] is None
    assert (second["id"], second["faces"][0]["person"]["name"]) == (first["id"], "Birch")


def test_a_batch_takes_a_zip_once_and_reports_each_file(program, run_jobs):
    batch = program("POST /batches", {"kind": "enroll"}, status=201)["id"]
    archive = zipped({"Zoë/1.jpg": portrait("Alder"), "Zoë/notes.txt": b"hello", "Birch/1.jpg": NO_FACE})
    sent = [program(f"POST /enroll?batch_id={batch}", file=archive, status=202)["id"] for _ in range(2)]
    assert sent[0] == sent[1] and program(f"GET /batches/{batch}")["waiting"] == 1
    run_jobs()
    counts = program(f"GET /batches/{batch}")
    assert [counts[name] for name in ("total", "waiting", "done", "failed", "skipped")] == [3, 0, 1, 1, 1]
    photos = program(f"GET /photos?batch_id={batch}")["items"]
    codes = {photo["name"]: photo["error"] and photo["error"]["code"] for photo in photos}
    assert codes == {"Birch/1.jpg": "no_face", "Zoë/1.jpg": None, "Zoë/notes.txt": "bad_photo"}
    assert program("GET /photos?state=skipped")["count"] == 1


def test_a_batch_gives_way_and_can_be_cancelled_retried_and_deleted(program, run_jobs, media):
    batch = program("POST /batches", {"name": "Party"}, status=201)["id"]
    program(f"POST /analyse?batch_id={batch}", file=BIRCH, status=202)
    assert Job.objects.get().priority == Job.Priority.BULK
    assert program(f"POST /batches/{batch}/cancel")["cancelled"] == 1
    assert program(f"POST /batches/{batch}/retry")["waiting"] == 1
    run_jobs()
    assert [one["name"] for one in program("GET /batches")["items"]] == ["Party"]
    program(f"POST /enroll?batch_id={batch}", file=BIRCH, person="Birch", status=422)
    program(f"DELETE /batches/{batch}", status=204)
    assert not media()


def test_single_photos_share_the_days_batch(club):
    for photo in (BIRCH, STRANGER):
        club("POST /analyse", file=photo)
    assert sorted(Batch.objects.values_list("kind", flat=True)) == ["analyse", "enrol"]


def test_a_group_photo_is_enrolled_by_picking_a_face(program):
    photo = program("POST /enroll", file=PAIR, person="Elm")
    assert (photo["state"], photo["error"]["code"]) == ("failed", "several_faces")
    right = max(photo["choices"])
    picked = program(f"POST /photos/{photo['id']}/pick", {"choice": photo["choices"].index(right)})
    assert picked["enrolment"]["box"] == pytest.approx(right, abs=0.1)


def test_people_are_added_found_changed_merged_and_deleted(club, media):
    zoe = club("POST /people", {"name": " Zoë  O'Neil ", "external_id": "007"}, status=201)
    assert club("POST /people", {"name": "zoë o'neil"}, status=409)["code"] == "name_taken"
    assert club("GET /people?q=zoe")["items"] == club("GET /people?q=007")["items"] == [zoe]
    assert club(f"PATCH /people/{zoe['id']}", {"notes": "Chair"}) == zoe | {"notes": "Chair"}
    alder, birch = club.person("Alder")["id"], club.person("Birch")["id"]
    photo = club(f"GET /photos?person_id={birch}")["items"][0]["id"]
    assert club(f"POST /photos/{photo}/move", {"person_id": zoe["id"]})["person"]["name"] == "Zoë O'Neil"
    assert club(f"POST /people/{alder}/merge", {"person_id": zoe["id"]})["enrolled_photos"] == 3
    club(f"GET /people/{alder}", status=404)
    for person in club("GET /people")["items"]:
        club(f"DELETE /people/{person['id']}", status=204)
    assert not media() and club("GET /gallery")["enrolled_photos"] == 0


def test_decisions_are_laid_over_the_verdict_and_can_be_undone(club):
    [face] = club("POST /analyse", file=BIRCH)["faces"]
    path, birch = f"/faces/{face['id']}", face["person"]["id"]
    rejection = club(f"POST {path}/decisions", {"kind": "reject", "person_id": birch, "revision": 0}, status=201)
    rejected = club(f"GET {path}")
    assert rejected["person"] is None and birch not in [one["person"]["id"] for one in rejected["candidates"]]
    club(f"POST {path}/decisions", {"kind": "stranger", "revision": 0}, status=409)
    club(f"POST {path}/enroll", status=422)
    assert club(f"GET /decisions?face_id={face['id']}")["items"] == [rejection]
    Program(club.gallery)(f"DELETE /decisions/{rejection['id']}", status=409)
    club(f"DELETE /decisions/{rejection['id']}", status=204)
    assert club(f"GET {path}")["status"] == "match"
    club(f"POST {path}/decisions", {"kind": "confirm", "person_id": birch}, status=201)
    assert club("GET /faces?status=confirmed")["count"] == 1
    assert club(f"POST {path}/enroll")["enrolment"] and club.person("Birch")["enrolled_photos"] == 3


def test_the_gallery_is_changed_matched_again_and_wiped(program, run_jobs, media):
    face = program("POST /analyse", file=BIRCH)["faces"][0]["id"]
    program.enroll_people("Alder", "Birch")
    assert program("POST /gallery/rematch", status=202)["matching_again"]
    run_jobs()
    assert program(f"GET /faces/{face}")["person"]["name"] == "Birch"
    changed = program("PATCH /gallery", {"keep_days": 30})
    assert (changed["name"], changed["keep_days"], changed["matching_again"]) == ("Club", 30, False)
    wiper = Program(program.gallery, scopes=["wipe"])
    wiper("DELETE /people?name=Alder", status=422)
    assert wiper("DELETE /people") == {"deleted": 2}
    wiper("DELETE /gallery", status=204)
    assert program("GET /gallery", status=401)["code"] == "unknown_key" and not media()


def test_following_next_gives_every_item_once(program):
    names = [f"Ann {number:02}" for number in range(7)]
    for name in [*names[::-1], "Bob"]:
        services.create_person(program.gallery, name, actor="test")
    found, path = [], "/people?limit=3&q=ann"
    while path:
        page = program(f"GET {path}")
        found, path = found + page["items"], page["next"]
        assert page["count"] == 7
    assert [person["name"] for person in found] == names


def test_a_list_costs_the_same_queries_at_any_length(club):
    club("POST /analyse", file=GROUP)
    for path in ("people", "photos", "faces", "batches"):
        costs = set()
        for limit in (1, 100):
            with CaptureQueriesContext(connection) as queries:
                assert club(f"GET /{path}?limit={limit}")["count"] > 1
            costs.add(len(queries))
        assert len(costs) == 1, path


def test_errors_have_one_shape_and_store_nothing(program, media):
    cases = [
        ("POST /analyse", {"file": b"not a picture"}, 422, "bad_photo"),
        ("POST /analyse", {"file": b""}, 422, "bad_photo"),
        ("POST /analyse", {"file": zipped({"a.jpg": BIRCH})}, 422, "bad_photo"),
        ("POST /analyse", {"files": {"image": BIRCH}}, 422, "invalid"),
        ("POST /analyse?wait=61", {"file": BIRCH}, 422, "invalid"),
        ("POST /analyse?batch_id=999", {"file": BIRCH}, 404, "not_found"),
        ("POST /enroll", {"file": BIRCH}, 422, "invalid"),
        ("POST /people", {"json": "{"}, 400, "unreadable"),
        ("POST /people", {"json": {"name": "Ada", "note": "misspelt"}}, 422, "invalid"),
        ("POST /people", {"json": {"name": "x" * 3_000_000}}, 413, "too_large"),
        ("GET /people?limit=0", {}, 422, "invalid"),
        ("GET /people?name=Ada", {}, 422, "invalid"),
        ("POST /analyse", {"file": BIRCH, "batch_id": 1}, 422, "invalid"),
        ("POST /analyse", {"files": {"file": BIRCH, "second": STRANGER}}, 422, "invalid"),
        ("GET /people/ada", {}, 422, "invalid"),
        ("GET /nowhere", {}, 404, "not_found"),
        ("PUT /people", {}, 405, "wrong_method"),
    ]
    for line, options, status, code in cases:
        error = program(line, status=status, **options)
        assert error.keys() == {"code", "message"} and error["code"] == code, line
    assert not media() and not Batch.objects.exists() and not program.gallery.people.exists()


@pytest.mark.parametrize(("error", "status"), [(OperationalError("secret"), 503), (KeyError("secret"), 500)])
def test_the_servers_own_failures_have_that_shape_too(program, monkeypatch, error, status):
    def fail(*_):
        raise error

    monkeypatch.setattr(services, "search_people", fail)
    answer = program("GET /people", status=status)
    assert answer.keys() == {"code", "message"} and "secret" not in answer["message"]


def test_the_reference_is_served_from_this_host(client):
    page = client.get("/api/", follow=True).content.decode()
    assert "/api/openapi.json" in page and "//" not in page
    assert "/api/analyse" in client.get("/api/openapi.json").json()["paths"]
