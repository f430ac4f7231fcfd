"""Read people's details from a CSV file, as spreadsheets save it, and apply them to a gallery."""

import csv
import io
import itertools
import re
from collections import Counter
from dataclasses import dataclass, field

from django.db import transaction

from webapp.accounts.audit import Action, counted, record
from webapp.errors import Refusal
from webapp.galleries.models import Gallery, Person
from webapp.galleries.services import find_person, save_person
from webapp.text import clean_line, clean_text, name_key

MAX_BYTES = 20_000_000
MAX_ROWS = 100_000
HEADER_WITHIN = 30
ENCODINGS = {
    "utf-8-sig": "CSV UTF-8",
    "cp1252": "CSV from Windows, Western",
    "cp1250": "CSV from Windows, Central European",
    "cp1251": "CSV from Windows, Cyrillic",
    "cp932": "CSV from Windows, Japanese",
    "gb18030": "CSV from Windows, Chinese",
    "mac-roman": "CSV from an old Mac",
    "utf-16": "Unicode text (UTF-16)",
}
COLUMNS = ("name", "external_id", "notes", "consent")
HEADINGS = {
    "name": ("name", "fullname", "person", "personname", "displayname", "subject"),
    "first": ("firstname", "givenname", "forename"),
    "last": ("lastname", "surname", "familyname"),
    "external_id": ("externalid", "id", "personid", "employeeid", "staffid", "studentid", "memberid"),
    "notes": ("notes", "note", "comment", "comments", "remarks"),
    "consent": ("consent", "consentnote", "consentnotes"),
}
FIELDS = {heading: name for name, headings in HEADINGS.items() for heading in headings}
ROUNDED_ID = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)
SHEET_ERROR = re.compile(r"#(N/A|NAME\?|REF!|VALUE!|DIV/0!|NUM!|NULL!)")


@dataclass
class Sheet:
    """`rows` are (line, details) with empty cells left out, and `problems` are (line, sentence)."""

    rows: list[tuple[int, dict[str, str]]] = field(default_factory=list)
    problems: list[tuple[int, str]] = field(default_factory=list)
    ignored_columns: list[str] = field(default_factory=list)


@dataclass
class Report:
    counts: Counter[str]
    problems: list[tuple[int, str]]
    ignored_columns: list[str]


def _fields(cells: list[str]) -> list[str | None]:
    """What each heading stands for. Beside Notes, Consent or External id, their other spellings stand for nothing."""
    headings = [re.sub(r"[\W_]", "", name_key(cell)) for cell in cells]
    plain = [spellings for name, spellings in HEADINGS.items() if name != "name" and spellings[0] in headings]
    beaten = {spelling for spellings in plain for spelling in spellings[1:]}
    return [None if heading in beaten else FIELDS.get(heading) for heading in headings]


def _find_header(text: str) -> tuple[int, str]:
    """The line among the first that has most known headings, below any titles, and the delimiter that splits it."""
    best, found = 0, None
    for index, line in enumerate(itertools.islice(io.StringIO(text, newline=""), HEADER_WITHIN)):
        for delimiter in ",;\t|":
            known = set(_fields(next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True)))) - {None}
            if len(known) > best and known & {"name", "last", "external_id"}:
                best, found = len(known), (index, delimiter)
    if not found:
        raise Refusal("No header row was found. It needs a column called Name or External id.")
    return found


def _cell(text: str) -> str:
    """A cell without the marks that keep a spreadsheet from reading it as a number or a formula."""
    text = clean_text(text)
    if match := re.fullmatch(r"""="(.*)"|'([=+\-@].*|\d+)""", text, re.DOTALL):
        return match[1] or match[2] or ""
    return text


