"""`facemend benchmark faces`: detection on damaged photos and scenes, the three masks, and fairness."""

import argparse
import json
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np

from recovery.face import Face, Region
from recovery.faces.finder import find_faces, subject
from recovery.images import Photo, load_photo, save_photo
from recovery.occlusion.residual import residual_mask
from recovery.occlusion.triangles import triangle_mask
from recovery.parallel import map_photos
from recovery.training.fairface import load_labels

Box = Sequence[float]
MASKS: dict[str, Callable[[Photo, Face], Region]] = {
    "network": lambda _, face: face.mask,
    "triangles": lambda _, face: triangle_mask(face),
    "residual": residual_mask,
}
YUNET_SCORE = 0.9  # OpenCV's default
YUNET_DOUBT = 0.3
CELL = 160


def overlap(one: Box, other: Box) -> float:
    """Intersection over union of two boxes (x0, y0, x1, y1)."""
    shared = np.prod(np.clip(np.minimum(one[2:], other[2:]) - np.maximum(one[:2], other[:2]), 0, None))
    return float(shared / (sum((box[2] - box[0]) * (box[3] - box[1]) for box in (one, other)) - shared))


def _face_at(photo: Photo, points: np.ndarray) -> Face | None:
    box = [*points.min(0), *points.max(0)]
    return next((face for face in find_faces(photo) if overlap(face.box, box) >= 0.4), None)


def _hidden_share(item: tuple[Path, np.ndarray]) -> float:
    """The share marked hidden of the face at these points, or NaN if it is not found."""
    face = _face_at(load_photo(item[0]), item[1])
    return face.occluded if face else np.nan


def _mask_overlaps(truth: Path, item: tuple[Path, np.ndarray]) -> list[float]:
    path, points = item
    photo = load_photo(path)
    face = _face_at(photo, points)
    if face is None:
        return [0.0] * len(MASKS)
    inside, cover = (
        load_photo(truth / kind / f"{path.stem}.png").pixels[..., 0] > 0 for kind in ("face", path.parts[-3])
    )
    masks = [make(photo, face).full(inside.shape) & inside for make in MASKS.values()]
    return [(mask & cover).sum() / (mask | cover & inside).sum() for mask in masks]


def _wild(sets: Path, step: int) -> None:
    points = json.loads((sets / "raw/lfw/landmarks.json").read_text())

    def items(pattern: str) -> list[tuple[Path, np.ndarray]]:
        return [(path, np.array(points[f"{path.stem}.jpg"])) for path in sorted(sets.glob(pattern))]

    for half in ("upper", "lower"):
        shares = list(map_photos(_hidden_share, items(f"wild/lost/{half}/*")))
        print(f"Found with the {half} half lost: {np.isfinite(shares).mean():.1%} of {len(shares)}")
    print(f"\n| IoU | {' | '.join(MASKS)} |\n|---|---|---|---|")
    for cover in ("mask", "sunglasses", "object"):
        rows = map_photos(partial(_mask_overlaps, sets / "wild/truth"), items(f"wild/probes/{cover}/*/*")[::step])
        print(f"| {cover} | {' | '.join(f'{value:.2f}' for value in np.mean(list(rows), axis=0))} |")


def _scenes(folder: Path, yunet: Path, out: Path) -> None:
    boxed = {
        image.get("file"): [[int(box.attrib[key]) for key in ("left", "top", "width", "height")] for box in image]
        for listing in folder.glob("*.xml")
        for image in ElementTree.parse(listing).iter("image")
    }
    peer = cv2.FaceDetectorYN.create(str(yunet), "", (32, 32), YUNET_DOUBT)
    given, by_peer, unconfirmed = [], [], []
    for path in sorted(folder.glob("*.jpg")):
        photo = load_photo(path)
        faces = find_faces(photo)
        peer.setInputSize((photo.width, photo.height))
        rows = peer.detect(cv2.cvtColor(photo.pixels, cv2.COLOR_RGB2BGR))[1]
        rows = np.empty((0, 15)) if rows is None else rows
        given += [any(_same(face, box) for face in faces) for box in boxed.get(path.name, [])]
        if path.stem != "dogs":  # what YuNet finds there is no face, and what we find there is wrong
            by_peer += [any(_same(face, row) for face in faces) for row in rows if row[14] >= YUNET_SCORE]
        known = [] if path.stem == "dogs" else [*rows, *boxed.get(path.name, [])]
        unconfirmed += [_tile(photo, face) for face in faces if not any(_same(face, box) for box in known)]
    print(f"\nScenes: {sum(given)} of {len(given)} boxed faces, and {sum(by_peer)} of YuNet's {len(by_peer)}.")
    print(f"Boxes that neither confirms: {len(unconfirmed)}")
    _sheet(unconfirmed, out / "unconfirmed.png")


