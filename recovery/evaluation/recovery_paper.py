"""The recovery paper's Figures 7 and 8, redrawn on FairFace in the clusters' own frames."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from recovery.baselines import subspaces
from recovery.baselines.inpainting import inpaint
from recovery.images import save_photo
from recovery.restore.blend import to_bytes
from recovery.restore.clusters import Layout, cluster_shapes, nearest_shape
from recovery.restore.patch import HALF, Patch
from recovery.restore.sparse import lasso, learn_dictionary
from recovery.training.dictionaries import Example, cluster_signals, patch_of
from recovery.vectors import unit

HALVES = ("upper", "lower")
USUAL = {"cluster size": 100, "atoms": 80, "training penalty": 1.0, "test penalty": 0.25}
SWEEPS: dict[str, Sequence[float]] = {
    "cluster size": (10, 30, 100, 300, 1200),
    "atoms": (10, 20, 40, 80, 160),
    "training penalty": (0.25, 0.5, 1.0, 2.0, 4.0),
    "test penalty": (0.03, 0.1, 0.25, 0.5, 1.0, 2.0),
}
RIDGES = (0.03, 0.1, 0.3, 1.0)
SHOWN = 6


@dataclass(frozen=True, eq=False)
class Trial:
    """One cluster's training signals, and for each half the held-out faces that it was chosen for, by number."""

    layout: Layout
    mean: np.ndarray
    signals: np.ndarray
    faces: dict[str, tuple[list[int], np.ndarray]]

    def visible(self, half: str) -> np.ndarray:
        rows = np.repeat(np.nonzero(self.layout.support)[0], 3)
        return (rows < np.median(rows)) != (half == "upper")

    @cached_property
    def _span(self) -> tuple[np.ndarray, np.ndarray]:
        """The signals in an orthonormal basis of their own span, and that basis. Atoms never leave the span."""
        basis = unit(subspaces.pca(self.signals)[:-1])
        return self.signals @ basis.T, basis

    def dictionary(self, atoms: float, penalty: float) -> np.ndarray:
        coordinates, basis = self._span
        steps = max(30, len(coordinates) // 10)
        return learn_dictionary(coordinates, int(atoms), penalty, np.random.default_rng(0), steps=steps) @ basis


# A method yields, for each of its settings, a function from (faces, visible) to the completed faces.
Completer = Callable[[np.ndarray, np.ndarray], np.ndarray]
Method = Callable[[Trial], Iterator[tuple[str, Completer]]]


def make_trials(training: Sequence[Example], held_out: Sequence[Example], size: float) -> list[Trial]:
    clusters = cluster_shapes(np.array([points for _, points in training]), int(size), np.random.default_rng(0))
    shapes = np.array([np.mean([training[k][1] for k in members], axis=0) for members in clusters])
    chosen: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for number, (_, points) in enumerate(held_out):
        for half in HALVES:
            showing = (np.arange(HALF) < (points[:, 1].min() + points[:, 1].max()) / 2) != (half == "upper")
            seen = Patch(np.broadcast_to(showing[:, None, None], (HALF, HALF, 4)), points)
            chosen[nearest_shape(shapes, seen)][half].append(number)
    trials = []
    for cluster, halves in chosen.items():
        layout, mean, signals = cluster_signals([training[k] for k in clusters[cluster]])
        faces = {
            half: (numbers, np.array([layout.read(patch_of(held_out[k]))[0] for k in numbers]) - mean)
            for half, numbers in halves.items()
        }
        trials.append(Trial(layout, mean, signals, faces))
    return trials


def _code(atoms: np.ndarray, penalty: float, faces: np.ndarray, visible: np.ndarray) -> np.ndarray:
    rows = atoms[:, visible]
    return lasso(rows @ rows.T, rows @ faces[:, visible].T, penalty).T


def _sparse_fill(atoms: np.ndarray, penalty: float, faces: np.ndarray, visible: np.ndarray) -> np.ndarray:
    return _code(atoms, penalty, faces, visible) @ atoms


def sparse_coding(
    trial: Trial,
    atoms: Sequence[float] = (40, 80),
    training: Sequence[float] = (0.5, 2.0),
    test: Sequence[float] = (0.1, 0.25, 0.5, 1.0),
) -> Iterator[tuple[str, Completer]]:
    for count in atoms:
        for penalty in training:
            learned = trial.dictionary(count, penalty)
            for at_test in test:
                yield f"{count} atoms, penalties {penalty} and {at_test}", partial(_sparse_fill, learned, at_test)


def mask_specific(trial: Trial) -> Iterator[tuple[str, Completer]]:
    """A dictionary learned anew for the mask: its atoms are refitted to codes taken from the visible pixels alone."""
    learned = trial.dictionary(80, 2.0)

    def fill(penalty: float, faces: np.ndarray, visible: np.ndarray) -> np.ndarray:
        codes = _code(learned, penalty, trial.signals, visible)
        damping = 10 * np.eye(len(learned), dtype=np.float32)
        refitted = np.linalg.solve(codes.T @ codes + damping, codes.T) @ trial.signals
        return _code(learned, penalty, faces, visible) @ refitted

    return ((f"penalty {penalty}", partial(fill, penalty)) for penalty in (0.1, 0.25, 0.5))


def _subspace(
    learn: Callable[..., np.ndarray], values: Sequence[float], trial: Trial
) -> Iterator[tuple[str, Completer]]:
    for value in values:
        basis = learn(trial.signals, value) if value else learn(trial.signals)
        alpha = value if learn is subspaces.euler_pca else 0
        for rank in (40, 80):
            for ridge in RIDGES:
                name = f"parameter {value}, " * bool(value) + f"rank {rank}, ridge {ridge}"
                yield name, partial(subspaces.complete, basis[:rank], ridge=ridge, alpha=alpha)


def plain_pca(trial: Trial) -> Iterator[tuple[str, Completer]]:
    """PCA as it is often run: least squares on the first few components, with no prior on their weights."""
    basis = subspaces.pca(trial.signals)
    return ((f"rank {k}", partial(subspaces.complete, basis[:k], ridge=1e-5)) for k in (3, 5, 8, 12, 20, 40))


def telea(trial: Trial) -> Iterator[tuple[str, Completer]]:
    def fill(faces: np.ndarray, visible: np.ndarray) -> np.ndarray:
        hidden = ~trial.layout.draw(visible)[..., 0]
        pictures = (inpaint(to_bytes(trial.layout.draw(face + trial.mean)), hidden) for face in faces)
        return np.array([picture[trial.layout.support].ravel() for picture in pictures]) / 255 - trial.mean

    yield "radius 3", fill


METHODS: dict[str, Method] = {
    "Sparse coding": sparse_coding,
    "Mask-specific": mask_specific,
    "PCA": partial(_subspace, subspaces.pca, [0]),
    "PCA, no ridge": plain_pca,
    "Robust PCA": partial(_subspace, subspaces.robust_pca, [3, 10]),
    "APG": partial(_subspace, subspaces.apg, [1, 3]),
    "SVT": partial(_subspace, subspaces.svt, [1, 3]),
    "Euler-PCA": partial(_subspace, subspaces.euler_pca, [0.1, 0.5]),
    "OpenCV": telea,
}


def measure(trials: Sequence[Trial], method: Method) -> tuple[dict[str, np.ndarray], dict[str, dict]]:
    """For each setting: the PSNR of each half of each held-out face, (2, n), and pictures of the first few."""
    count = 1 + max(max(numbers) for trial in trials for numbers, _ in trial.faces.values())
    scores: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((len(HALVES), count)))
    pictures: dict[str, dict] = defaultdict(dict)
    for trial in trials:
        for setting, complete in method(trial):
            for half, (numbers, faces) in trial.faces.items():
                visible = trial.visible(half)
                filled = np.where(visible, faces, np.clip(complete(faces, visible), -trial.mean, 1 - trial.mean))
                error = ((filled - faces) ** 2).sum(1) / (~visible).sum()
                scores[setting][HALVES.index(half), numbers] = -10 * np.log10(error + 1e-10)
                for number, face in zip(numbers, filled, strict=True):
                    if number < SHOWN and half == HALVES[number % 2]:
                        pictures[setting][number] = (
                            trial.layout.draw(face + trial.mean) * trial.layout.support[..., None]
                        )
    return scores, pictures


