"""Rank a folder of known people for each face in photos."""

import argparse
import json
import os
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from recovery import identify
from recovery.commands import printable
from recovery.identify import catalogue
from recovery.identify.crops import METHODS
from recovery.identify.folders import load_gallery
from recovery.images import PhotoError, find_photos
from recovery.parallel import map_photos
from recovery.pipeline import People, analyse

Record = dict[str, Any]


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="facemend identify", description=__doc__)
    parser.add_argument("photos", nargs="+", type=Path, metavar="PHOTO_OR_DIR")
    add_gallery_options(parser)
    parser.add_argument("--json", action="store_true", help="print one line of JSON for each photo")
    args = parser.parse_args(argv)
    try:
        paths = find_photos(args.photos)
    except OSError as error:
        parser.exit(2, f"{parser.prog}: The folder {error.filename} cannot be read: {error.strerror}.\n")
    if not paths:
        parser.exit(2, f"{parser.prog}: There are no photos in {', '.join(map(str, args.photos))}.\n")
    failures = 0
    try:
        for record in records(open_gallery(parser, args), paths):
            failures += "error" in record
            if args.json:
                tqdm.write(json.dumps(record))
            else:
                tqdm.write("\n".join(map(printable, _lines(record))), sys.stderr if "error" in record else sys.stdout)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return int(failures == len(paths))


def add_gallery_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--gallery", type=Path, required=True, metavar="DIR", help="has a subfolder for each person")
    parser.add_argument("--cropped", action="store_true", help="every picture is one aligned face")
    parser.add_argument("--method", choices=METHODS, default="default", help="`paper` is the paper's algorithm")


def open_gallery(parser: argparse.ArgumentParser, args: argparse.Namespace) -> People:
    """The people that `add_gallery_options` name. Notes go to standard error, and a failure ends the command."""
    try:
        if args.cropped:
            descriptor = identify.crop_descriptor(args.method)
        elif args.method == "paper":
            descriptor = identify.paper_descriptor()
        else:
            descriptor = identify.load_descriptor()
            if catalogue.awaiting_download():
                print("Using the built-in features. `facemend models fetch` gets a stronger model.", file=sys.stderr)
        gallery, notes = load_gallery(args.gallery, descriptor, parallel=True)
        gallery.refresh()
    except (PhotoError, identify.DescriptorError) as error:
        parser.exit(2, f"{parser.prog}: {printable(str(error))}\n")
    for note in notes:
        print(printable(note), file=sys.stderr)
    return People(descriptor, gallery, args.cropped, notes)


def records(people: People, paths: Sequence[Path], limit: int = 5) -> Iterator[Record]:
    """What `--json` prints for each photo."""
    return map_photos(partial(_record, people, limit), paths)


def _record(people: People, limit: int, path: Path) -> Record:
    try:
        analysis = analyse(path, people, limit=limit)
    except PhotoError as error:
        return {"photo": str(path), "error": str(error)}
    record: Record = {"photo": str(path)} | analysis.to_dict()
    for face, result in zip(record["faces"], analysis.faces, strict=True):
        if why := result.identification:
            face |= {"reason": why.reason, "compared": why.compared, "repeated": why.repeated}
            for candidate, one in zip(face["candidates"], why.candidates, strict=True):
                candidate["photos"] = list(one.entries)
    return record


def _lines(record: Record) -> Iterator[str]:
    if not record.get("faces"):
        yield f"{record['photo']}: {record.get('error', 'No face was found in this photo.')}"
    for number, face in enumerate(record.get("faces", []), 1):
        where = f"{record['photo']}, face {number}" if len(record["faces"]) > 1 else record["photo"]
        best = face["candidates"][0]
        who = {"match": best["name"], "review": f"perhaps {best['name']}", "unknown": "nobody"}[face["verdict"]]
        why = "" if face["verdict"] == "match" else f" {face['reason']}"
        yield f"{where}: {who} ({face['verdict']}, score {best['score']:.1f}, {face['occluded']:.0%} hidden).{why}"
