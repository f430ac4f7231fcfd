import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from recovery.face import Region
from recovery.faces import shape
from recovery.faces.pose import Pose

POINTS = np.random.default_rng(0).uniform(0, 100, (68, 2))
corner = st.integers(-30, 30)


def test_mirroring_twice_gives_the_same_points():
    assert np.array_equal(shape.MIRROR[shape.MIRROR], np.arange(68))


@given(st.floats(-3, 3), st.floats(0.1, 10), corner, corner)
def test_a_similarity_is_recovered_and_the_pose_follows_it(angle, scale, x, y):
    factor = scale * np.exp(1j * angle)
    matrix = np.array([[factor.real, -factor.imag, x], [factor.imag, factor.real, y]])
    moved = shape.transform(POINTS, matrix)
    assert np.allclose(shape.similarity(POINTS, moved), matrix)
    upright = [shape.transform(points, Pose.of(points).frame(128, 80)) for points in (POINTS, moved)]
    assert np.allclose(*upright)


@given(corner, corner, corner, corner)
def test_a_window_shows_the_part_of_a_region_that_lies_in_it(x, y, left, top):
    patch = np.random.default_rng(0).random((12, 17)) < 0.5
    canvas = np.zeros((120, 120), bool)
    canvas[y + 40 : y + 52, x + 40 : x + 57] = patch
    window = Region(patch, (x, y)).window((left, top, left + 20, top + 25))
    assert np.array_equal(window, canvas[top + 40 : top + 65, left + 40 : left + 60])


def test_a_crop_of_a_much_larger_picture_does_not_alias():
    stripes = np.tile(np.uint8([0, 255]), (800, 400))
    assert np.abs(shape.crop(stripes, np.c_[np.eye(2) / 8, [-10, -10]], (64, 64)) - 127.5).max() < 2
