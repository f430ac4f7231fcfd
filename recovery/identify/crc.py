"""Masked collaborative representation: the one solver behind pixels, gradient directions and descriptor views."""

import numpy as np


class MaskedCRC:
    """Solves x = (D'MD + ridge I)^-1 D'My for one dictionary D (features, samples) and any mask M.

    The costly part is done once, in float64, and a probe pays only for what it hides.

    - With more features than samples, take the thin SVD D = USV' and B = US (S^2 + ridge)^-1/2. Then
      x = V (S^2 + ridge)^-1/2 (I - H'H)^-1 B'My, where H is the hidden rows of B. Unlike D'MD, that system is
      conditioned well enough for float32.
    - Otherwise x = D'a, where a = (DD' + ridge I)^-1 y once y's hidden features are set so that a is 0 on them.
    """

    def __init__(self, dictionary: np.ndarray, ridge: float) -> None:
        columns = dictionary.astype(np.float64)
        self._wide = columns.shape[0] <= columns.shape[1]
        if self._wide:
            self._dictionary = dictionary.astype(np.float32)
            self._precision = precision(columns, ridge)
        else:
            energy, right = np.linalg.eigh(columns.T @ columns)
            energy = np.maximum(energy, 0) + ridge
            self._basis = (columns @ (right / np.sqrt(energy))).astype(np.float32)
            self._to_code = (right / np.sqrt(energy)).astype(np.float32)
            self._slack = (ridge / energy).astype(np.float32)

    def code(self, target: np.ndarray, hidden: np.ndarray | None = None) -> np.ndarray:
        """The code x (samples,) of `target` (features,), leaving out the features that are True in `hidden`."""
        if self._wide:
            return self._dual(target, hidden) @ self._dictionary
        return self._to_code @ self._whitened(target, hidden)

    def solve(self, target: np.ndarray, hidden: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The code x, and the fit Dx."""
        if self._wide:
            code = self.code(target, hidden)
            return code, self._dictionary @ code
        solution = self._whitened(target, hidden)
        return self._to_code @ solution, self._basis @ solution

    def _dual(self, target: np.ndarray, hidden: np.ndarray | None) -> np.ndarray:
        if hidden is None or not hidden.any():
            return self._precision @ target.astype(np.float32)
        dual = self._precision @ np.where(hidden, 0, target).astype(np.float32)
        rows = self._precision[hidden]
        return np.where(hidden, 0, dual - _solve(rows.compress(hidden, axis=1).T, dual[hidden]) @ rows)

    def _whitened(self, target: np.ndarray, hidden: np.ndarray | None) -> np.ndarray:
        if hidden is None or not hidden.any():
            return target.astype(np.float32) @ self._basis
        if 2 * hidden.sum() > len(hidden):  # I - H'H is also the shown rows' product, plus the ridge's share
            rows = self._basis[~hidden]
            system = rows.T @ rows
            system.flat[:: len(system) + 1] += self._slack
        else:
            rows = self._basis[hidden]
            system = rows.T @ rows
            np.negative(system, out=system)
            system.flat[:: len(system) + 1] += 1
        return _solve(system.T, np.where(hidden, 0, target).astype(np.float32) @ self._basis)


def precision(dictionary: np.ndarray, ridge: float) -> np.ndarray:
    """P = (DD' + ridge I)^-1. The code of y on a column d of D is d'Py."""
    return np.linalg.inv(dictionary @ dictionary.T + ridge * np.eye(len(dictionary))).astype(np.float32)


def _solve(system: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Solve a symmetric positive definite float32 system, by least squares if rounding has left it singular."""
    from scipy.linalg import lapack  # slow to import, and uncovered faces never get here

    _, solution, failed = lapack.sposv(system, right, lower=1)
    return np.linalg.lstsq(system, right)[0] if failed else solution