def _same(face: Face, box: Box) -> bool:
    """Whether a face is the one in a box (x, y, width, height) that was drawn by other rules."""
    return overlap(face.box, [box[0], box[1], box[0] + box[2], box[1] + box[3]]) >= 0.3


def _fairness(work: Path) -> None:
    labels = load_labels(work)
    chosen = np.flatnonzero(labels.validation)
    shares = np.array(list(map_photos(_hidden_share, [(labels.paths[at], labels.landmarks[at]) for at in chosen])))
    print("\n| FairFace group | Faces | Found, % | Marked hidden, % |\n|---|---|---|---|")
    for group in [*np.unique(labels.race), "All"]:
        own = shares if group == "All" else shares[labels.race[chosen] == group]
        print(f"| {group} | {len(own)} | {100 * np.isfinite(own).mean():.1f} | {100 * np.nanmean(own):.1f} |")


def _tile(photo: Photo, face: Face | None) -> np.ndarray:
    """A square round the face, with its mask tinted and outlined."""
    x0, y0, x1, y1 = face.box if face else (0, 0, photo.width, photo.height)
    scale = CELL / 1.5 / max(x1 - x0, y1 - y0)
    matrix = np.c_[np.eye(2) * scale, CELL / 2 - scale * np.array([x0 + x1, y0 + y1]) / 2]
    tile = cv2.warpAffine(photo.pixels, matrix, (CELL, CELL))
    if face:
        mask = face.mask.warp(matrix, (CELL, CELL))
        tile[mask] = tile[mask] * 0.7 + [76, 0, 0]
        outlines = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
        cv2.drawContours(tile, outlines, -1, (255, 0, 0))
    return tile


def _portrait_tile(path: Path) -> np.ndarray:
    photo = load_photo(path)
    faces = find_faces(photo)
    return _tile(photo, subject(faces, photo) if faces else None)


def _sheet(tiles: list[np.ndarray], path: Path, columns: int = 10) -> None:
    tiles = tiles + [np.zeros((CELL, CELL, 3), np.uint8)] * (-len(tiles) % columns if tiles else columns)
    save_photo(np.vstack([np.hstack(tiles[at : at + columns]) for at in range(0, len(tiles), columns)]), path)


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="facemend benchmark faces", description=__doc__)
    parser.add_argument("--sets", type=Path, required=True, help="the prepared benchmark sets")
    parser.add_argument("--yunet", type=Path, required=True, help="YuNet's ONNX file")
    parser.add_argument("--work", type=Path, help="the folder of `facemend train labels`, for the fairness table")
    parser.add_argument("--out", type=Path, required=True, help="where contact sheets go")
    parser.add_argument("--step", type=int, default=4, help="score the three masks on one photo in this many")
    args = parser.parse_args(argv)
    args.out.mkdir(parents=True, exist_ok=True)
    _wild(args.sets, args.step)
    _scenes(args.sets / "raw/scenes", args.yunet, args.out)
    if args.work:
        _fairness(args.work)
    for name, pattern in {"real-masks": "mfr2/probes/*/*/*", "ar-sunglasses": "raw/ar/*-08.png",
                          "ar-scarves": "raw/ar/*-11.png"}.items():  # fmt: skip
        _sheet(list(map_photos(_portrait_tile, sorted(args.sets.glob(pattern)))), args.out / f"{name}.png")
