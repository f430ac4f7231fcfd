"""`facemend train dictionaries`: cluster faces by their landmarks, and learn a dictionary for each cluster."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from recovery.faces.finder import find_faces
from recovery.images import PhotoError, find_photos, load_photo
from recovery.parallel import map_photos
from recovery.restore.blend import to_bytes
from recovery.restore.clusters import Layout, cluster_shapes
from recovery.restore.dictionaries import SETTING, Dictionary, save_dictionaries
from recovery.restore.patch import Patch, framing
from recovery.restore.sparse import learn_dictionary
from recovery.training.fairface import load_labels, read

CLUSTER_SIZE = 1200
ATOMS = 80
TRAINING_PENALTY = 2.0
FEWEST_FACES = 10
MOST_OCCLUDED = 0.05
NARROWEST = 40  # pixels; a smaller face would teach the dictionary its blur

Example = tuple[np.ndarray, np.ndarray]  # a half-size patch as RGBA uint8, and its landmarks


def example(pixels: np.ndarray, landmarks: np.ndarray) -> Example:
    """An uncovered face, in a form small enough to hold tens of thousands."""
    half = Patch.cut(pixels, np.zeros(pixels.shape[:2], bool), landmarks, framing(landmarks)).half
    return to_bytes(half.weighted), half.landmarks


def patch_of(face: Example) -> Patch:
    return Patch(face[0] * np.float32(1 / 255), face[1])


def fairface_example(item: tuple[Path, np.ndarray]) -> Example:
    return example(read(item[0]), item[1])


def cluster_signals(faces: Sequence[Example]) -> tuple[Layout, np.ndarray, np.ndarray]:
    """One cluster's layout, its mean face (d,), and its faces less that mean (n, d).

    Where a photo's edge cuts a face, the mean stands in.
    """
    layout = Layout.of(np.mean([landmarks for _, landmarks in faces], axis=0))
    vectors, visible = map(np.array, zip(*(layout.read(patch_of(face)) for face in faces), strict=True))
    mean = (vectors.sum(0, where=visible) / np.maximum(visible.sum(0), 1)).astype(np.float32)
    return layout, mean, (vectors - mean) * visible


def train(faces: Sequence[Example], cluster_size: int, atoms: int, rng: np.random.Generator) -> list[Dictionary]:
    dictionaries = []
    clusters = cluster_shapes(np.array([landmarks for _, landmarks in faces]), cluster_size, rng)
    for members in tqdm(clusters, desc="Clusters", disable=None, leave=False):
        layout, mean, signals = cluster_signals([faces[k] for k in members])
        learned = learn_dictionary(signals, atoms, TRAINING_PENALTY, rng, steps=max(40, len(members) // 10))
        dictionaries.append(Dictionary.of(layout, mean, learned, signals))
    return dictionaries


def _own_examples(path: Path) -> list[Example]:
    try:
        photo = load_photo(path)
        faces = [] if photo.reconstruction else find_faces(photo)
    except PhotoError as error:
        print(f"{path}: {error}", file=sys.stderr)
        return []
    usable = [face for face in faces if face.occluded <= MOST_OCCLUDED and face.width >= NARROWEST]
    return [example(photo.pixels, face.landmarks) for face in usable]


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="facemend train dictionaries", description=__doc__)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--faces", type=Path, metavar="DIR", help="your own photos; their uncovered faces are used")
    source.add_argument("--work", type=Path, metavar="DIR", help="FairFace, after `facemend train labels`")
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: dictionaries.npz, in --work if given")
    parser.add_argument("--cluster-size", type=int, default=CLUSTER_SIZE, metavar="SZ", help="fewest faces a cluster")
    parser.add_argument("--atoms", type=int, default=ATOMS)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args(argv)
    out = args.out or (args.work or Path()) / "dictionaries.npz"
    if args.cluster_size < FEWEST_FACES or args.atoms < 1:
        parser.error(f"--cluster-size must be at least {FEWEST_FACES}, and --atoms at least 1.")
    if not (args.faces or args.work).is_dir():
        parser.error(f"{args.faces or args.work} is not a folder.")
    if out.is_dir() or not out.parent.is_dir():
        parser.error(f"--out must name a file in a folder that exists, not {out}.")
    if args.faces:
        faces = [face for found in map_photos(_own_examples, find_photos([args.faces])) for face in found]
    else:
        labels = load_labels(args.work)
        chosen = np.flatnonzero(labels.bare & ~labels.validation)
        faces = list(map_photos(fairface_example, [(labels.paths[k], labels.landmarks[k]) for k in chosen]))
    if len(faces) < FEWEST_FACES:
        print(
            f"Found {len(faces)} uncovered faces of {NARROWEST} pixels or more; {FEWEST_FACES} are needed.",
            file=sys.stderr,
        )
        return 1
    dictionaries = train(faces, args.cluster_size, args.atoms, np.random.default_rng(args.seed))
    save_dictionaries(dictionaries, out)
    print(f"Faces: {len(faces)}. Clusters: {len(dictionaries)}. To use them, set {SETTING}={out.absolute()}")
    return 0