def read_sheet(data: bytes, encoding: str = "utf-8-sig") -> Sheet:
    if len(data) > MAX_BYTES:
        raise Refusal(f"This file is larger than the limit of {MAX_BYTES // 10**6} MB.")
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise Refusal("This is a workbook. Save its sheet as “CSV UTF-8”, and import that.")
    try:
        text = data.decode(encoding)
    except UnicodeError:
        advice = "Save it as “CSV UTF-8”, or choose how it was saved."
        raise Refusal(f"This file is not in the encoding “{ENCODINGS[encoding]}”. {advice}") from None
    above, delimiter = _find_header(text)
    lines = itertools.islice(io.StringIO(text, newline=""), above, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    sheet, line = Sheet(), above + 1
    try:
        header = next(reader)
        fields = _fields(header)
        for name, count in Counter(filter(None, fields)).items():
            if count > 1:
                rivals = " and ".join(f"“{cell}”" for cell, known in zip(header, fields, strict=True) if known == name)
                raise Refusal(f"The columns {rivals} mean the same here. Rename or remove one of them.")
        sheet.ignored_columns = [clean_line(cell) for cell, known in zip(header, fields, strict=True) if not known]
        sheet.ignored_columns = list(filter(None, sheet.ignored_columns))
        line += 1
        for cells in reader:
            if cells != header:
                _read_row(sheet, line, fields, cells)
            line = above + reader.line_num + 1
            if len(sheet.rows) + len(sheet.problems) > MAX_ROWS:
                raise Refusal(f"This file has more than the limit of {MAX_ROWS:,} rows.")
    except csv.Error:
        raise Refusal(f"Line {line} has a quotation mark that is not closed where its cell ends.") from None
    return sheet


def _read_row(sheet: Sheet, line: int, fields: list[str | None], cells: list[str]) -> None:
    details = {name: value for name, cell in zip(fields, cells, strict=False) if name and (value := _cell(cell))}
    first, last = details.pop("first", ""), details.pop("last", "")
    if re.fullmatch(r"\d+\.0", details.get("external_id", "")):  # a whole number that was stored as a fraction
        details["external_id"] = details["external_id"].removesuffix(".0")
    if last:
        # Beside a surname, a column called Name holds either the given name or the whole one.
        given = details.get("name", first)
        details["name"] = given if "name" in details and last in given else f"{given} {last}".strip()
    elif first:
        details.setdefault("name", first)
    if any(cell.strip() for cell in cells[len(fields) :]):
        sheet.problems.append((line, "It has more cells than the header. Put quotes round a cell that has a comma."))
    elif ROUNDED_ID.fullmatch(details.get("external_id", "")):
        problem = f"The spreadsheet rounded the id to {details['external_id']}. Format that column as text."
        sheet.problems.append((line, problem))
    elif broken := next(filter(SHEET_ERROR.fullmatch, details.values()), None):
        sheet.problems.append((line, f"A cell holds the spreadsheet's error {broken}."))
    elif "external_id" in details or any(map(str.isalnum, details.get("name", ""))):
        sheet.rows.append((line, details))
    elif any(cell.strip() for cell in cells):
        sheet.problems.append((line, "It has neither a name nor an id."))


def _person_for(gallery: Gallery, name: str, external_id: str) -> Person:
    """By id, then by name, then by a folder's way of writing either. A new person if there is none."""
    if external_id and (person := gallery.people.filter(external_id=external_id).order_by("pk").first()):
        return person
    for spelling in dict.fromkeys(
        filter(None, [name, name.replace(" ", "_"), external_id, external_id.replace("_", " ")])
    ):
        if person := find_person(gallery, spelling):
            if external_id and person.external_id:
                raise Refusal(f"{person.name} has the id {person.external_id} here, not {external_id}.")
            return person
    if not name:
        raise Refusal(f"Nobody has the id {external_id}, and there is no name for a new person.")
    return Person(gallery=gallery)


def import_details(gallery: Gallery, sheet: Sheet, *, actor: str) -> Report:
    """Add or update a person for each sound row. An empty cell leaves what is there."""
    report = Report(Counter(), list(sheet.problems), sheet.ignored_columns)
    lines: dict[int, int] = {}
    for start in range(0, len(sheet.rows), 200):
        with transaction.atomic():
            for line, details in sheet.rows[start : start + 200]:
                try:
                    person = _person_for(gallery, details.get("name", ""), clean_line(details.get("external_id", "")))
                    if all(getattr(person, name) == value for name, value in details.items()):
                        outcome = "unchanged"
                    elif person.pk in lines:
                        raise Refusal(f"Line {lines[person.pk]} is about {person.name} too.")
                    else:
                        outcome = "updated" if person.pk else "added"
                        save_person(person, **details)
                except Refusal as refusal:
                    report.problems.append((line, str(refusal)))
                else:
                    lines.setdefault(person.pk, line)
                    report.counts[outcome] += 1
    report.problems.sort()
    changed = counted(report.counts["added"] + report.counts["updated"], "person", "people")
    record(actor, Action.CHANGED, f"imported the details of {changed}", gallery)
    return report
