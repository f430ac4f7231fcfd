"""CompreFace's routes, held to what its server answers."""

import base64
import io
import uuid

import pytest
from PIL import Image

from tests.webapp.api.programs import (
    BIRCH,
    GROUP,
    MASKED_ALDER,
    NO_FACE,
    PAIR,
    STRANGER,
    Program,
    encoded,
    portrait,
    side_by_side,
)
from webapp.api.compreface.handlers import similarity
from webapp.galleries.services import create_gallery
from webapp.jobs.models import Job
from webapp.photos.models import Photo

R = "/v1/recognition"


def add(program, name, photo):
    return program(f"POST {R}/faces?subject={name}", file=photo, status=201)


def test_recognize_gives_a_box_and_subjects(club):
    [face] = club(f"POST {R}/recognize?&prediction_count=2&status=False&face_plugins=undefined", file=BIRCH)["result"]
    assert face.keys() == {"box", "subjects", "verdict", "reason", "occluded", "hidden_parts"}
    first, second = face["subjects"]
    assert first["subject"] == "Birch" and second["similarity"] < 0.5 < 0.6 <= first["similarity"] <= 1
    box, (width, height) = face["box"], Image.open(io.BytesIO(BIRCH)).size
    assert 0 <= box["x_min"] < width / 2 < box["x_max"] <= width and 0 <= box["y_min"] < box["y_max"] <= height
    assert box["probability"] >= 0.85 and isinstance(box["x_min"], int)


def test_a_stranger_has_a_subject_but_no_client_names_them(club):
    [subject] = club(f"POST {R}/recognize", file=STRANGER)["result"][0]["subjects"]
    assert subject["similarity"] < 0.5


@pytest.mark.parametrize("score", [-50, 0, 1.5, 2, 50])
def test_similarity_follows_the_verdict_whatever_the_score(score):
    assert 0 <= similarity(score, "unknown") < 0.4 <= similarity(score, "review") < 0.5
    assert 0.6 <= similarity(score, "match") <= 1


def test_options_and_plugins(program):
    everyone = program(f"POST {R}/recognize", file=GROUP)["result"]
    assert len(everyone) > 2 and everyone[0]["subjects"] == []
    answer = program(f"POST {R}/recognize/?limit=2&status=True&face_plugins=age, Landmarks,gender,mask", file=GROUP)
    assert [face["box"] for face in answer["result"]] == [face["box"] for face in everyone[:2]]
    face = answer["result"][0]
    assert (
        len(face["landmarks"]) == 5 and face["execution_time"]["detector"] > 0 and not face.keys() & {"age", "gender"}
    )
    assert answer["plugins_versions"].keys() == {"detector", "calculator", "landmarks", "mask"}


@pytest.mark.parametrize(
    ("photo", "value"), [(MASKED_ALDER, "with_mask"), (BIRCH, "without_mask")], ids=["mask", "bare"]
)
def test_detect_tells_a_mask(program, photo, value):
    [face] = program("POST /v1/detection/detect?face_plugins=mask", file=photo)["result"]
    assert face["mask"]["value"] == value and "subjects" not in face


def test_an_image_is_known_by_its_content_and_can_be_base64(club):
    png = encoded(Image.open(io.BytesIO(BIRCH)), "PNG")
    expected = club(f"POST {R}/recognize", file=png, name="image.jpg")
    for text in (base64.encodebytes(png).decode(), f"data:image/png;base64,{base64.b64encode(png).decode()}"):
        assert club(f"POST {R}/recognize", {"file": text}) == expected


def test_a_tight_crop_is_recognised_without_detection(club):
    box = club(f"POST {R}/recognize", file=BIRCH)["result"][0]["box"]
    crop = Image.open(io.BytesIO(BIRCH)).crop([box[name] for name in ("x_min", "y_min", "x_max", "y_max")])
    [face] = club(f"POST {R}/recognize?detect_faces=False", file=encoded(crop, "PNG"))["result"]
    assert face["subjects"][0]["subject"] == "Birch"


def test_verify_against_an_example_and_between_two_images(program):
    image_id = add(program, "Birch", portrait("Birch"))["image_id"]
    [same], [other] = (program(f"POST {R}/faces/{image_id}/verify", file=one)["result"] for one in (BIRCH, STRANGER))
    assert same["subject"] == "Birch" and other["similarity"] < 0.5 < same["similarity"]
    [nobody] = program(f"POST {R}/faces/{uuid.uuid4()}/verify", file=BIRCH)["result"]
    assert (nobody["subject"], nobody["similarity"]) == ("", 0)
    files = {"source_image": portrait("Birch"), "target_image": side_by_side(BIRCH, STRANGER)}
    [pair] = program("POST /v1/verification/verify", files=files)["result"]
    left, right = sorted(pair["face_matches"], key=lambda face: face["box"]["x_min"])
    assert pair["source_image_face"]["box"] and right["similarity"] < 0.5 < left["similarity"]


def test_searches_keep_nothing_unless_the_gallery_asks(program, media, worker):
    program(f"POST {R}/recognize", file=BIRCH)
    program(f"POST {R}/recognize", file=NO_FACE, status=400)
    program("POST /v1/detection/detect", file=BIRCH)
    program("POST /v1/verification/verify", files={"source_image": BIRCH, "target_image": BIRCH})
    assert not media() and not Photo.objects.exists() and not Job.objects.exists()
    assert program.gallery.events.filter(action="searched").count() == 1
    program("PATCH /gallery", {"keep_api_photos": True})
    for _ in range(2):
        program(f"POST {R}/recognize", file=BIRCH)
    assert Photo.objects.get().job.priority == Job.Priority.BULK


