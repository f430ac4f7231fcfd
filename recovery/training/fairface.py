"""FairFace with model-labelled landmarks: the step `facemend train labels`, and the reader of its result."""

import argparse
import csv
import zlib
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np

from recovery.faces import shape
from recovery.parallel import map_photos
from recovery.training.teachers import Teachers

MOST_DOUBT = 0.045  # past this the teacher's two looks disagree, and the face is left out
DARK_EYES = 0.62  # below this `eye_light`, a face may wear sunglasses


@dataclass(frozen=True)
class Labels:
    """One row a face. `race` is FairFace's own label, and serves only to measure fairness."""

    paths: list[Path]
    landmarks: np.ndarray
    race: np.ndarray
    validation: np.ndarray
    eye_light: np.ndarray

    @property
    def bare(self) -> np.ndarray:
        """True for the faces that show no sign of sunglasses."""
        return self.eye_light > DARK_EYES


def load_labels(work: Path) -> Labels:
    """Read the labels of a work folder. One face in twenty, chosen by its file's name, is for validation."""
    with np.load(work / "labels.npz") as stored:
        sure = stored["doubt"] < MOST_DOUBT
        names = stored["names"][sure]
        return Labels(
            paths=[work / "fairface" / name for name in names],
            landmarks=stored["landmarks"][sure],
            race=stored["race"][sure],
            validation=np.array([zlib.crc32(name.encode()) % 20 == 0 for name in names]),
            eye_light=stored["eye_light"][sure],
        )


def read(path: Path) -> np.ndarray:
    """A training picture as RGB."""
    return cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB)  # type: ignore[return-value]


def _eye_light(pixels: np.ndarray, points: np.ndarray) -> float:
    """The brightness of the skin just round and below the brighter eye, over that of the cheeks and nose."""
    eyes = shape.five_points(points)[:2]
    red = shape.crop(pixels, shape.similarity(eyes, np.array([[16, 12], [48, 12]])), (64, 48))[..., 0]
    lens = max(np.percentile(red[9:19, x - 7 : x + 7], 65) for x in (16, 48))
    return float((lens + 4) / (np.percentile(red[27:40, 10:54], 60) + 4))


_teachers = cache(Teachers)


def _label(teachers: Path, path: Path) -> tuple[np.ndarray, float, float]:
    pixels = read(path)
    points, doubt = _teachers(teachers).label(pixels)
    return points, doubt, _eye_light(pixels, points)


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="facemend train labels", description="Place 68 points on FairFace.")
    parser.add_argument("--work", type=Path, required=True, help="holds fairface/ (with labels.csv) and teachers/")
    work = parser.parse_args(argv).work
    rows = list(csv.DictReader((work / "fairface/labels.csv").read_text().splitlines()))
    paths = [work / "fairface" / row["file"] for row in rows]
    points, doubt, eye_light = zip(*map_photos(partial(_label, work / "teachers"), paths), strict=True)
    np.savez(
        work / "labels.npz",
        names=[path.name for path in paths],
        race=[row["race"] for row in rows],
        landmarks=np.array(points, np.float32),
        doubt=doubt,
        eye_light=eye_light,
    )
