from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import recovery
from recovery.baselines.inpainting import inpaint
from recovery.face import Face, Region
from recovery.faces import shape
from recovery.faces.finder import find_faces
from recovery.images import Photo, load_photo
from recovery.restore import METHODS, restore_photo
from recovery.restore.blend import distance_from

DEMO = Path(recovery.__file__).parent / "demo"
EYES, MOUTH = np.r_[17:27, 1, 15], np.r_[3:14, 33]


@cache
def portrait(name="probes/Birch_Demo/birch-bare.jpg"):
    photo = load_photo(DEMO / name)
    return photo, find_faces(photo)[0]


def covered(photo, face, part, colour=(0, 255, 0)):
    hidden = shape.hull(face.landmarks[part], photo.pixels.shape)
    pixels = np.where(hidden[..., None], np.uint8(colour), photo.pixels)
    return replace(photo, pixels=pixels), replace(face, mask=Region(hidden)), hidden


def psnr(pixels, truth, where):
    return cv2.PSNR(pixels[where], truth[where])


@settings(max_examples=40)
@given(
    scale=st.floats(0.12, 1.2),
    angle=st.floats(-180, 180),
    shift=st.tuples(st.floats(-0.45, 0.45), st.floats(-0.45, 0.45)),
    box=st.tuples(st.floats(-0.2, 1), st.floats(-0.2, 1), st.floats(0, 0.7), st.floats(0, 0.7)),
    method=st.sampled_from(METHODS),
    known=st.booleans(),
)
def test_nothing_changes_outside_the_mask_and_its_margin(scale, angle, shift, box, method, known):
    photo, face = portrait()
    side = int(400 * scale)
    matrix = cv2.getRotationMatrix2D((200, 240), angle, scale)
    matrix[:, 2] += np.add(shift, 0.5) * side - (200, 240)
    pixels = cv2.warpAffine(photo.pixels, matrix, (side, side))
    x, y, width, height = (int(value * side) for value in box)
    face = Face(shape.transform(face.landmarks, matrix), Region(np.ones((height + 1, width + 1), bool), (x, y)))
    before = pixels.copy()

    result = restore_photo(Photo(pixels), [face], method=method, like=[portrait()] * known)

    np.testing.assert_array_equal(pixels, before)
    np.testing.assert_array_equal(result.mask, face.mask.full(pixels.shape))
    far = distance_from(result.mask) > 0.06 * face.width
    np.testing.assert_array_equal(result.pixels[far], before[far])


@pytest.mark.parametrize("part", [EYES, MOUTH])
@pytest.mark.parametrize("person", ["Birch", "Cedar", "Juniper"])
def test_both_methods_beat_inpainting_and_keep_the_skin_tone(person, part):
    clean, face = portrait(f"gallery/{person}_Demo/front.jpg")
    photo, face, hidden = covered(clean, face, part)
    for method in METHODS:
        pixels = restore_photo(photo, [face], method=method).pixels
        assert psnr(pixels, clean.pixels, hidden) > psnr(inpaint(photo.pixels, hidden), clean.pixels, hidden) + 1
        np.testing.assert_allclose(pixels[hidden].mean(0), clean.pixels[hidden].mean(0), atol=16)


@pytest.mark.parametrize("method", METHODS)
def test_the_result_does_not_depend_on_what_is_under_the_mask(method):
    green, red = (covered(*portrait(), MOUTH, colour) for colour in [(0, 255, 0), (255, 0, 0)])
    results = [restore_photo(photo, [face], method=method).pixels for photo, face, _ in (green, red)]
    np.testing.assert_array_equal(*results)


def test_no_rim_is_left_of_a_cover_that_is_larger_than_its_mask_and_than_the_face():
    clean, face = portrait()
    hidden = np.zeros(clean.pixels.shape[:2], bool)
    hidden[int(face.landmarks[33, 1]) :, 150:390] = True
    pixels = np.where(distance_from(hidden)[..., None] <= 2, np.uint8([0, 255, 0]), clean.pixels)
    restored = restore_photo(Photo(pixels), [replace(face, mask=Region(hidden))]).pixels.astype(int)
    assert (restored[..., 1] - restored[..., 0]).max() < 25


