"""Measure identification on your own photos.

PROBES has a subfolder for each person, named as in the gallery; anyone who is not in the gallery is a stranger.
With two levels, CONDITION/PERSON, each condition gets its own row and curve.
"""

import argparse
import json
import sys
from collections.abc import Collection
from pathlib import Path

from recovery.commands import printable
from recovery.commands.identify import add_gallery_options, open_gallery, records
from recovery.evaluation.rates import RANKS, Trial, plot, rates, table
from recovery.identify.folders import person_name, photos_by_person
from recovery.images import PhotoError

LEGEND = """found: photos with a face. rank1: enrolled probes whose first candidate is right.
tpir_at_1pct: the same, above the score that 1% of the strangers pass; it takes 100 strangers.
named_right, named_wrong, strangers_named: with the verdict `match`. All are percentages."""


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="facemend evaluate", description=__doc__)
    parser.add_argument("probes", type=Path, metavar="PROBES")
    add_gallery_options(parser)
    parser.add_argument("--out", type=Path, default=Path("evaluation"), metavar="DIR", help="the plots' folder")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    args = parser.parse_args(argv)
    try:
        named, loose = photos_by_person(args.probes)
        people = open_gallery(parser, args)
        args.out.mkdir(parents=True, exist_ok=True)
    except PhotoError as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
    except OSError as error:
        parser.exit(2, f"{parser.prog}: The folder {error.filename} cannot be used: {error.strerror}.\n")
    for path in loose:
        print(printable(f"{path}: Skipped. It is in no person's subfolder."), file=sys.stderr)
    enrolled = {name.casefold(): name for name in people.gallery.names}
    labels = _labels(args.probes, named, enrolled)
    conditions: dict[str, list[Trial]] = {}
    for (condition, person), record in zip(labels, records(people, list(named), RANKS), strict=True):
        if "error" in record:
            print(printable(f"{record['photo']}: {record['error']}"), file=sys.stderr)
        conditions.setdefault(condition, []).append(Trial.of(enrolled.get(person, ""), person in enrolled, record))
    figures = {name: rates(trials) for name, trials in conditions.items()}
    print(json.dumps(figures) if args.json else f"Descriptor: {people.descriptor.name}\n\n{table(figures)}\n\n{LEGEND}")
    for path in plot(conditions, args.out):
        print(f"Wrote {path}", file=sys.stderr)
    return 0


def _labels(folder: Path, paths: Collection[Path], enrolled: Collection[str]) -> list[tuple[str, str]]:
    """Each photo's condition, and its person's name in lower case."""
    levels = [[person_name(part) for part in path.parent.relative_to(folder).parts] for path in paths]
    if all(len(parts) > 1 and parts[0].casefold() not in enrolled for parts in levels):
        return [(printable(parts[0]), parts[1].casefold()) for parts in levels]
    return [("all", parts[0].casefold()) for parts in levels]
