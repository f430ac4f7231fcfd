"""However a photo was saved, the whole engine names the same person as for a clean JPEG."""

import unicodedata
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

import recovery
from tests.recovery.photo_files import COLOUR, GREY, saved

DEMO = Path(recovery.__file__).parent / "demo"
PROBE = Image.open(DEMO / "probes/Birch_Demo/birch-bare.jpg").convert("RGB")


@pytest.fixture(scope="module")
def people():
    people = recovery.enroll()
    for photo in sorted(DEMO.glob("gallery/*/front.jpg"))[:6]:
        people.add(photo.parent.name, photo)
    return people


@pytest.fixture(scope="module")
def clean(people):
    (face,) = recovery.analyse(saved(PROBE, quality=95), people).faces
    assert face.candidates[0].name == "Birch_Demo"
    return face


@pytest.mark.parametrize("kind", COLOUR | GREY)
def test_each_kind_of_file_names_the_same_person(kind, people, clean):
    (face,) = recovery.analyse((COLOUR | GREY)[kind](PROBE), people).faces
    assert (face.candidates[0].name, face.verdict) == ("Birch_Demo", clean.verdict)
    assert np.allclose(face.box, clean.box, atol=12)
    assert face.occluded < 0.15


@pytest.mark.parametrize(
    "name", ["photo.PNG", "photo", "李娜.jpg", unicodedata.normalize("NFD", "Zoë.JPEG"), "ليلى.jpg"]
)
def test_a_file_s_name_makes_no_difference(name, people, clean, tmp_path):
    (tmp_path / name).write_bytes(saved(PROBE, quality=95))
    (path,) = recovery.images.find_photos([tmp_path])
    assert recovery.analyse(path, people).faces[0].candidates == clean.candidates


@pytest.mark.parametrize("size", [(8000, 6000), (16_320, 12_240)], ids=["48 megapixels", "200 megapixels"])
def test_a_very_large_photo_names_the_same_person(size, people, clean):
    scale = size[1] // 1000
    canvas = Image.new("RGB", size, PROBE.getpixel((5, 5)))
    canvas.paste(PROBE.resize((PROBE.width * scale, PROBE.height * scale)), (3000, 2000))
    data = saved(canvas)
    del canvas
    (face,) = recovery.analyse(data, people).faces
    assert (face.candidates[0].name, face.verdict) == ("Birch_Demo", clean.verdict)
    assert np.allclose((np.array(face.box) - [3000, 2000] * 2) / scale, clean.box, atol=12)


def test_a_transparent_background_is_not_damage(people, clean):
    x0, y0, x1, y1 = clean.box
    alpha = Image.new("L", PROBE.size)
    ImageDraw.Draw(alpha).rounded_rectangle((x0 - 8, y0 - 90, x1 + 8, y1 + 60), 50, 255)
    analysis = recovery.analyse(saved(Image.merge("RGBA", [*PROBE.split(), alpha]), "PNG"), people)
    (face,) = analysis.faces
    assert face.candidates[0].name == "Birch_Demo"
    assert not face.face.lost_data and face.occluded < 0.1
    assert not analysis.restoration.mask[analysis.photo.lost].any()


def test_a_truncated_jpeg_is_recovered_as_lost_data(people, clean):
    data, mouth = saved(PROBE, quality=95), clean.face.landmarks[51, 1]
    cuts = (data[: len(data) * percent // 100] for percent in range(30, 100))
    cut = next(cut for cut in cuts if recovery.images.load_photo(cut).lost[:, 0].argmax() > mouth - 16)
    analysis = recovery.analyse(cut, people)
    (face,) = analysis.faces
    assert face.candidates[0].name == "Birch_Demo"
    assert face.face.lost_data and "mouth" in face.face.hidden_parts
    hole = analysis.photo.lost & analysis.restoration.mask
    before, after = (
        np.abs(pixels[hole].astype(int) - np.asarray(PROBE)[hole]).mean()
        for pixels in (analysis.photo.pixels, analysis.restoration.pixels)
    )
    assert after < before
