import numpy as np
import pytest

from recovery.baselines import subspaces
from recovery.baselines.inpainting import inpaint
from recovery.restore.clusters import cluster_shapes, nearest_shape
from recovery.restore.patch import HALF, Patch, spread, weigh
from recovery.restore.sparse import lasso, learn_dictionary
from recovery.vectors import unit


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_lasso_meets_its_optimality_conditions(rng):
    atoms, signals = unit(rng.normal(size=(20, 60))), rng.normal(size=(60, 5))
    codes = lasso(atoms @ atoms.T, atoms @ signals, 1.5, rounds=300)
    assert codes.shape == (20, 5)
    slope = 2 * atoms @ (signals - atoms.T @ codes)
    assert 0.2 < (codes == 0).mean() < 0.9
    np.testing.assert_allclose(slope[codes != 0], 1.5 * np.sign(codes[codes != 0]), atol=1e-3)
    assert np.abs(slope[codes == 0]).max() <= 1.501


def test_learning_finds_the_atoms_that_made_the_signals(rng):
    planted = unit(rng.normal(size=(8, 100)))
    signals = (5 * rng.normal(size=(600, 8)) * (rng.random((600, 8)) < 0.25)) @ planted
    learned = learn_dictionary(signals.astype(np.float32), 12, 1.0, rng)
    np.testing.assert_allclose(np.linalg.norm(learned, axis=1), 1, atol=1e-4)
    assert np.abs(planted @ learned.T).max(1).min() > 0.97


@pytest.mark.parametrize("smallest", [10, 45, 500])
def test_every_face_is_in_one_cluster_of_the_minimum_size(rng, smallest):
    clusters = cluster_shapes(rng.normal(size=(200, 68, 2)), smallest, rng)
    assert min(map(len, clusters)) >= min(smallest, 200)
    assert sorted(np.concatenate(clusters)) == list(range(200))


def test_the_cluster_is_chosen_by_the_visible_landmarks(rng):
    upper, lower = rng.uniform([10, 5], [70, 30], (34, 2)), rng.uniform([10, 50], [70, 75], (34, 2))
    shapes = np.array(
        [np.r_[upper, lower + rng.normal(0, 2, (34, 2))], np.r_[upper + rng.normal(0, 2, (34, 2)), lower]]
    )
    top_shows = np.zeros((HALF, HALF, 4), np.float32)
    top_shows[:40] = 1
    assert nearest_shape(shapes, Patch(top_shows, np.r_[upper, lower])) == 0
    assert nearest_shape(shapes, Patch(top_shows[::-1], np.r_[upper, lower])) == 1


@pytest.mark.parametrize(
    ("learn", "arguments"),
    [
        (subspaces.pca, ()),
        (subspaces.robust_pca, (3,)),
        (subspaces.apg, (1,)),
        (subspaces.svt, (1,)),
        (subspaces.euler_pca, (0.3,)),
    ],
)
def test_each_baseline_completes_signals_from_their_subspace(rng, learn, arguments):
    signals = (0.1 * rng.normal(size=(70, 3)) @ rng.normal(size=(3, 300))).astype(np.float32)
    basis, visible = learn(signals[:60], *arguments), np.arange(300) < 150
    alpha = arguments[0] if learn is subspaces.euler_pca else 0
    completed = subspaces.complete(basis[:12], signals[60:] * visible, visible, 1e-3, alpha=alpha)
    assert np.std(completed - signals[60:]) < 0.1 * signals.std()


@pytest.mark.parametrize("learn", [subspaces.robust_pca, subspaces.apg, subspaces.svt])
def test_the_robust_baselines_resist_outliers_that_mislead_pca(rng, learn):
    truth = unit(rng.normal(size=(2, 300)))
    signals = (rng.normal(size=(60, 2)) @ truth + 0.5 * (rng.random((60, 300)) < 0.03)).astype(np.float32)
    if learn is subspaces.robust_pca:
        signals = signals[:11]

    def astray(basis):
        return 1 - np.linalg.norm(unit(basis[:2]) @ np.linalg.qr(truth.T)[0]) ** 2 / 2

    assert astray(learn(signals, 3 if learn is subspaces.robust_pca else 1)) < 0.7 * astray(subspaces.pca(signals))


def test_smooth_fills_keep_what_shows_and_carry_its_colour_into_the_hole():
    pixels, hidden = np.full((37, 50, 3), [200, 120, 40], np.uint8), np.zeros((37, 50), bool)
    hidden[5:30, 10:45] = True
    damaged = pixels * ~hidden[..., None]
    np.testing.assert_allclose(spread(weigh(damaged.astype(np.float32), ~hidden)), pixels, atol=0.1)
    np.testing.assert_allclose(inpaint(damaged, hidden), pixels, atol=6)
