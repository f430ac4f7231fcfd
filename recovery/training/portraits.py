"""`facemend train portraits`: a sharp average face for each pose and expression, to lend its fine lines."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from recovery.faces import shape
from recovery.faces.warp import Warp
from recovery.restore.blend import to_bytes
from recovery.restore.clusters import cluster_shapes
from recovery.restore.patch import SIDE, framing
from recovery.training.fairface import load_labels, read

SHARPEST = 4000
GROUP, AVERAGED = 80, 20  # the fewest faces in a group, and how many of them make its portrait

Sitter = tuple[np.ndarray, np.ndarray]  # a patch as RGB uint8, and its landmarks


def sitter(pixels: np.ndarray, landmarks: np.ndarray) -> Sitter:
    matrix = framing(landmarks)
    return shape.crop(pixels, matrix, (SIDE, SIDE)), shape.transform(landmarks, matrix)


def _lines(pixels: np.ndarray) -> np.ndarray:
    grey = np.log(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) + np.float32(20))
    return grey - cv2.GaussianBlur(grey, (0, 0), 3)


def _moved(pixels: np.ndarray, places: np.ndarray) -> np.ndarray:
    return cv2.remap(pixels, places[..., 0], places[..., 1], cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def portrait(sitters: Sequence[Sitter]) -> Sitter:
    """The average of the most typical faces of a group. Optical flow lines them up more finely than landmarks can."""
    points = np.mean([landmarks for _, landmarks in sitters], axis=0)
    warp = Warp.onto(points, (SIDE, SIDE))
    faces = np.array([warp(*each, interpolation=cv2.INTER_CUBIC) for each in sitters])
    inner = shape.hull(points[shape.INNER], (SIDE, SIDE))
    lines = np.array([_lines(face) for face in faces])
    seen = lines[:, inner] / (np.linalg.norm(lines[:, inner], axis=1, keepdims=True) + 1e-6)
    best = np.arange(len(faces))
    for _ in range(3):
        best = np.argsort(seen @ seen[best].mean(0))[-AVERAGED:]
    flow, grid = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM), np.mgrid[:SIDE, :SIDE].T
    flow.setFinestScale(0)
    moved, marks = faces[best], [to_bytes(0.5 + lines[k]) for k in best]
    for _ in range(2):
        target = to_bytes(0.5 + _lines(moved.mean(0, dtype=np.float32)))
        moves = [cv2.GaussianBlur(flow.calc(target, mark, None), (0, 0), 2) for mark in marks]  # type: ignore[call-overload]
        places = (grid + np.array(moves) - np.mean(moves, axis=0)).astype(np.float32, order="C")
        moved = np.array([_moved(faces[k], place) for k, place in zip(best, places, strict=True)])
    return np.rint(moved.mean(0)).astype(np.uint8), points


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="facemend train portraits", description=__doc__)
    parser.add_argument("--work", type=Path, required=True, help="the folder of the step `labels`")
    work = parser.parse_args(argv).work
    labels = load_labels(work)
    # A blurred photo makes a small file.
    chosen = sorted(np.flatnonzero(labels.bare & ~labels.validation), key=lambda k: -labels.paths[k].stat().st_size)
    sitters = [sitter(read(labels.paths[k]), labels.landmarks[k].astype(float)) for k in chosen[:SHARPEST]]
    groups = cluster_shapes(np.array([points for _, points in sitters]), GROUP, np.random.default_rng(0))
    pictures, landmarks = zip(*(portrait([sitters[k] for k in members]) for members in groups), strict=True)
    np.savez_compressed(work / "portraits.npz", pictures=pictures, landmarks=landmarks)
    print(f"{len(pictures)} portraits are in {work / 'portraits.npz'}")
