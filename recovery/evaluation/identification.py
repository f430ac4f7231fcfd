"""`facemend benchmark identification`: rates on the everyday-photo sets, for each descriptor and gallery size.

Each photo is found and described once, and then ranked in every gallery that it belongs with.
"""

import argparse
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from recovery import identify
from recovery.evaluation.rates import Trial, rates, table
from recovery.faces.finder import find_faces, subject
from recovery.identify import Descriptor, Gallery, Probe
from recovery.identify.folders import load_gallery, person_name
from recovery.images import find_photos, load_photo
from recovery.parallel import map_photos

GALLERIES = {"wild": ("gallery", "gallery100", "gallery10", "gallery1"), "mfr2": ("gallery",)}


def _describe(descriptors: Sequence[Descriptor], path: Path) -> list[Probe | None]:
    photo = load_photo(path)
    faces = find_faces(photo)
    return [descriptor.probe(photo, subject(faces, photo)) if faces else None for descriptor in descriptors]


def _trial(gallery: Gallery, path: Path, probe: Probe | None) -> Trial:
    person = person_name(path.parent.name)
    return Trial.ranked(person, person in gallery.names, gallery.rank(probe, limit=1) if probe else None)


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="facemend benchmark identification", description=__doc__)
    parser.add_argument("--sets", type=Path, required=True, help="the prepared benchmark sets")
    parser.add_argument("--descriptor", action="append", required=True, help="`sface`, `builtin` or an ONNX file")
    parser.add_argument("--step", type=int, default=1, help="use one probe in this many")
    args = parser.parse_args(argv)
    descriptors = [identify.load_descriptor(setting) for setting in args.descriptor]
    for name, folders in GALLERIES.items():
        paths = find_photos([args.sets / name / "probes"])[:: args.step]
        probes = zip(*map_photos(partial(_describe, descriptors), paths), strict=True)
        for descriptor, described in zip(descriptors, probes, strict=True):
            for folder in folders:
                gallery = load_gallery(args.sets / name / folder, descriptor, parallel=True)[0]
                conditions: dict[str, list[Trial]] = {}
                for path, probe in zip(paths, described, strict=True):
                    conditions.setdefault(path.parts[-3], []).append(_trial(gallery, path, probe))
                rows = {condition: rates(trials) for condition, trials in conditions.items()}
                print(f"{name}, {descriptor.name}, {len(gallery.names):,} enrolled\n\n{table(rows)}\n", flush=True)
