import numpy as np

from recovery.faces.warp import Warp

SQUARE = np.array([[5.0, 5], [55, 5], [55, 35], [5, 35], [30, 20]])


def test_each_point_is_read_from_its_source():
    source = SQUARE * 2 + [[0, 0], [3, -2], [-4, 1], [2, 2], [9, -6]]
    positions = Warp.onto(SQUARE, (60, 40)).positions(source)
    assert positions.shape == (40, 60, 2)
    x, y = SQUARE.astype(int).T
    np.testing.assert_allclose(positions[y, x], source, atol=1e-3)


def test_a_shift_moves_the_picture_inside_the_triangles_and_outside():
    pixels = np.random.default_rng(0).integers(0, 256, (50, 70, 3), np.uint8)
    warp = Warp.onto(SQUARE, (60, 40))
    np.testing.assert_array_equal(warp(pixels, np.add(SQUARE, [4, 7])), pixels[7:47, 4:64])
    assert warp.inside[5:36, 5:56].all()
    assert warp.inside.sum() == 31 * 51


def test_a_triangle_of_no_area_leaves_no_gap():
    triangles = Warp.onto(SQUARE, (60, 40)).triangles
    flattened = np.r_[SQUARE[:4], [[30, 5]]]
    warp = Warp.onto(flattened, (60, 40), triangles)
    assert warp.inside[5:36, 5:56].all()
    assert np.isfinite(warp.positions(SQUARE)).all()