@pytest.mark.parametrize("part", [EYES, MOUTH])
def test_the_default_is_sharper_than_the_paper_s_method(part):
    photo, face, hidden = covered(*portrait(), part)
    inner = distance_from(~hidden) > 10

    def lines(method):
        green = restore_photo(photo, [face], method=method).pixels[..., 1].astype(np.float32)
        return (cv2.GaussianBlur(green, (0, 0), 1) - cv2.GaussianBlur(green, (0, 0), 2))[inner].std()

    assert lines("default") > 1.3 * lines("paper")


def test_a_hidden_eye_takes_after_the_one_that_shows():
    clean, face = portrait()
    photo, masked, hidden = covered(clean, face, np.r_[17:22, 1, 29])
    both = shape.hull(face.landmarks[EYES], hidden.shape)
    alone, with_other = (restore_photo(photo, [f]).pixels for f in (replace(face, mask=Region(both | hidden)), masked))
    assert psnr(with_other, clean.pixels, hidden) > psnr(alone, clean.pixels, hidden) + 1


def test_a_grey_photo_stays_grey():
    clean, face = portrait()
    photo, face, hidden = covered(load_photo(clean.pixels[..., 1]), face, EYES, (0, 0, 0))
    pixels = restore_photo(photo, [face], like=[portrait()]).pixels
    assert pixels[hidden].mean() > 80
    assert not np.ptp(pixels, axis=2).any()


def test_grain_follows_the_photo():
    clean, face = portrait()
    noise = np.random.default_rng(0).normal(0, 8, (*clean.pixels.shape[:2], 1))

    def grain(pixels):
        photo, masked, hidden = covered(Photo(pixels), face, MOUTH)
        green = restore_photo(photo, [masked]).pixels[..., 1].astype(np.float32)
        return np.median(np.abs(green - cv2.blur(green, (3, 3)))[hidden]) / 0.6745

    assert grain(clean.pixels) < 3
    assert 4.5 < grain((clean.pixels + noise).clip(0, 255).astype(np.uint8)) < 10


def test_each_face_is_restored_or_has_a_reason():
    clean, face = portrait()
    parts = [covered(clean, face, part) for part in (EYES, np.r_[:68], MOUTH)]
    pixels = np.hstack([photo.pixels for photo, _, _ in parts] + [clean.pixels])
    masks = [hidden for _, _, hidden in parts] + [np.zeros((1, 1), bool)]
    faces = [Face(np.add(face.landmarks, [400 * k, 0]), Region(mask, (400 * k, 0))) for k, mask in enumerate(masks)]

    result = restore_photo(Photo(pixels), faces)

    assert [(result.pixels != pixels)[:, 400 * k :][:, :400].any() for k in range(4)] == [True, False, True, False]
    assert result.reasons[0] == result.reasons[2] == ""
    assert "too little shows" in result.reasons[1]
    assert "Nothing" in result.reasons[3]


def test_a_face_in_front_of_another_is_not_painted_over():
    clean, behind = portrait()
    in_front = Face(np.add(behind.landmarks, [110, 0]), Region(np.zeros((1, 1), bool)))
    outline = shape.hull(in_front.landmarks, clean.pixels.shape)
    result = restore_photo(clean, [replace(behind, mask=Region(outline)), in_front])
    theirs = outline & ~shape.hull(behind.landmarks, outline.shape)
    np.testing.assert_array_equal(result.pixels[theirs], clean.pixels[theirs])


def test_lost_pixels_are_filled_in_the_face_and_stay_lost_elsewhere():
    photo, face, hidden = covered(*portrait(), MOUTH, (0, 0, 0))
    background = np.zeros_like(hidden)
    background[:, :100] = True
    result = restore_photo(Photo(photo.pixels * ~background[..., None], hidden | background), [face])
    np.testing.assert_array_equal(result.lost, background)
    np.testing.assert_array_equal(result.with_transparency[..., 3] == 0, background)
    assert result.pixels[hidden].mean() > 100


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("part", [EYES, MOUTH])
def test_a_known_person_s_photo_helps(method, part):
    clean, face = portrait()
    photo, face, hidden = covered(clean, face, part)
    alone, own, other = (
        psnr(restore_photo(photo, [face], method=method, like=like).pixels, clean.pixels, hidden)
        for like in ([], [portrait("gallery/Birch_Demo/front.jpg")], [portrait("gallery/Elm_Demo/front.jpg")])
    )
    assert own > alone + 0.3
    if method == "default":  # the lasso gives one more atom too little say to tell whose it is
        assert own > other + 0.3


def test_an_unknown_method_is_refused():
    with pytest.raises(ValueError, match="default, paper"):
        restore_photo(portrait()[0], [], method="best")
