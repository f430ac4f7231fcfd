"""`facemend train demo`: blend the demo's people from the Face Research Lab London Set."""

import argparse
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from recovery.faces import shape
from recovery.training import props
from recovery.training.blends import blend_portraits
from recovery.training.fairface import read
from recovery.training.teachers import Teachers

SIZE = (400, 480)
EYES_AT = np.array([200, 215])
GALLERY_VIEWS = {"front": "neutral_front", "left": "neutral_left_3quarter", "right": "neutral_right_3quarter"}
PROBE_VIEW = "smiling_front"

# Each person's sources in the London set (the first gives only the hair and clothes), and the probes made of them.
PEOPLE = {
    "Alder_Demo": ("012 029 141 068 128", ["mask"]),
    "Birch_Demo": ("009 027 100 014 122", ["sunglasses", "bare"]),
    "Cedar_Demo": ("114 043 082 137 096", ["mask"]),
    "Dahlia_Demo": ("066 135 006 134 064", ["hand"]),
    "Elm_Demo": ("036 108 022 103 092", ["sunglasses"]),
    "Fern_Demo": ("034 087 127 030", ["mask"]),
    "Gorse_Demo": ("172 021 140 125 070", ["lost"]),
    "Hazel_Demo": ("129 126 099 094 025", ["sunglasses"]),
    "Iris_Demo": ("113 124 086 039 019", ["lost"]),
    "Juniper_Demo": ("005 045 067 119", ["hand"]),
    "Kauri_Demo": ("008 117 024 037 017", ["sunglasses"]),
    "Laurel_Demo": ("107 136 011 010 120", ["mask"]),
}
STRANGERS = {"mask": "063 130 138 018 132", "bare": "091 097 144 139 090"}
GROUP = {"Hazel_Demo": "mask", "Alder_Demo": "sunglasses", "Fern_Demo": "bare"}
MASK_COLOURS = [(0.56, 0.78, 0.92), (0.2, 0.21, 0.25), (0.6, 0.84, 0.78)]

Portrait = tuple[np.ndarray, np.ndarray]


def portrait(london: Path, teachers: Teachers, sources: str, view: str) -> Portrait:
    """One view of the blend of `sources`, and its landmarks."""
    photos = [read(next((london / view).glob(f"{source}.*"))) for source in sources.split()]
    pixels, landmarks = blend_portraits(photos, [teachers.landmarks(photo) for photo in photos])
    centre = np.array([landmarks[shape.JAW, 0].mean(), landmarks[shape.EYES, 1].mean()])
    corner = np.clip(np.rint(centre - EYES_AT), 0, np.subtract(pixels.shape[1::-1], SIZE)).astype(int)
    return pixels[corner[1] :, corner[0] :][: SIZE[1], : SIZE[0]], landmarks - corner


def cover(face: Portrait, kind: str, variant: int) -> np.ndarray:
    """The portrait under a `mask`, `sunglasses` or a `hand`, with data `lost` (as RGBA), or `bare`."""
    pixels, landmarks = face
    match kind:
        case "mask":
            return props.wear_mask(pixels, landmarks, MASK_COLOURS[variant % len(MASK_COLOURS)])
        case "sunglasses":
            return props.wear_sunglasses(pixels, landmarks, (0.2, 0.13, 0.09) if variant % 2 else (0.1, 0.13, 0.15))
        case "hand":
            return props.raise_hand(pixels, landmarks)
        case "lost":
            corners = (
                landmarks[[17, 29]] + [[-6, -8], [0, 10]] if variant % 4 else landmarks[[31, 11]] + [[-34, 4], [4, 0]]
            )
            (x0, y0), (x1, y1) = corners.astype(int)
            damaged = cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA)
            damaged[y0:y1, x0:x1] = 0
            return damaged
    return pixels


def side_by_side(portraits: list[np.ndarray], overlap: int = 70) -> np.ndarray:
    """The portraits before one wall, each fading into the next."""
    walls = [np.median(pixels[:200, np.r_[:20, -20:0]], axis=(0, 1)) for pixels in portraits]
    row, *rest = (pixels * np.mean(walls, axis=0) / wall for pixels, wall in zip(portraits, walls, strict=True))
    fade = np.linspace(0, 1, overlap)[:, None]
    for pixels in rest:
        row = np.hstack(
            [row[:, :-overlap], row[:, -overlap:] * (1 - fade) + pixels[:, :overlap] * fade, pixels[:, overlap:]]
        )
    return row.clip(0, 255).astype(np.uint8)


def _save(pixels: np.ndarray, stem: Path) -> None:
    stem.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(
        stem.with_suffix(".png" if pixels.shape[2] == 4 else ".jpg"), quality=83, optimize=True
    )


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="facemend train demo", description=__doc__)
    parser.add_argument("--work", type=Path, required=True, help="holds london/ and teachers/; demo/ is written there")
    work = parser.parse_args(argv).work
    view_of, out = partial(portrait, work / "london", Teachers(work / "teachers")), work / "demo"
    smiling = {name: view_of(sources, PROBE_VIEW) for name, (sources, _) in PEOPLE.items()}
    for variant, (name, (sources, kinds)) in enumerate(PEOPLE.items()):
        for stem, view in GALLERY_VIEWS.items():
            _save(view_of(sources, view)[0], out / "gallery" / name / stem)
        for kind in kinds:
            stem = f"{name.removesuffix('_Demo').lower()}-{kind}"
            _save(cover(smiling[name], kind, variant), out / "probes" / name / stem)
    for kind, sources in STRANGERS.items():
        _save(cover(view_of(sources, PROBE_VIEW), kind, 1), out / "strangers" / f"stranger-{kind}")
    _save(side_by_side([cover(smiling[name], kind, 0) for name, kind in GROUP.items()]), out / "group")
