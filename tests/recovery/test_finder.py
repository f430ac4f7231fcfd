"""Detection, landmarks and masks on the synthetic people, with the shipped weights."""

from pathlib import Path

import cv2
import numpy as np
import pytest

import recovery
from recovery.faces import finder, shape
from recovery.faces.finder import find_faces, subject
from recovery.images import Photo, PhotoError, load_photo
from recovery.occlusion.triangles import triangle_mask

DEMO = Path(recovery.__file__).parent / "demo"


@pytest.fixture(scope="module")
def portrait():
    photo = load_photo(min(DEMO.glob("gallery/Alder_Demo/*front*")))
    (face,) = find_faces(photo)
    return photo, face


def error(points, truth):
    return shape.landmark_error(points, truth)


def test_every_bare_face_is_found_once_with_nothing_hidden():
    for path in sorted(DEMO.glob("gallery/*/*"))[::2]:
        (face,) = find_faces(load_photo(path))
        assert face.occluded < 0.05 and face.hidden_parts == () and not face.lost_data, path


@pytest.mark.parametrize(("cover", "hidden", "shown"), [("mask", "mouth", "eyes"), ("sunglasses", "eyes", "mouth")])
def test_a_cover_is_marked_and_its_parts_are_named(cover, hidden, shown):
    paths = sorted(DEMO.glob(f"probes/*/*{cover}*"))
    assert paths
    for path in paths:
        (face,) = find_faces(load_photo(path))
        assert hidden in face.hidden_parts and shown not in face.hidden_parts, path


def test_a_group_gives_each_face_largest_first():
    widths = [face.width for face in find_faces(load_photo(DEMO / "group.jpg"))]
    assert len(widths) == 3 and widths == sorted(widths, reverse=True)


@pytest.mark.parametrize("degrees", [25, -40, 90, 180, 270])
def test_landmarks_turn_with_the_photo(portrait, degrees):
    photo, face = portrait
    matrix = cv2.getRotationMatrix2D((photo.width / 2, photo.height / 2), degrees, 1)
    (turned,) = find_faces(Photo(shape.crop(photo.pixels, matrix, (photo.width, photo.height))))
    assert error(turned.landmarks, shape.transform(face.landmarks, matrix)) < 0.05


def test_small_faces_are_found_all_over_a_photo_that_is_searched_in_tiles(portrait):
    photo, face = portrait
    small = cv2.resize(photo.pixels, None, fx=26 / face.width, fy=26 / face.width, interpolation=cv2.INTER_AREA)
    canvas = np.full((1100, 1300, 3), 200, np.uint8)
    for x, y in [(0, 0), (870, 500), (990, 990), (1200, 860)]:
        canvas[y : y + small.shape[0], x : x + small.shape[1]] = small
    assert len(find_faces(Photo(canvas))) == 4


def test_a_crop_with_no_margin_is_a_face(portrait):
    photo, face = portrait
    x0, y0, x1, y1 = map(int, face.box)
    (found,) = find_faces(Photo(photo.pixels[y0:y1, x0:x1].copy()))
    assert error(found.landmarks, face.landmarks - [x0, y0]) < 0.07


def test_a_grey_faded_print_gives_the_same_face(portrait):
    photo, face = portrait
    grey = np.uint8(110 + 0.4 * photo.pixels.mean(2))
    (found,) = find_faces(Photo(np.dstack([grey] * 3), grey=True))
    assert error(found.landmarks, face.landmarks) < 0.05 and found.occluded < 0.05


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (300, 300)])
def test_a_blank_or_noise_has_no_face(size):
    for pixels in (np.full((*size, 3), 180, np.uint8), np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8)):
        assert find_faces(Photo(pixels)) == []


def test_lost_data_joins_the_mask_whatever_lies_under_it(portrait):
    photo, face = portrait
    lost = shape.hull(face.landmarks, photo.pixels.shape)
    lost[: int(face.landmarks[30, 1])] = False
    (found,), (same,) = (
        find_faces(Photo(np.where(lost[..., None], np.uint8(v), photo.pixels), lost)) for v in (0, 255)
    )
    assert found.lost_data and found.mask.full(lost.shape)[lost].all()
    assert np.array_equal(found.landmarks, same.landmarks)


def test_a_transparent_background_is_not_damage(portrait):
    photo, face = portrait
    centre = face.landmarks.mean(0)
    (found,) = find_faces(
        Photo(photo.pixels, ~shape.hull(centre + 1.4 * (face.landmarks - centre), photo.pixels.shape))
    )
    assert not found.lost_data and found.occluded < 0.05


def test_a_box_round_the_whole_head_gives_the_face(portrait):
    photo, face = portrait
    (found,) = find_faces(photo, boxes=[np.add(face.box, np.array([-0.2, -0.5, 0.2, 0.1]) * face.width)])
    assert error(found.landmarks, face.landmarks) < 0.04


def test_the_subject_is_the_face_over_the_centre_even_if_another_is_larger(portrait):
    photo, _ = portrait
    side = np.zeros_like(photo.pixels)
    middle = cv2.warpAffine(
        photo.pixels, np.array([[0.5, 0, photo.width / 4], [0, 0.5, photo.height / 4]]), side.shape[1::-1]
    )
    wide = Photo(np.hstack([photo.pixels, middle, side]))
    large, small = find_faces(wide)
    assert subject([large, small], wide) is small


def test_too_many_faces_are_refused(monkeypatch):
    monkeypatch.setattr(finder, "MOST_FACES", 2)
    with pytest.raises(PhotoError, match="more than 2 faces"):
        find_faces(load_photo(DEMO / "group.jpg"))


def test_the_triangle_mask_agrees_roughly_with_the_network():
    photo = load_photo(min(DEMO.glob("probes/*/*mask*")))
    (face,) = find_faces(photo)
    ours = face.mask.full(photo.pixels.shape) & shape.hull(face.landmarks, photo.pixels.shape)
    triangles = triangle_mask(face).full(photo.pixels.shape)
    assert (ours & triangles).sum() / (ours | triangles).sum() > 0.7