def test_a_call_goes_ahead_of_bulk_work_and_gives_up_with_no_worker(program, media, worker):
    worker[:] = [lambda: priorities.extend(Job.objects.values_list("priority", flat=True))]
    priorities = []
    assert program(f"POST {R}/recognize", file=BIRCH, status=500)["code"] == 41
    assert program(f"POST {R}/faces?subject=Birch", file=BIRCH, status=500)["code"] == 41
    assert priorities == [Job.Priority.WAITING] * 2
    assert not media() and not Job.objects.exists() and not program.gallery.people.exists()


def test_subjects_are_renamed_merged_and_deleted(club, media):
    assert club(f"POST {R}/subjects", {"subject": "José Ñ", "extra": 1}, status=201) == {"subject": "José Ñ"}
    assert club(f"PUT {R}/subjects/jos%C3%A9%20%C3%B1", {"subject": "José Ñ"}) == {"updated": False}
    assert club(f"PUT {R}/subjects/alder", {"subject": "ALDER"}) == {"updated": True}
    assert club(f"PUT {R}/subjects/Cedar", {"subject": "birch"}) == {"updated": True}
    assert club(f"GET {R}/subjects/") == {"subjects": ["ALDER", "Birch", "José Ñ"]}
    assert club(f"DELETE {R}/faces?subject=birch") == {"deleted": 4}
    assert club(f"DELETE {R}/faces?subject=birch") == {"deleted": 0}
    assert club(f"DELETE {R}/subjects/alder") == {"subject": "ALDER"} and not media()
    assert club(f"DELETE {R}/subjects/", status=405)["code"] == 32
    assert Program(club.gallery, scopes=["wipe"])(f"DELETE {R}/subjects") == {"deleted": 1}


def test_examples_are_paged_fetched_and_deleted(program):
    examples = [add(program, "Alder", portrait("Alder", view)) for view in ("front", "left", "right")]
    assert add(program, "alder", portrait("Alder")) == examples[0]
    first, second, _ = (example["image_id"] for example in examples)
    assert program(f"GET {R}/faces?size=2&page=1&subject=ALDER") == {
        "faces": examples[2:],
        "page_number": 1,
        "page_size": 2,
        "total_pages": 2,
        "total_elements": 3,
    }
    assert program(f"GET {R}/faces/{first}/img") == portrait("Alder")
    assert program(f"DELETE {R}/faces/{first}") == examples[0]
    assert program(f"GET {R}/faces/{first}/img") == b""
    assert program(f"POST {R}/faces/delete", [first, second, "nonsense", None]) == examples[1:2]


def test_a_gallery_of_aligned_crops_takes_the_picture_as_the_face():
    program = Program(create_gallery("Crops", actor="test", cropped=True))
    added = [add(program, name, portrait(name)) for name in ("Alder", "Birch")]
    assert program(f"POST {R}/recognize", file=portrait("Birch"))["result"][0]["subjects"][0]["subject"] == "Birch"
    assert program(f"POST {R}/faces/{added[0]['image_id']}/verify", file=BIRCH)["result"][0]["subject"] == "Alder"


def test_errors_have_its_statuses_and_codes_and_leave_nothing(program, media):
    program(f"POST {R}/subjects", {"subject": "Ada"}, status=201)
    cases = [
        (f"POST {R}/recognize", {"file": NO_FACE}, 400, 28),
        (f"POST {R}/recognize?det_prob_threshold=2", {"file": BIRCH}, 400, 28),
        (f"POST {R}/recognize?limit=-1", {"file": BIRCH}, 400, 26),
        (f"POST {R}/recognize?prediction_count=0", {"file": BIRCH}, 400, 26),
        (f"POST {R}/recognize", {"file": b"text"}, 400, 21),
        (f"POST {R}/recognize", {"json": {"file": "%%"}}, 400, 21),
        (f"POST {R}/recognize", {"json": {"file": None}}, 400, 5),
        (f"POST {R}/recognize", {"files": {"image": BIRCH}}, 400, 34),
        (f"POST {R}/faces", {"file": BIRCH}, 400, 33),
        (f"POST {R}/faces?subject=New", {"file": NO_FACE}, 400, 28),
        (f"POST {R}/faces?subject=Ada", {"file": PAIR}, 400, 31),
        (f"DELETE {R}/faces?subject=", {}, 400, 26),
        (f"DELETE {R}/faces/{uuid.uuid4()}", {}, 404, 44),
        (f"POST {R}/subjects", {"json": {"subject": "ada"}}, 400, 43),
        (f"POST {R}/subjects", {"json": {"subject": "a/b"}}, 400, 26),
        (f"POST {R}/subjects", {"json": "{"}, 400, 0),
        (f"DELETE {R}/subjects/Nobody%00", {}, 404, 42),
        (f"GET {R}/recognize", {}, 404, 0),
        (f"POST {R}/embeddings/recognize", {}, 404, 0),
        ("POST /v1/migrate", {}, 404, 0),
    ]
    for line, options, status, code in cases:
        error = program(line, status=status, **options)
        assert error.keys() == {"message", "code"} and error["code"] == code, line
    assert not media() and program(f"GET {R}/subjects") == {"subjects": ["Ada"]}


@pytest.mark.parametrize(("secret", "status", "code"), [("", 400, 20), ("abc", 400, 26), ("0" * 32, 404, 10)])
def test_key_failures(client, secret, status, code):
    response = client.get(f"/api{R}/subjects", headers={"x-api-key": secret})
    assert (response.status_code, response.json()["code"]) == (status, code)


def test_a_browser_may_call_from_any_origin(client):
    response = client.options(f"/api{R}/recognize")
    assert response.status_code == 204 and response["Access-Control-Allow-Origin"] == "*"
    assert "x-api-key" in response["Access-Control-Allow-Headers"]
