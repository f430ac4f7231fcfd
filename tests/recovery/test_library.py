"""The public surface of `recovery`."""

import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import recovery

DEMO = Path(recovery.__file__).parent / "demo"
BIRCH = DEMO / "gallery/Birch_Demo/front.jpg"  # a sure match: accuracy is tested elsewhere
LOST_DATA = DEMO / "probes/Gorse_Demo/gorse-lost.png"
STRANGER = DEMO / "strangers/stranger-bare.jpg"


@pytest.fixture(scope="module")
def people():
    return recovery.enroll(DEMO / "gallery")


def test_every_kind_of_source_gives_the_same_result(people):
    image = Image.open(BIRCH)
    pixels = np.array(image)
    expected = recovery.analyse(str(BIRCH), people)
    assert [face.name for face in expected.faces] == ["Birch Demo"]
    for source in (BIRCH, BIRCH.read_bytes(), io.BytesIO(BIRCH.read_bytes()), image, pixels, expected.photo):
        [face] = recovery.analyse(source, people).faces
        assert (face.box, face.name) == (expected.faces[0].box, "Birch Demo")
        assert face.candidates[0].score == pytest.approx(expected.faces[0].candidates[0].score, abs=1e-4)
    assert np.array_equal(pixels, image)


def test_a_stranger_has_candidates_and_no_name(people):
    [face] = recovery.analyse(STRANGER, people, limit=3).faces
    assert face.name is None and face.verdict != "match" and len(face.candidates) == 3


def test_results_are_plain_json(people):
    [face] = json.loads(json.dumps(recovery.analyse(BIRCH, people).to_dict()))["faces"]
    assert face.keys() == {"box", "landmarks", "occluded", "verdict", "candidates"} and len(face["landmarks"]) == 68


def test_people_are_added_and_removed_one_photo_at_a_time():
    people = recovery.enroll()
    assert recovery.analyse(BIRCH, people).faces[0].verdict == "unknown"
    entry = people.add("Birch", DEMO / "gallery/Birch_Demo/front.jpg")
    assert people.names == ["Birch"] and recovery.analyse(BIRCH, people).faces[0].name == "Birch"
    people.remove(entry)
    assert people.names == [] and recovery.analyse(BIRCH, people).faces[0].candidates == ()


def test_one_photo_added_under_two_names_keeps_both():
    people = recovery.enroll()
    assert people.add("Ada", BIRCH) != people.add("Bea", BIRCH) and people.names == ["Ada", "Bea"]


@pytest.mark.parametrize("suffix", [".png", ".JPG", ".webp"])
def test_a_restored_photo_is_labelled_and_never_enrolled(tmp_path, suffix):
    analysis = recovery.analyse(LOST_DATA)
    analysis.save_restored(path := tmp_path / f"restored{suffix}")
    analysis.save_mask(tmp_path / "mask.png")
    mask, restored = np.array(Image.open(tmp_path / "mask.png")) > 0, np.array(Image.open(path).convert("RGB"))
    assert mask.any() and restored[mask].mean() > 50 > analysis.photo.pixels[mask].mean()
    with pytest.raises(recovery.PhotoError, match="reconstruction"):
        recovery.enroll().add("Gorse", path)


def test_compare_tells_one_person_from_two():
    tilted = Image.open(BIRCH).rotate(5)
    assert recovery.compare(BIRCH, tilted).verdict == "match" != recovery.compare(BIRCH, STRANGER).verdict


def test_a_picture_with_no_face_gives_none_and_is_saved_unchanged(people, tmp_path):
    pixels = np.full((60, 80, 3), 90, np.uint8)
    analysis = recovery.analyse(pixels, people)
    analysis.save_restored(tmp_path / "same.png")
    assert analysis.faces == () and np.array_equal(Image.open(tmp_path / "same.png"), pixels)
    with pytest.raises(recovery.PhotoError, match="No face"):
        people.add("Nobody", pixels)


def test_mistakes_are_named(people, tmp_path):
    cases = [
        (lambda: recovery.analyse(tmp_path / "missing.jpg"), recovery.PhotoError, "No such file"),
        (lambda: recovery.analyse(np.zeros((9, 9, 3))), recovery.PhotoError, "uint8"),
        (lambda: recovery.analyse(None), TypeError, "cv2.imread"),
        (lambda: recovery.analyse(BIRCH, "people"), TypeError, "enroll"),
        (lambda: recovery.analyse(BIRCH, people, limit=0), ValueError, "at least 1"),
        (lambda: recovery.enroll(tmp_path), recovery.PhotoError, "subfolder"),
        (lambda: people.add(" ", BIRCH), ValueError, "empty"),
    ]
    for mistake, error, words in cases:
        with pytest.raises(error, match=words):
            mistake()


def test_the_surface_is_documented_typed_and_light():
    assert all(getattr(recovery, name).__doc__ for name in recovery.__all__) and (DEMO.parent / "py.typed").exists()
    script = """
import sys, recovery
assert "numpy" not in sys.modules
[getattr(recovery, name) for name in recovery.__all__]
assert not {"django", "celery", "torch", "webapp"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
