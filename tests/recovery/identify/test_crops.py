import cv2
import numpy as np
import pytest

from recovery import identify
from recovery.images import load_photo

DESCRIPTOR = identify.crop_descriptor()


def enrolled(crops, people, descriptor=DESCRIPTOR):
    gallery = descriptor.gallery()
    for person in range(people):
        for light in range(4):
            gallery.add(f"{person}/{light}", str(person), descriptor.template(load_photo(crops[person, light]), None))
    return gallery


def rank(gallery, picture):
    return gallery.rank(DESCRIPTOR.probe(load_photo(picture), None))


def test_a_block_is_found_and_left_out(crops):
    probe = crops[3, 4].copy()
    probe[:28] = crops[11, 0, ::-1][:28]
    result = rank(enrolled(crops, 10), probe)
    compared = result.region.full(probe.shape)
    assert (result.verdict, result.candidates[0].name) == ("match", "3")
    assert compared[:22].mean() < 0.2 < 0.9 < compared[32:].mean()


def test_a_face_is_known_through_70_percent_of_random_pixels(crops):
    rng = np.random.default_rng(0)
    probe = np.where(rng.random((48, 40)) < 0.7, rng.integers(0, 256, (48, 40), np.uint8), crops[5, 4])
    result = rank(enrolled(crops, 10), probe)
    assert result.candidates[0].name == "5"
    assert result.occluded == pytest.approx(0.7, abs=0.1)


@pytest.mark.parametrize("method", ["default", "paper"])
@pytest.mark.parametrize("people", [1, 3, 10])
def test_strangers_are_not_named(crops, method, people):
    gallery = enrolled(crops, people, identify.crop_descriptor(method))
    assert "match" not in {rank(gallery, picture).verdict for picture in crops[10:, 0]}


def test_a_gallery_too_small_for_a_match_says_so(crops):
    result = rank(enrolled(crops, 2), crops[1, 4])
    assert (result.verdict, result.candidates[0].name) == ("review", "1")
    assert "4 enrolled people" in result.reason


def test_pictures_of_other_sizes_are_compared_at_the_gallerys(crops):
    large = cv2.resize(crops[2, 4], None, fx=5, fy=5, interpolation=cv2.INTER_CUBIC)
    result = rank(enrolled(crops, 10), large)
    assert result.candidates[0].name == "2"
    assert result.region.full(large.shape).mean() > 0.9


@pytest.mark.parametrize("method", ["default", "paper"])
@pytest.mark.parametrize("picture", [np.zeros((48, 40), np.uint8), np.full((1, 1), 200, np.uint8)])
def test_a_blank_picture_matches_nobody_and_has_finite_scores(crops, method, picture):
    result = rank(enrolled(crops, 10, identify.crop_descriptor(method)), picture)
    assert result.verdict != "match"
    assert np.isfinite([one.score for one in result.candidates]).all()


def test_a_removed_person_is_gone_at_once(crops):
    gallery = enrolled(crops, 10)
    assert rank(gallery, crops[0, 4]).candidates[0].name == "0"
    for light in range(4):
        gallery.remove(f"0/{light}")
    assert "0" not in [one.name for one in rank(gallery, crops[0, 4]).candidates]


def test_enrolling_under_the_wrong_name_raises_both_concerns(crops):
    gallery, template = enrolled(crops, 10), DESCRIPTOR.template(load_photo(crops[2, 4]), None)
    other, unlike = gallery.concerns("7", template)
    assert (other.name, unlike) == ("2", True)
    assert gallery.concerns("2", template) == (None, False)


def test_crops_are_grouped_by_person(crops):
    probes = [DESCRIPTOR.probe(load_photo(picture), None) for picture in [*crops[:, 0], crops[4, 1]]]
    groups = identify.group(DESCRIPTOR, probes)
    assert groups[0] == [4, 12]
    assert len(groups) == 12
    assert identify.group(DESCRIPTOR, probes[:1]) == [[0]]
