"""`facemend benchmark paper`: the masked-CRC paper's Tables 1 to 3, beside its published figures."""

import argparse
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from recovery.baselines import classifiers
from recovery.evaluation.rates import table
from recovery.identify.crops import Classifier
from recovery.identify.directions import DirectionClassifier
from recovery.identify.paper import PaperClassifier, Parameters, columns
from recovery.images import find_photos, load_photo

PAPER = "Masked CRC"
LEVELS = range(10, 70, 10)
# For each table: its set, its conditions, and the published rows.
TABLES: dict[str, tuple[str, list[str], dict[str, list[float]]]] = {
    "Table 1. Yale, random pixels": (
        "yale",
        ["clean", *(f"pixel{level}" for level in LEVELS)],
        {
            "NN": [99.3, 99.3, 99.1, 98.6, 95.6, 84.6, 79.2],
            "LRC": [100, 100, 100, 100, 99.1, 94.3, 87.7],
            "CRC": [100, 100, 100, 100, 100, 99.6, 99.1],
            "SRC": [100, 100, 100, 100, 100, 100, 100],
            PAPER: [100, 100, 100, 100, 100, 100, 100],
        },
    ),
    "Table 2. Yale, one block": (
        "yale",
        [f"block{level}" for level in LEVELS],
        {
            "NN": [99.1, 96.3, 96.3, 84.9, 73.9, 45.6],
            "LRC": [100, 99.8, 99.1, 89.5, 77.2, 49.1],
            "CRC": [100, 99.6, 98.9, 93.0, 77.6, 28.5],
            "SRC": [100, 100, 100, 100, 90.1, 67.1],
            PAPER: [100, 100, 100, 100, 92.3, 68.4],
        },
    ),
    "Table 3. AR, real disguise": (
        "ar",
        ["scarf", "sunglasses"],
        {
            "NN": [12.0, 69.0],
            "CRC": [90.0, 66.5],
            "LRC": [11.5, 68.0],
            "LRC, partitioned": [73.0, 93.0],
            "SRC": [60.5, 87.0],
            "SRC, partitioned": [92.0, 94.0],
            PAPER: [92.0, 99.5],
        },
    ),
}
ETAS, SIGMAS, RIDGES = (0.1, 0.3, 1.0), (0.1, 0.15, 0.2), (0.001, 0.003, 0.01)


def _distances(
    make: Callable[[np.ndarray, np.ndarray], Classifier], gallery: np.ndarray, owners: np.ndarray, probes: np.ndarray
) -> np.ndarray:
    classify = make(gallery, owners)
    return -np.array([classify(probe).likeness for probe in probes])


METHODS: dict[str, classifiers.Distances] = {
    "NN": classifiers.nearest_neighbour,
    "LRC": classifiers.linear_regression,
    "CRC": classifiers.collaborative,
    "SRC": classifiers.sparse,
    "LRC, partitioned": classifiers.partitioned_regression,
    "SRC, partitioned": classifiers.partitioned_sparse,
    PAPER: partial(_distances, PaperClassifier),
    "Our default": partial(_distances, DirectionClassifier),
}


