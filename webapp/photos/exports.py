"""Results as CSV and JSON, streamed a few hundred faces at a time."""

import csv
import io
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from django.db.models import QuerySet

from webapp.photos.models import Candidate, Photo, Sighting

FORMAT = 1
CSV = "text/csv; charset=utf-8"
CHUNK = 500
COLUMNS = (
    *("photo", "photo_id", "face", "status", "person", "external_id", "decided_by", "verdict"),
    *("best_candidate", "score", "hidden", "x0", "y0", "x1", "y1", "rotation", "problem"),
)
FIELDS = {
    "photo": "photo__name",
    "photo_id": "photo",
    "face": "result__number",
    "status": "status",
    "person": "person__name",
    "external_id": "person__external_id",
    "decided_by": "decided_by",
    "verdict": "result__verdict",
    "hidden": "occluded",
    "box": "result__box",
    "rotation": "result__run__rotation",
}


def records(sightings: QuerySet[Sighting], unanswered: QuerySet[Photo]) -> Iterator[dict]:
    """A record for each face, then one for each photo that has none, with the reason."""
    last = 0
    columns = ("pk", "result", "rejected", *FIELDS.values())
    while chunk := list(sightings.filter(pk__gt=last).order_by("pk").values(*columns)[:CHUNK]):
        last = chunk[-1]["pk"]
        ranked = defaultdict(list)
        candidates = Candidate.objects.filter(result__in=[row["result"] for row in chunk])
        for result, *candidate in candidates.values_list("result", "person", "person__name", "score"):
            ranked[result].append(candidate)
        for row in chunk:
            kept = [
                {"name": name, "score": score} for pk, name, score in ranked[row["result"]] if pk not in row["rejected"]
            ]
            yield {name: row[source] for name, source in FIELDS.items()} | {"candidates": kept}
    for photo in unanswered.select_related("job").iterator(CHUNK):
        yield {"photo": photo.name, "photo_id": photo.pk, "status": photo.state, "problem": photo.message}


def as_json(rows: Iterator[dict]) -> Iterator[str]:
    yield f'{{"format": {FORMAT}, "results": ['
    for index, row in enumerate(rows):
        yield f"{',' * bool(index)}\n{json.dumps(row, ensure_ascii=False)}"
    yield "\n]}\n"


def _as_text(value: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value


def as_sheet(rows: Iterable[Mapping[str, object]], columns: Sequence[str]) -> Iterator[str]:
    """CSV in UTF-8, with the byte order mark that Excel needs to read it so."""
    buffer = io.StringIO("\ufeff")
    buffer.seek(1)
    # Quoted text stays one cell in a spreadsheet that splits at semicolons.
    writer = csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(columns)
    for row in rows:
        writer.writerow([_as_text(row.get(name)) for name in columns])
        if buffer.tell() > 50_000:
            yield buffer.getvalue()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue()


def _flat(row: dict) -> dict:
    if "box" in row:
        row |= dict(zip(("x0", "y0", "x1", "y1"), row["box"], strict=True), hidden=round(row["hidden"], 3))
    for best in row.get("candidates", [])[:1]:
        row |= {"best_candidate": best["name"], "score": round(best["score"], 3)}
    return row


def as_csv(rows: Iterator[dict]) -> Iterator[str]:
    return as_sheet(map(_flat, rows), COLUMNS)
