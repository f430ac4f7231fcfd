"""Open-set identification rates, and their curves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from recovery.identify import Identification

RANKS = 20


@dataclass(frozen=True)
class Trial:
    """One probe. `rank` counts from 1, and is infinite where its person was not listed; `score` is the first's."""

    enrolled: bool
    found: bool
    rank: float
    score: float
    named: bool

    @classmethod
    def ranked(cls, person: str, enrolled: bool, result: Identification | None) -> "Trial":
        """From a face's ranking, or None if no face was found."""
        faces = (
            [{"box": (0, 0, 0, 0), "verdict": result.verdict, "candidates": list(map(vars, result.candidates))}]
            if result
            else []
        )
        return cls.of(person, enrolled, {"faces": faces})

    @classmethod
    def of(cls, person: str, enrolled: bool, record: Mapping[str, Any]) -> "Trial":
        """From what `facemend identify --json` prints. The subject is the face over the centre, else the largest."""
        x, y = record.get("width", 0) / 2, record.get("height", 0) / 2

        def prominence(face: Mapping[str, Any]) -> tuple[bool, float]:
            x0, y0, x1, y1 = face["box"]
            return x0 <= x <= x1 and y0 <= y <= y1, x1 - x0

        face = max(record.get("faces", []), key=prominence, default=None)
        if not face:
            return cls(enrolled, False, np.inf, -np.inf, False)
        names = [candidate["name"] for candidate in face["candidates"]]
        rank = names.index(person) + 1 if person in names else np.inf
        return cls(enrolled, True, rank, face["candidates"][0]["score"], face["verdict"] == "match")


def rates(trials: Sequence[Trial]) -> dict[str, float | None]:
    """Counts, and percentages. One that these trials cannot give is None: a 1% threshold takes 100 strangers."""
    known, strangers = [one for one in trials if one.enrolled], [one for one in trials if not one.enrolled]

    def percent(values: Sequence[bool]) -> float | None:
        return round(100 * float(np.mean(values)), 1) if values else None

    passed = []
    if len(strangers) >= 100:
        threshold = np.quantile([one.score for one in strangers], 0.99, method="higher")
        passed = [one.rank == 1 and one.score > threshold for one in known]
    return {
        "enrolled": len(known),
        "strangers": len(strangers),
        "found": percent([one.found for one in trials]),
        "rank1": percent([one.rank == 1 for one in known]),
        "tpir_at_1pct": percent(passed),
        "named_right": percent([one.named and one.rank == 1 for one in known]),
        "named_wrong": percent([one.named and one.rank != 1 for one in known]),
        "strangers_named": percent([one.named for one in strangers]),
    }


def cmc(trials: Sequence[Trial]) -> np.ndarray:
    """The share of enrolled probes whose person is among the first 1, 2, ... `RANKS`."""
    ranks = np.array([one.rank for one in trials if one.enrolled])
    return (ranks[:, None] <= np.arange(1, RANKS + 1)).mean(0)


def det(trials: Sequence[Trial]) -> tuple[np.ndarray, np.ndarray]:
    """As the threshold falls to each stranger's score: the shares of strangers named, and of enrolled missed."""
    thresholds = np.sort([one.score for one in trials if not one.enrolled])[::-1]
    right = np.sort([one.score if one.rank == 1 else -np.inf for one in trials if one.enrolled])
    return np.arange(1, len(thresholds) + 1) / len(thresholds), np.searchsorted(right, thresholds, "right") / len(right)


def plot(conditions: Mapping[str, Sequence[Trial]], folder: Path) -> list[Path]:
    """Write `cmc.png` and, if there are strangers too, `det.png`. Returns what was written."""
    from matplotlib.figure import Figure

    ranking, detection = (Figure(figsize=(6.4, 4.4), layout="constrained").subplots() for _ in range(2))
    ranking.set(title="CMC", xlabel="Rank", ylabel="Right person within this rank, %", xticks=[1, 5, 10, 15, RANKS])
    detection.set(title="DET", xlabel="Strangers named, %", ylabel="Enrolled people missed, %", xscale="log")
    detection.xaxis.set_major_formatter("{x:g}")
    for name, trials in conditions.items():
        label = name.replace("$", r"\$").lstrip("_")
        if any(one.enrolled for one in trials):
            ranking.plot(np.arange(1, RANKS + 1), 100 * cmc(trials), marker=".", label=label)
            if not all(one.enrolled for one in trials):
                detection.plot(*(100 * shares for shares in det(trials)), drawstyle="steps-post", label=label)
    written = []
    for axes, path in ((ranking, folder / "cmc.png"), (detection, folder / "det.png")):
        if axes.lines:
            axes.grid(alpha=0.3)
            axes.legend()
            axes.figure.savefig(path, dpi=150)  # type: ignore[union-attr]
            written.append(path)
    return written


def table(rows: Mapping[str, Mapping[str, object]]) -> str:
    """A Markdown table that also lines up on a terminal."""
    heads = list(dict.fromkeys(head for row in rows.values() for head in row))
    cells = [["", *heads]]
    cells += [
        [name, *("-" if row.get(head) is None else str(row[head]) for head in heads)] for name, row in rows.items()
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)
