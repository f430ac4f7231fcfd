"""`facemend benchmark speed`: each stage and each interface, on one core, with the peers in the same run."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from recovery import pipeline
from recovery.evaluation import peers
from recovery.evaluation.timing import Timer, race, timed
from recovery.face import Face
from recovery.faces import detector
from recovery.faces.finder import find_faces, subject
from recovery.images import Photo, load_photo, save_photo
from recovery.parallel import use_one_thread
from recovery.restore import restore_photo

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
COMMAND = [sys.executable, "-m", "webapp"]
# A child's peak memory starts at its parent's size, so the command is started from a small go-between.
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


@cache
def _found(path: Path) -> tuple[Photo, list[Face]]:
    photo = load_photo(path)
    faces = find_faces(photo)
    return photo, [subject(faces, photo)] if faces else []


def _large_photo(portraits: list[Path], scene: Path, path: Path) -> Path:
    """Five portraits of several sizes on a 4000x3000 scene, with a camera's grain."""
    canvas = cv2.resize(load_photo(scene).pixels, (4000, 3000), interpolation=cv2.INTER_CUBIC)
    for at, portrait in enumerate(portraits[:5]):
        side, left, top = 380 + 90 * at, 60 + 790 * at, 500 + 900 * (at % 2)
        canvas[top : top + side, left : left + side] = cv2.resize(load_photo(portrait).pixels, (side, side))
    save_photo(cv2.add(canvas, np.random.default_rng(0).integers(0, 8, canvas.shape, np.uint8)), path)
    return path


def _stages(people: pipeline.People, sets: dict[str, list[Path]]) -> None:
    probes = cache(lambda path: [people.descriptor.probe(_found(path)[0], face) for face in _found(path)[1]])
    stages = {
        "decode": load_photo,
        "detect": lambda path: detector.propose(_found(path)[0].pixels),
        "detect, landmarks and mask": lambda path: find_faces(_found(path)[0]),
        "describe a face": probes.__wrapped__,
        "rank a face": lambda path: [people.gallery.rank(probe) for probe in probes(path)],
    }
    print(f"\n| Stage, ms | {' | '.join(stages)} |\n|---|{'---|' * len(stages)}")
    for name, paths in sets.items():
        for path in paths:
            probes(path)
        print(f"| {name} | {' | '.join(f'{ms:.1f}' for ms in race(list(map(timed, stages.values())), paths))} |")


def _library(people: pipeline.People, sets: dict[str, list[Path]], rivals: list[Timer]) -> None:
    identify = timed(lambda path: pipeline.analyse(path, people))
    jobs = [(f"Identify: {name}", identify, paths) for name, paths in sets.items()]
    jobs += [("Restore a face, given its mask", timed(lambda path: restore_photo(*_found(path))), sets["covered"])]
    print("\n| Library | ms | face_recognition, ms | Ratio | ArcFace recipe, ms | Ratio |\n|---|---|---|---|---|---|")
    for name, ours, paths in jobs:
        own, *others = race([ours, *rivals], paths)
        print(f"| {name} | {own:.1f} | {' | '.join(f'{ms:.1f} | {own / ms:.2f}' for ms in others)} |", flush=True)


def _commands(gallery: Path, sets: dict[str, list[Path]], out: Path) -> None:
    identify, recover = ["identify", "--json", "--gallery", gallery], ["recover", "--out", out]
    runs = {
        "`identify`, one photo, gallery cached": [*identify, sets["uncovered"][0]],
        f"`identify`, {len(sets['covered'])} covered faces": [*identify, *sets["covered"]],
        "`identify`, 12 megapixels": [*identify, *sets["12 megapixels"]],
        "`recover`, one photo": [*recover, sets["covered"][0]],
        f"`recover`, {len(sets['covered'])} covered faces": [*recover, *sets["covered"]],
        "`recover`, 12 megapixels": [*recover, *sets["12 megapixels"]],
    }
    print("\n| Command, on every core | Seconds | Largest process, MB |\n|---|---|---|")
    for name, arguments in runs.items():
        start = time.monotonic()
        peak = subprocess.check_output(
            [sys.executable, "-c", PEAK, *COMMAND, *map(str, arguments)], stderr=subprocess.DEVNULL
        )
        print(f"| {name} | {time.monotonic() - start:.2f} | {int(peak) / 1024:.0f} |", flush=True)


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="facemend benchmark speed", description=__doc__)
    parser.add_argument("--sets", type=Path, required=True, help="the prepared benchmark sets")
    parser.add_argument("--yunet", type=Path, required=True, help="YuNet's ONNX file")
    parser.add_argument("--descriptor", required=True, help="the ONNX descriptor, for us and for the ArcFace recipe")
    parser.add_argument("--peer", type=Path, required=True, help="a Python that has face_recognition")
    parser.add_argument("--photos", type=int, default=120, help="of each kind")
    parser.add_argument("--engine-only", action="store_true", help="leave out the API and the browser")
    args = parser.parse_args(argv)
    os.environ["FACEMEND_DESCRIPTOR"] = args.descriptor
    gallery, rng = args.sets / "wild/gallery", np.random.default_rng(0)
    people = pipeline.enroll(gallery, parallel=True)
    use_one_thread()

    def sample(*conditions: str) -> list[Path]:
        paths = [path for name in conditions for path in sorted(args.sets.glob(f"wild/probes/{name}/*/*"))]
        return [paths[at] for at in rng.permutation(len(paths))[: args.photos]]

    with tempfile.TemporaryDirectory() as folder, peers.face_recognition(args.peer, os.environ | ONE_THREAD) as dlib:
        sets = {"uncovered": sample("clean"), "covered": sample("mask", "sunglasses", "object")}
        alone = (path for pair in zip(*sets.values(), strict=True) for path in pair)
        portraits = [path for path, _ in zip(alone, range(20), strict=False) if len(find_faces(load_photo(path))) == 1]
        sets["12 megapixels"] = [_large_photo(portraits, args.sets / "raw/scenes/dogs.jpg", Path(folder, "large.jpg"))]
        _stages(people, sets)
        _library(people, sets, [dlib, peers.arcface(args.yunet, args.descriptor)])
        _commands(gallery, sets, Path(folder, "out"))
    if not args.engine_only:
        subprocess.run([*COMMAND, "benchmark", "web", "--sets", str(args.sets)], check=True)
