"""The subspace methods that the recovery paper compares with.

Each takes one cluster's centred faces, (n, d), and yields a basis, (k, d), whose rows are ordered and scaled by the
spread of the faces along them. `complete` then fits a basis to the visible pixels.
"""

import numpy as np

ROUNDS = 20


def pca(signals: np.ndarray) -> np.ndarray:
    """Principal components."""
    vectors = _spectrum(signals)[1]
    return vectors.conj().T @ signals / len(signals) ** 0.5


def robust_pca(signals: np.ndarray, scale: float) -> np.ndarray:
    """De la Torre and Black: a Geman-McClure fit, which distrusts errors of over `scale` times the usual."""
    cleaned, rank = signals, max(min(len(signals) // 4, 20), 1)
    for _ in range(ROUNDS // 4):
        vectors = _spectrum(cleaned)[1][:, :rank]
        error = signals - vectors @ (vectors.T @ cleaned)
        limit = (scale * 1.4826 * np.median(np.abs(error), axis=0)) ** 2 + 1e-8
        cleaned = signals - error * (1 - (limit / (limit + error**2)) ** 2)
    return pca(cleaned)


def apg(signals: np.ndarray, weight: float) -> np.ndarray:
    """Lin and others: split the faces into a low-rank and a sparse part by accelerated proximal gradient."""
    penalty, relaxation = weight / max(signals.shape) ** 0.5, float(_spectrum(signals)[0][0])
    parts = previous = np.zeros((2, *signals.shape), np.float32)
    for step in range(ROUNDS):
        ahead = parts + step / (step + 3) * (parts - previous)
        ahead -= (ahead[0] + ahead[1] - signals) / 2
        relaxation *= 0.7
        low_rank, sparse = _shrink_spectrum(ahead[0], relaxation / 2), _shrink(ahead[1], penalty * relaxation / 2)
        previous, parts = parts, np.stack([low_rank, sparse])
    return pca(parts[0])


def svt(signals: np.ndarray, weight: float) -> np.ndarray:
    """Cai, Candes and Shen: the same split by singular value thresholding, which climbs the dual problem."""
    penalty, threshold = weight / max(signals.shape) ** 0.5, 2 * float(_spectrum(signals)[0].mean())
    dual = signals.copy()
    for _ in range(ROUNDS):
        low_rank = _shrink_spectrum(dual, threshold)
        dual += 0.9 * (signals - low_rank - _shrink(dual, penalty * threshold))
    return pca(low_rank)


def euler_pca(signals: np.ndarray, alpha: float) -> np.ndarray:
    """Liwicki and others: principal components of the pixels as angles, which bounds what an outlier can do."""
    return pca(_on_circle(signals, alpha))


def complete(
    basis: np.ndarray, signals: np.ndarray, visible: np.ndarray, ridge: float, *, alpha: float = 0
) -> np.ndarray:
    """Whole (n, d) signals from their `visible` (d,) values, by ridge regression. Euler-PCA passes its `alpha`."""
    rows, seen = basis[:, visible], _on_circle(signals[:, visible], alpha) if alpha else signals[:, visible]
    codes = np.linalg.solve(rows.conj() @ rows.T + ridge * np.eye(len(rows), dtype=np.float32), rows.conj() @ seen.T)
    whole = codes.T @ basis
    return np.angle(whole * (alpha * np.pi) + 1) / (alpha * np.pi) if alpha else whole


def _on_circle(signals: np.ndarray, alpha: float) -> np.ndarray:
    """exp(i alpha pi x), moved and scaled so that small values keep their size, and one ridge suits every alpha."""
    return (np.exp(1j * alpha * np.pi * signals) - 1) / (alpha * np.pi)


def _spectrum(signals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The singular values, largest first, and the left singular vectors. Faces are far fewer than pixels."""
    squares, vectors = np.linalg.eigh(signals @ signals.conj().T)
    return np.sqrt(squares[::-1].clip(1e-12)), np.ascontiguousarray(vectors[:, ::-1])


def _shrink(values: np.ndarray, amount: float) -> np.ndarray:
    return values - values.clip(-amount, amount)


def _shrink_spectrum(signals: np.ndarray, amount: float) -> np.ndarray:
    values, vectors = _spectrum(signals)
    return (vectors * (_shrink(values, amount) / values)) @ vectors.T @ signals
