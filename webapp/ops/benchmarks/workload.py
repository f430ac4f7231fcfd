"""What both benchmarks send, and how."""

from argparse import ArgumentParser
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

from recovery.identify import catalogue
from recovery.images import find_photos
from webapp.ops.trial import Client, Installation, unique

CONDITIONS = ("clean", "mask", "sunglasses", "object")


class Workload:
    """A gallery of 100 photos, and 250 px photos of which three in four show a covered face."""

    def __init__(self, sets: Path) -> None:
        wild = sets / "wild"
        if not (wild / "gallery100").is_dir():
            raise SystemExit(f"{sets} is not the folder of the prepared sets: it has no wild/gallery100.")
        self.gallery = find_photos([wild / "gallery100"])[::2]
        by_condition = [find_photos([wild / "probes" / condition])[::40] for condition in CONDITIONS]
        self.probes = [path.read_bytes() for path in chain(*zip(*by_condition, strict=False))]

    def photos(self, count: int) -> list[bytes]:
        return [unique(self.probes[index % len(self.probes)]) for index in range(count)]


def installation(folder: str) -> Installation:
    """One with the descriptor that the library would use here."""
    chosen = "builtin" if catalogue.awaiting_download() else catalogue.chosen()
    setting = str(catalogue.sface_path()) if chosen == "sface" else chosen
    return Installation(Path(folder) / "home", env={"FACEMEND_DESCRIPTOR": setting})


def parser(name: str, description: str | None, photos: int) -> ArgumentParser:
    parser = ArgumentParser(prog=f"facemend benchmark {name}", description=description)
    parser.add_argument("--sets", type=Path, required=True, help="the prepared benchmark sets")
    parser.add_argument("--photos", type=int, default=photos, help="the size of the batch (default %(default)s)")
    return parser


def upload(client: Client, batch: dict, photos: Iterable[bytes], clients: int) -> None:
    """Raises at the first request that is refused."""
    with ThreadPoolExecutor(clients) as pool:
        for _ in pool.map(lambda photo: client.send(photo, batch=batch), photos):
            pass
