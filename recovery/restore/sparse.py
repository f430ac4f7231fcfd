"""Sparse coding and online dictionary learning."""

import numpy as np

from recovery.vectors import unit


def lasso(gram: np.ndarray, correlation: np.ndarray, penalty: float, *, rounds: int = 30) -> np.ndarray:
    """The x that minimises |y - D x|^2 + penalty |x|_1, by ADMM.

    `gram` is D'D, (k, k). `correlation` is D'y: (k,), or (k, n) for n signals at once. The result has its shape.
    """
    stiffness = 0.2 * float(np.trace(gram)) / len(gram) + 1e-6
    inverse = np.linalg.inv(gram + stiffness * np.eye(len(gram), dtype=gram.dtype))
    start, step = inverse @ correlation, stiffness * inverse
    threshold = penalty / (2 * stiffness)  # the 2 is there because the squared error is not halved
    code, slack = np.zeros_like(start), np.zeros_like(start)
    for _ in range(rounds):
        moved = start + step @ (code - slack) + slack
        slack = np.minimum(np.maximum(moved, -threshold), threshold)
        code = moved - slack
    return code


def learn_dictionary(
    signals: np.ndarray, atoms: int, penalty: float, rng: np.random.Generator, *, steps: int = 40, batch: int = 128
) -> np.ndarray:
    """Unit-norm atoms, (k, d), under which the centred (n, d) `signals` have good sparse codes. k is at most n.

    This is the online method of Mairal, Bach, Ponce and Sapiro: code a random batch, add it to two running sums,
    and move each atom to its own optimum given the others.
    """
    dictionary = unit(signals[rng.permutation(len(signals))[:atoms]])
    code_code = np.zeros((len(dictionary),) * 2, np.float32)
    code_signal = np.zeros_like(dictionary)
    for step in range(steps):
        sample = signals[rng.permutation(len(signals))[:batch]]
        codes = lasso(dictionary @ dictionary.T, dictionary @ sample.T, penalty)
        memory = (step / (step + 1)) ** 2  # early codes came from a poor dictionary, so they fade
        code_code = memory * code_code + codes @ codes.T
        code_signal = memory * code_signal + codes @ sample
        for k, use in enumerate(np.diag(code_code)):
            if use > 1e-6:
                dictionary[k] = unit(dictionary[k] + (code_signal[k] - code_code[k] @ dictionary) / use)
            else:  # no signal uses this atom, so it starts again from what one of them leaves unexplained
                other = rng.integers(len(sample))
                dictionary[k] = unit(sample[other] - codes[:, other] @ dictionary)
    return dictionary
