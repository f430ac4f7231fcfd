import csv
import io
import json

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from recovery import images
from webapp.photos import boxes, pictures, reruns
from webapp.photos.models import Photo


def test_the_grid_filters_by_verdict_person_and_hidden_share(world):
    ada, bo = world.person("Ada"), world.person("Bo")
    masked, bare, doubtful = world.face({ada: 3}, hidden=True), world.face({bo: 3}), world.face({ada: 1.5})

    def found(**query):
        return list(world.viewer.open("batch", world.batch, **query).context["page"])

    assert found(status="match") == [masked, bare]
    assert found(q="ada") == [masked, doubtful]
    assert found(hidden="much") == [masked]
    assert found(hidden="none", person=ada.pk) == [doubtful]
    assert found(status="\x00", hidden="?", person="9" * 30, page="-1") == [masked, bare, doubtful]


def test_exports_hold_every_face_and_every_problem_and_no_formula(world):
    ada = world.person("=Ada;1", external_id="007")
    face = world.face({ada: 3}, name="@party.jpg", hidden=True)
    world.reviewer.send("decide", face, person=ada.pk, revision=0)
    world.reviewer.upload(world.gallery, "analyse", {"notes.txt": b"text"})
    sheet = world.viewer.open("gallery-results", world.gallery).getvalue().decode("utf-8-sig")
    first, second = csv.DictReader(io.StringIO(sheet))
    wanted = {"photo": "'@party.jpg", "person": "'=Ada;1", "external_id": "007", "decided_by": "reviewer"}
    assert wanted.items() <= first.items()
    assert (second["status"], second["problem"]) == ("skipped", Photo.objects.last().skipped)
    answer = json.loads(world.viewer.open("gallery-results", world.gallery, format="json", q="ada").getvalue())
    (record,) = answer["results"]
    assert (answer["format"], record["candidates"]) == (1, [{"name": "=Ada;1", "score": 3}])


def test_downloads_change_only_the_mask_and_say_that_they_are_estimates(world):
    face = world.face(name='a/b"; c.jpg', hidden=True)
    answer = world.viewer.open("run-restored", face.result.run)
    assert answer["Content-Disposition"] == 'attachment; filename="b c.restored.png"'
    restored, original = images.load_photo(answer.content), pictures.open_photo(face.photo)
    mask = np.asarray(Image.open(io.BytesIO(world.viewer.open("run-mask", face.result.run).content))) > 0
    assert mask[40:].all()
    assert not mask[:40].any()
    assert (restored.pixels[mask] == 128).all()
    assert (restored.pixels[~mask] == original.pixels[~mask]).all()
    assert restored.reconstruction
    assert images.load_photo(world.viewer.open("result-after", face.result).content).reconstruction


def test_strokes_paint_and_erase_and_leave_the_rest_of_the_mask(world):
    face = world.face(hidden=True)
    strokes = np.zeros((160, 160, 4), np.uint8)
    strokes[:40, :40], strokes[120:, 120:, 3] = 255, 255
    file = SimpleUploadedFile("strokes.png", images.encode_photo(strokes, "PNG"))
    world.reviewer.post(f"/photos/{face.photo_id}/rerun/", {"result": face.result_id, "strokes": file})
    ((painted, _),) = reruns.carried_faces(Photo.objects.get().job.args)
    wanted = face.result.region().full((80, 80))
    wanted[:20, :20], wanted[60:, 60:] = True, False
    assert (painted.mask.full((80, 80)) == wanted).all()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"box": "1,1,3,3"}, "at least 12 pixels"),
        ({"box": "0,0,nan,50"}, "four numbers"),
        ({"box": ""}, "Draw a box"),
        ({"turn": "45"}, "can be turned by"),
        ({"layer": "compared"}, "no such mask"),
        ({"strokes": SimpleUploadedFile("strokes.png", b"text")}, "not a PNG"),
    ],
)
def test_a_bad_correction_is_refused(world, fields, message):
    face = world.face()
    assert message in world.reviewer.send("photo-rerun", face.photo, result=face.result_id, **fields).text
    assert Photo.objects.get().state == "done"


@pytest.mark.parametrize(
    ("box", "frame"),
    [
        ((80, 80, 120, 120), (65, 62, 135, 132)),
        ((10, 80, 50, 120), (0, 62, 70, 132)),
        ((-20, 80, 20, 120), (0, 62, 43, 132)),
        ((0, 0, 200, 200), (0, 0, 200, 200)),
        ((300, 300, 340, 340), (199, 199, 200, 200)),
    ],
)
def test_a_frame_stays_on_its_face_and_inside_the_photo(box, frame):
    assert boxes.frame(box, 200, 200) == frame


@pytest.mark.parametrize("quarters", range(4))
def test_a_face_keeps_its_place_when_the_photo_is_turned(quarters):
    marked = np.zeros((50, 100), bool)
    marked[10:20, 60:90] = True
    turned = np.rot90(marked, -quarters)
    rows, columns = turned.nonzero()
    box = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    assert boxes.place(box, *turned.shape[::-1], 90 * quarters) == pytest.approx([0.6, 0.2, 0.9, 0.4])
