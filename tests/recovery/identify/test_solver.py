import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from recovery.baselines import classifiers
from recovery.evaluation.crc_paper import METHODS, literal_code
from recovery.identify.crc import MaskedCRC
from recovery.identify.paper import PaperClassifier, Parameters, columns
from recovery.vectors import unit

SEEDS = st.integers(0, 2**32 - 1)


@given(SEEDS, st.integers(2, 60), st.integers(1, 60), st.floats(0, 1), st.sampled_from([0.001, 0.1, 3]))
def test_the_solver_gives_the_literal_equations_code_for_any_shape_and_mask(seed, features, samples, share, ridge):
    rng = np.random.default_rng(seed)
    dictionary, target = unit(rng.random((samples, features))).T, unit(rng.random(features))
    hidden = rng.random(features) < share
    mask = np.diag(~hidden * 1.0)
    literal = np.linalg.inv(dictionary.T @ mask @ dictionary + ridge * np.eye(samples)) @ dictionary.T @ mask @ target
    code, fit = MaskedCRC(dictionary, ridge).solve(target, hidden)
    assert np.allclose(code, literal, atol=2e-3)
    assert np.allclose(fit, dictionary @ literal, atol=2e-3)


@given(seed=SEEDS, share=st.floats(0, 0.6))
def test_the_papers_method_names_whom_the_literal_equations_name(crops, seed, share):
    rng = np.random.default_rng(seed)
    gallery, owners = crops[:, :4, ::2, ::2].reshape(48, 24, 20), np.repeat(np.arange(12), 4)
    probe = np.where(rng.random((24, 20)) < share, rng.integers(0, 256, (24, 20)), crops[seed % 12, 4, ::2, ::2])
    dictionary, target = columns(gallery).T.astype(float), columns(probe).astype(float)
    reading, code = PaperClassifier(gallery, owners)(probe), literal_code(dictionary, target, Parameters())
    kept = ~reading.hidden.ravel()
    residuals = [
        np.linalg.norm(kept * (target - dictionary[:, own] @ code[own])) / np.linalg.norm(code[own])
        for own in owners == np.arange(12)[:, None]
    ]
    assert np.allclose(reading.code, code, atol=1e-3)
    assert reading.likeness.argmax() == np.argmin(residuals)


def test_basis_pursuit_reaches_the_linear_programs_optimum():
    rng = np.random.default_rng(1)
    rows, target = unit(rng.random((8, 40), np.float32)), unit(rng.random(40, np.float32))
    both = np.c_[rows.T, np.eye(40)]
    optimum = linprog(np.ones(96), A_eq=np.c_[both, -both], b_eq=target).fun
    code, error = classifiers.basis_pursuit(rows, target[None], rounds=1000)
    assert np.allclose(code @ rows + error, target, atol=1e-3)
    assert np.abs(code).sum() + np.abs(error).sum() == pytest.approx(optimum, rel=0.005)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_of_the_tables_knows_clean_faces(crops, method):
    distances = METHODS[method](crops[:, :4].reshape(48, 48, 40), np.repeat(np.arange(12), 4), crops[:, 4])
    assert (distances.argmin(1) == np.arange(12)).sum() >= (10 if method == "NN" else 12)
