"""Scenery and cut-outs from Debian's packages: the step `facemend train props`, and the reader of its result."""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

CLIP_ART = ("animals", "computer/hardware", "containers", "education", "electronics", "food", "office", "plants",
            "recreation", "tools")  # fmt: skip
HANDS = "✋🤚🖐👋✌🤞👌👍👊✊☝🤙🖖🙏👏🤲🤟🤘"
SKIN_TONES = "🏻🏼🏽🏾🏿"
THINGS = [*range(0x1F330, 0x1F385), *range(0x1F3A3, 0x1F3C2), *range(0x1F400, 0x1F440), *range(0x1F451, 0x1F463),
          *range(0x1F4B0, 0x1F4FE), *range(0x1F950, 0x1F9B0), *range(0x1F9E2, 0x1FA00)]  # fmt: skip


@dataclass(frozen=True)
class Props:
    """`scenery` and `cloth` are RGB pictures; `things` and `hands` are RGBA cut-outs."""

    scenery: list[np.ndarray]
    cloth: list[np.ndarray]
    things: list[np.ndarray]
    hands: list[np.ndarray]


def load_props(work: Path) -> Props:
    def read(kind: str, mode: str) -> list[np.ndarray]:
        return [np.asarray(Image.open(path).convert(mode)) for path in sorted((work / "props" / kind).iterdir())]

    stamps = read("stamps", "RGBA")  # mostly photographs, so they are drawn three times as often
    return Props(read("scenery", "RGB"), read("cloth", "RGB"), stamps * 3 + read("art", "RGBA"), read("hands", "RGBA"))


def _scenery(share: Path) -> Iterator[Image.Image]:
    paths = [path for path in sorted(share.glob("backgrounds/**/*.jpg")) if not path.is_symlink()]
    paths += [min(folder.iterdir()) for folder in sorted(share.glob("wallpapers/*/contents/images"))]
    return (Image.open(path) for path in paths if path.suffix == ".jpg")


def _stamps(share: Path) -> Iterator[Image.Image]:
    paths = sorted(share.glob("tuxpaint/stamps/**/*.png"))
    return (Image.open(path) for path in paths if not {"people", "symbols"} & set(path.parts))


def _emoji(share: Path, texts: list[str]) -> Iterator[Image.Image]:
    font = ImageFont.truetype(share / "fonts/truetype/noto/NotoColorEmoji.ttf", 109)
    for text in texts:
        picture = Image.new("RGBA", (136, 128))
        ImageDraw.Draw(picture).text((0, 0), text, font=font, embedded_color=True)
        yield picture


def _art(share: Path) -> Iterator[Image.Image]:
    yield from _emoji(share, [chr(code) for code in THINGS])
    for topic in CLIP_ART:
        paths = sorted(share.glob(f"openclipart/png/{topic}/**/*.png"))
        yield from (Image.open(path) for path in paths[:120] if 8_000 < path.stat().st_size < 200_000)


def _store(pictures: Iterator[Image.Image], folder: Path, *, side: int, cut_out: bool) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for number, picture in enumerate(pictures):
        picture.thumbnail((side * 2, side * 2))
        picture = picture.convert("RGBA" if cut_out else "RGB")
        if cut_out:
            picture = picture.crop(picture.getbbox())
            if not 0.3 < (np.asarray(picture)[..., 3] > 200).mean() < 0.99 or min(picture.size) < 40:
                continue  # a line drawing, a full rectangle or a speck
        picture.thumbnail((side, side))
        picture.save(folder / f"{number:04}.webp", quality=80, method=2)


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="facemend train props", description="Gather scenery and occluders.")
    parser.add_argument("--work", type=Path, required=True, help="holds textures/, the cloth patterns")
    parser.add_argument("--share", type=Path, default=Path("/usr/share"), help="where Debian's packages are")
    args = parser.parse_args(argv)
    out = args.work / "props"
    _store(_scenery(args.share), out / "scenery", side=1100, cut_out=False)
    _store(map(Image.open, sorted((args.work / "textures").iterdir())), out / "cloth", side=320, cut_out=False)
    _store(_stamps(args.share), out / "stamps", side=160, cut_out=True)
    _store(_art(args.share), out / "art", side=112, cut_out=True)
    hands = [hand + tone for hand in HANDS for tone in SKIN_TONES]
    _store(_emoji(args.share, hands), out / "hands", side=128, cut_out=True)
