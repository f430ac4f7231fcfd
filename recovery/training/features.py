"""The step `facemend train features`: learn the built-in features' basis and dictionary from FairFace.

FairFace has one photo of each person, so what varies within a person is imitated: by the difference between a face's
two sides, which is mostly pose and light, and by a copy with other landmarks, blur, shading and noise.
"""

import argparse
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from recovery.faces import shape
from recovery.identify import texture
from recovery.parallel import map_photos
from recovery.training.fairface import Labels, load_labels, read

PART_SIZE = 64  # values kept of each part's 256
KEPT = 768  # directions of the code in which faces differ most
RIDGE = 0.04  # of the mean variance
GROUPS = (shape.JAW, shape.BROWS, shape.NOSE, shape.LEFT_EYE, shape.RIGHT_EYE, shape.MOUTH)


def facing_front(labels: Labels, most_turn: float) -> np.ndarray:
    """The training faces with no sunglasses whose two cheeks' widths are within a log ratio of `most_turn`."""
    return np.flatnonzero(labels.bare & ~labels.validation & (texture.turn(labels.landmarks) < most_turn))


def _mean_shape(landmarks: np.ndarray) -> np.ndarray:
    middle = (texture.SIZE - 1) / 2
    anchors = np.array([[middle - 17.5, 31.5], [middle + 17.5, 31.5], [middle, 72]])
    placed = []
    for points in landmarks:
        five = shape.five_points(points)
        placed.append(shape.transform(points, shape.similarity(np.r_[five[:2], [five[3:].mean(0)]], anchors)))
    mean = np.mean(placed, axis=0)
    return (mean + mean[shape.MIRROR] * [-1, 1] + [2 * middle, 0]) / 2


def _cells(frame: texture.Frame, item: tuple[int, Path, np.ndarray]) -> np.ndarray:
    """The cells of a face and of its disturbed copy."""
    seed, path, points = item
    rng, pixels = np.random.default_rng(seed), read(path)
    shift = rng.normal(0, 0.8, (68, 2)) + rng.normal(0, 0.7, 2)
    for group in GROUPS:
        shift[group] += rng.normal(0, 1, 2)
    scale = np.ptp(points, axis=0).max() / np.ptp(frame.mean_shape, axis=0).max()
    copy = cv2.GaussianBlur(frame.warp(pixels, points + scale * shift)[0] / 255, (0, 0), rng.uniform(0.2, 1.2))
    shading = np.exp(cv2.resize(rng.normal(0, 0.2, (4, 4)), copy.shape, interpolation=cv2.INTER_CUBIC))
    copy = 255 * copy ** np.exp(rng.normal(0, 0.25)) * shading + rng.normal(0, rng.uniform(0, 2.5), copy.shape)
    return np.stack([texture.cells(frame.warp(pixels, points)[0]), texture.cells(copy.clip(0, 255))])


def _covariance(rows: np.ndarray) -> np.ndarray:
    return np.cov(rows, rowvar=False, dtype=np.float32).astype(np.float64)


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="facemend train features", description=__doc__)
    parser.add_argument("--work", type=Path, required=True, help="the folder that `facemend train labels` filled")
    parser.add_argument("--faces", type=int, default=12_000)
    parser.add_argument("--out", type=Path, default=texture.FILE)
    args = parser.parse_args(argv)
    labels = load_labels(args.work)
    chosen = facing_front(labels, texture.MOST_TURN)[: args.faces]
    frame = texture.Frame(_mean_shape(labels.landmarks[chosen]))
    items = [(int(index), labels.paths[index], labels.landmarks[index]) for index in chosen]
    cells = np.array([one.astype(np.float16) for one in map_photos(partial(_cells, frame), items)])

    mean = cells.mean((0, 1, 2), dtype=np.float32)
    sample = texture.parts(cells[:1500, 0] - mean).reshape(-1, 256)
    basis = np.linalg.eigh(sample.T @ sample)[1][:, -PART_SIZE:]
    sides = np.array([(texture.parts(one - mean) @ basis).reshape(2, 2, -1) for one in cells])  # face, copy, side
    folded = sides.mean(2)
    between = _covariance(np.concatenate([folded[:, 0], folded[:, 1]]))
    within = _covariance(sides[:, 0, 0] - sides[:, 0, 1]) / 4 + 1.5 * _covariance(folded[:, 0] - folded[:, 1])
    total = between + within
    total += RIDGE * np.trace(total) / len(total) * np.eye(len(total))

    # Any D with DD' = total codes a face in the whitened metric. This one puts the telling directions first.
    root = np.linalg.cholesky(total)
    rotation = np.linalg.eigh(np.linalg.solve(root, np.linalg.solve(root, between).T))[1][:, ::-1]
    np.savez_compressed(
        args.out,
        shape=frame.mean_shape,
        mean=mean,
        basis=basis,
        dictionary=(root @ rotation).astype(np.float16),
        kept=KEPT,
    )
    print(f"Learned the built-in features from {len(chosen):,} faces: {args.out}")
    return 0
