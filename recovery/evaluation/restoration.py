"""`facemend benchmark restoration`: the paper's figures, what a known person's photos add, and fairness."""

import argparse
import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from recovery.baselines.inpainting import inpaint
from recovery.evaluation import recovery_paper
from recovery.face import Face
from recovery.faces import shape
from recovery.faces.finder import find_faces, subject
from recovery.images import Photo, load_photo, save_photo
from recovery.parallel import map_photos
from recovery.paths import DEMO
from recovery.restore import restore_photo
from recovery.restore.masks import under_triangles
from recovery.restore.patch import SIDE, framing
from recovery.training.dictionaries import fairface_example
from recovery.training.fairface import Labels, load_labels

STUDIES = ("parameters", "methods", "photos", "fairness", "demo")
CONDITIONS = ("upper", "lower", "mask", "sunglasses", "object")
TRAINING_FACES, TUNING_FACES, TEST_FACES = 4000, 150, 300


def psnr(restored: np.ndarray, truth: np.ndarray, hidden: np.ndarray) -> float:
    return float(10 * np.log10(255**2 / np.mean((restored[hidden].astype(float) - truth[hidden]) ** 2)))


def _known(folder: Path) -> list[tuple[Photo, Face]]:
    photos = [load_photo(path) for path in sorted(folder.iterdir())]
    return [(photo, subject(faces, photo)) for photo in photos if (faces := find_faces(photo))]


def _variants(photo: Photo, faces: Sequence[Face], known: Sequence[tuple[Photo, Face]]) -> dict[str, np.ndarray]:
    default = restore_photo(photo, faces)
    return {
        "opencv": inpaint(photo.pixels, default.mask),
        "paper": restore_photo(photo, under_triangles(photo, faces), method="paper").pixels,
        "default": default.pixels,
        "like": restore_photo(photo, faces, like={subject(faces, photo): known} if faces else None).pixels,
    }


def _probe_scores(wild: Path, clean: Path) -> list[dict[str, float]]:
    truth, known, rows = load_photo(clean).pixels, _known(wild / "gallery" / clean.parent.name), []
    for condition in CONDITIONS:
        if condition in recovery_paper.HALVES:
            photo = load_photo(wild / "lost" / condition / f"{clean.stem}.png")
            hidden = np.asarray(photo.lost)
        else:
            photo = load_photo(wild / "probes" / condition / clean.parent.name / clean.name)
            parts = [load_photo(wild / "truth" / part / f"{clean.stem}.png") for part in ("face", condition)]
            hidden = np.all([part.pixels[..., 0] for part in parts], axis=0)
        variants = _variants(photo, find_faces(photo), known)
        rows.append({name: psnr(pixels, truth, hidden) for name, pixels in variants.items()})
    return rows