def parameters(training: Sequence[Example], tuning: Sequence[Example], out: Path) -> dict:
    """Figure 7: the mean PSNR, as each parameter moves away from its usual value."""
    figure, table = Figure((13, 3.2), layout="constrained"), {}
    usual = make_trials(training, tuning, USUAL["cluster size"])
    for axes, (name, values) in zip(figure.subplots(1, 4, sharey=True), SWEEPS.items(), strict=True):
        results: list[np.ndarray] = []
        for value in values:
            size, atoms, learning, test = (USUAL | {name: value}).values()
            trials = usual if size == USUAL["cluster size"] else make_trials(training, tuning, size)
            scores, _ = measure(trials, partial(sparse_coding, atoms=[atoms], training=[learning], test=[test]))
            results += scores.values()
        for half, psnr in zip(HALVES, np.stack(results, axis=1), strict=True):
            axes.errorbar(values, psnr.mean(1), psnr.std(1), label=half, marker="o", capsize=3, elinewidth=0.6)
        axes.set(xscale="log", xlabel=name, ylabel="PSNR, dB")
        axes.set_xticks(values, [str(value) for value in values])
        axes.minorticks_off()
        axes.label_outer()
        table[name] = {value: round(psnr.mean(), 2) for value, psnr in zip(values, results, strict=True)}
    axes.legend()
    figure.savefig(out / "figure7.png")
    return table


def methods(training: Sequence[Example], test: Sequence[Example], tuning: Sequence[Example], out: Path) -> dict:
    """Figure 8: each method's distribution of PSNR on the test faces, at its best setting on the tuning faces."""
    figure, table = Figure((13, 3.6), layout="constrained"), {}
    for size, pair in zip((10, 100), figure.subplots(1, 4, sharey=True).reshape(2, 2), strict=True):
        trials = make_trials(training, [*test, *tuning], size)
        columns = [measure(trials, lambda _: iter([("true", lambda faces, _: faces)]))[1]["true"]]
        for name, method in METHODS.items():
            scores, pictures = measure(trials, method)
            best = max((psnr[:, len(test) :].mean(), setting) for setting, psnr in scores.items())[1]
            psnr = scores[best][:, : len(test)]
            table[f"SZ {size}: {name}"] = dict(zip(HALVES, psnr.mean(1).round(2), strict=True)) | {"setting": best}
            columns.append(pictures[best])
            for axes, half, values in zip(pair, HALVES, psnr, strict=True):
                axes.ecdf(values, label=name, linewidth=1)
                axes.set(title=f"{half} half, SZ {size}", xlabel="PSNR, dB", xlim=(10, 30))
    axes.legend(fontsize=8)
    figure.savefig(out / "figure8.png")
    sheet = np.vstack([np.hstack([column[number] for column in columns]) for number in sorted(columns[0])])
    save_photo(to_bytes(sheet), out / "methods.png")
    return table