def read_set(folder: Path, step: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """One in `step` of a folder's grey pictures, and the number of each one's person."""
    paths = find_photos([folder])
    owners = np.unique([path.parent.name for path in paths], return_inverse=True)[1]
    return np.array([load_photo(path).pixels[..., 0] for path in paths[::step]]), owners[::step]


def literal_code(dictionary: np.ndarray, target: np.ndarray, parameters: Parameters) -> np.ndarray:
    """The paper's equations 4, 5 and 8 as they are written, with nothing kept between probes."""
    identity = np.eye(dictionary.shape[1])
    stiff = np.linalg.solve(dictionary.T @ dictionary + parameters.eta * identity, dictionary.T @ target)
    kept = np.abs(target - dictionary @ stiff) < parameters.sigma / np.sqrt(len(target))
    masked = dictionary * kept[:, None]
    return np.linalg.solve(masked.T @ masked + parameters.ridge * identity, masked.T @ target)


def _tables(sets: Path, methods: Sequence[str], step: int) -> None:
    for title, (name, conditions, published) in TABLES.items():
        gallery, owners = read_set(sets / name / "gallery")
        probes, truth = zip(*(read_set(sets / name / "probes" / one, step) for one in conditions), strict=True)
        rows = {}
        for method in filter(methods.__contains__, [*published, "Our default"]):
            right = METHODS[method](gallery, owners, np.concatenate(probes)).argmin(1) == np.concatenate(truth)
            figures = [f"{100 * part.mean():.1f}" for part in np.split(right, len(conditions))]
            if method in published:
                figures = [f"{ours} ({theirs})" for ours, theirs in zip(figures, published[method], strict=True)]
            rows[method] = dict(zip(conditions, figures, strict=True))
        print(f"{title}: rank-1 in % (published)\n\n{table(rows)}\n", flush=True)


def _solver_speed(sets: Path) -> None:
    gallery, owners = read_set(sets / "ar/gallery")
    probes, classify = read_set(sets / "ar/probes/scarf", 20)[0], PaperClassifier(gallery, owners)
    probes = np.r_[probes, read_set(sets / "ar/probes/sunglasses", 20)[0]]
    dictionary = columns(gallery).T.astype(np.float64)
    classify(probes[0])
    times = []
    for solve in (lambda probe: literal_code(dictionary, columns(probe), Parameters()), classify):
        start = time.process_time()
        for probe in probes:
            solve(probe)
        times.append(1000 * (time.process_time() - start) / len(probes))
    literal, fast = times
    print(f"CPU time for an AR probe: literal {literal:.0f} ms, ours {fast:.1f} ms, {literal / fast:.1f} times as fast")


def _spoiled(pictures: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The pictures, each under a band or a square of smooth noise that hides 25 to 55% of it."""
    from scipy.ndimage import gaussian_filter

    spoiled, (height, width) = pictures.copy(), pictures.shape[1:]
    for picture in spoiled:
        share = rng.uniform(0.25, 0.55)
        across = width if rng.random() < 0.5 else min(width, round((share * picture.size) ** 0.5))
        down = round(share * picture.size / across)
        noise = gaussian_filter(rng.normal(size=(down, across)), 2)
        top, left = rng.integers(height - down + 1), rng.integers(width - across + 1)
        cover = rng.uniform(20, 160) + rng.uniform(5, 35) * noise / noise.std()
        picture[top : top + down, left : left + across] = cover.clip(0, 255)
    return spoiled


def _search(sets: Path) -> None:
    """Vary each parameter round the chosen ones. One picture of each gallery person is spoiled and plays the probe."""
    chosen, rng = Parameters(), np.random.default_rng(0)
    trials = [replace(chosen, eta=one) for one in ETAS] + [replace(chosen, sigma=one) for one in SIGMAS]
    rows: dict[str, dict[str, object]] = {}
    for name, copies in (("yale", 5), ("ar", 2)):
        gallery, owners = read_set(sets / name / "gallery")
        held = np.array([rng.choice(np.flatnonzero(owners == person)) for person in np.unique(owners)])
        probes, rest = _spoiled(gallery[np.tile(held, copies)], rng), np.delete(np.arange(len(owners)), held)
        for one in dict.fromkeys(trials + [replace(chosen, ridge=one) for one in RIDGES]):
            distances = _distances(partial(PaperClassifier, parameters=one), gallery[rest], owners[rest], probes)
            right = distances.argmin(1) == np.tile(owners[held], copies)
            rows.setdefault(f"eta {one.eta}, sigma {one.sigma}, lambda {one.ridge}", {})[name] = (
                f"{100 * right.mean():.1f}"
            )
    print(table(rows))


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="facemend benchmark paper", description=__doc__)
    parser.add_argument("--sets", type=Path, required=True, help="the prepared benchmark sets")
    parser.add_argument("--method", action="append", choices=METHODS, help="only these rows")
    parser.add_argument("--step", type=int, default=1, help="use one probe in this many")
    parser.add_argument("--search", action="store_true", help="try the paper's unstated parameters on the galleries")
    args = parser.parse_args(argv)
    if args.search:
        _search(args.sets)
    else:
        _tables(args.sets, args.method or list(METHODS), args.step)
        _solver_speed(args.sets)