def photos(wild: Path, count: int) -> dict:
    """Each method's PSNR on the probes of people who have two gallery photos, with our own landmarks and masks."""
    probes = sorted(wild.glob("probes/clean/*/*"))
    probes = [path for path in probes if len(list((wild / "gallery" / path.parent.name).glob("*"))) == 2]
    probes = probes[:: max(len(probes) // count, 1)][:count]
    scores = zip(*map_photos(partial(_probe_scores, wild), probes), strict=True)
    return {
        condition: {"photos": len(rows)} | {name: np.mean([row[name] for row in rows]).round(2) for name in rows[0]}
        for condition, rows in zip(CONDITIONS, scores, strict=True)
    }


def _lost_half(item: tuple[Path, np.ndarray, bool]) -> list[float]:
    """The PSNR of a face with one half lost, and how far its skin's mean colour moves in L*, a* and b*."""
    path, points, upper = item
    truth = load_photo(path).pixels
    inside = shape.hull(points, truth.shape)
    lost = inside & ((np.arange(len(truth))[:, None] < np.median(np.nonzero(inside)[0])) == upper)
    photo = Photo(truth * ~lost[..., None], lost)
    restored = restore_photo(photo, find_faces(photo)).pixels
    skin = lost & ~np.any([shape.hull(points[part], truth.shape) for part in (shape.EYES, shape.MOUTH)], axis=0)
    after, before = (cv2.cvtColor(each / np.float32(255), cv2.COLOR_RGB2Lab)[skin] for each in (restored, truth))
    return [psnr(restored, truth, lost), *(after - before).mean(0)]


def fairness(labels: Labels) -> dict:
    """By FairFace's own `race` label, on faces that no weight was trained on. They lose either half in turn."""
    chosen = np.flatnonzero(labels.validation & labels.bare)
    items = [(labels.paths[k], labels.landmarks[k], number % 2 == 0) for number, k in enumerate(chosen)]
    rows = np.array(list(map_photos(_lost_half, items)))
    groups = {str(race): labels.race[chosen] == race for race in np.unique(labels.race)} | {"all": chosen >= 0}
    names = ("psnr", "L* shift", "a* shift", "b* shift")
    return {
        race: {"faces": int(members.sum())} | dict(zip(names, rows[members].mean(0).round(2), strict=True))
        for race, members in groups.items()
    }


def demo_sheet(path: Path) -> dict:
    """A column for each covered probe of the demo: the photo, the paper's result, ours, and ours with the gallery."""
    columns = []
    for probe in sorted(DEMO.glob("probes/*/*")):
        photo = load_photo(probe)
        faces = find_faces(photo)
        if faces and faces[0].hidden_parts:
            pictures = _variants(photo, faces, _known(DEMO / "gallery" / probe.parent.name)) | {"opencv": photo.pixels}
            columns.append(
                np.vstack([shape.crop(p, framing(faces[0].landmarks), (SIDE, SIDE)) for p in pictures.values()])
            )
    save_photo(np.hstack(columns), path, reconstruction=True)
    return {"sheet": str(path)}


def _paper_study(study: str, labels: Labels, out: Path) -> dict:
    def faces(among: np.ndarray, count: int) -> list:
        chosen = np.random.default_rng(0).permutation(np.flatnonzero(among & labels.bare))[:count]
        return [fairface_example((labels.paths[k], labels.landmarks[k])) for k in chosen]

    training, held_out = faces(~labels.validation, TRAINING_FACES), faces(labels.validation, TUNING_FACES + TEST_FACES)
    tuning, test = held_out[:TUNING_FACES], held_out[TUNING_FACES:]
    if study == "parameters":
        return recovery_paper.parameters(training, tuning, out)
    return recovery_paper.methods(training, test, tuning, out)


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="facemend benchmark restoration", description=__doc__)
    parser.add_argument("--sets", type=Path, help="the prepared benchmark sets; `photos` needs them")
    parser.add_argument("--work", type=Path, help="the folder of `facemend train labels`, for the FairFace studies")
    parser.add_argument("--out", type=Path, default=Path("restoration"), help="the folder for figures and sheets")
    parser.add_argument("--only", nargs="+", choices=STUDIES, help="default: every study whose data is given")
    parser.add_argument("--probes", type=int, default=200, help="how many people `photos` takes")
    args = parser.parse_args(argv)
    possible = ["parameters", "methods", "fairness"] * bool(args.work) + ["photos"] * bool(args.sets) + ["demo"]
    if lacking := set(args.only or ()) - set(possible):
        parser.error(f"{', '.join(sorted(lacking))}: give --sets for `photos`, and --work for the others.")
    args.out.mkdir(parents=True, exist_ok=True)
    for study in args.only or possible:
        if study == "photos":
            table = photos(args.sets / "wild", args.probes)
        elif study == "fairness":
            table = fairness(load_labels(args.work))
        elif study == "demo":
            table = demo_sheet(args.out / "demo.jpg")
        else:
            table = _paper_study(study, load_labels(args.work), args.out)
        for name, row in table.items():
            print(f"{study}  {name}  {json.dumps(row)}", flush=True)
