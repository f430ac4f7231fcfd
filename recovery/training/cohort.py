"""The step `facemend train cohort`: blend the synthetic strangers from FairFace.

Each is the warp-and-blend of three faces under a fourth one's hair. The four are neighbours in shape and colour, so
that the strangers differ in pose, light and looks as real people do, and do not all come out as the average face.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

from recovery.faces import shape
from recovery.identify import cohort, views
from recovery.training.blends import blend_portraits
from recovery.training.fairface import load_labels, read
from recovery.training.features import facing_front

POOL = 6000
SOURCES = 4


def _aligned(pixels: np.ndarray, landmarks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    matrix = views.align(landmarks)
    matrix[:, 2] += (cohort.SIDE - views.SIDE) / 2
    return shape.crop(pixels, matrix, (cohort.SIDE,) * 2), shape.transform(landmarks, matrix)


def _standard(rows: list[np.ndarray]) -> np.ndarray:
    flat = np.array(rows, np.float32).reshape(len(rows), -1)
    flat -= flat.mean(0)
    return flat / np.sqrt(flat.var(0).sum())


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="facemend train cohort", description=__doc__)
    parser.add_argument("--work", type=Path, required=True, help="the folder that `facemend train labels` filled")
    parser.add_argument("--people", type=int, default=200)
    parser.add_argument("--out", type=Path, default=cohort.FILE)
    args = parser.parse_args(argv)
    labels = load_labels(args.work)
    pool = facing_front(labels, 0.7)[-POOL:]
    faces = [_aligned(read(labels.paths[index]), labels.landmarks[index]) for index in pool]
    colours = [cv2.resize(pixels[24:116, 28:100], (12, 16), interpolation=cv2.INTER_AREA) for pixels, _ in faces]
    looks = np.c_[_standard(colours), _standard([points for _, points in faces])]
    sharpness = [cv2.Laplacian(pixels[40:110, 36:92, 1], cv2.CV_32F).std() for pixels, _ in faces]
    free = np.greater(sharpness, np.median(sharpness))
    made: list[tuple[np.ndarray, np.ndarray]] = []
    rng = np.random.default_rng(0)
    while len(made) < args.people:
        distance = np.linalg.norm(looks - looks[rng.choice(np.flatnonzero(free))], axis=1)
        near = np.argsort(np.where(free, distance, np.inf))[:SOURCES]
        free[near] = False
        sources = pool[near]
        made.append(_aligned(*blend_portraits([read(labels.paths[at]) for at in sources], labels.landmarks[sources])))
    sheet = cv2.cvtColor(np.vstack([pixels for pixels, _ in made]), cv2.COLOR_RGB2BGR)
    np.savez(
        args.out,
        sheet=cv2.imencode(".jpg", sheet, [cv2.IMWRITE_JPEG_QUALITY, 88])[1],
        landmarks=np.array([points for _, points in made], np.float32),
    )
    print(f"Blended {len(made)} strangers: {args.out}")
    return 0
