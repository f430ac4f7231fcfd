"""The file in an exported gallery that holds what folders and photos cannot say. Its format is public and versioned."""

from pathlib import PurePosixPath
from typing import IO, Annotated, Literal

from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from recovery.archives import ArchiveError, read_archive
from recovery.images import MAX_SIDE
from webapp.errors import Refusal
from webapp.galleries.models import LONGEST_NAME
from webapp.galleries.services import LONGEST_KEEP_DAYS

NAME = "facemend.json"
FORMAT = 1

Coordinate = Annotated[FiniteFloat, Field(ge=-MAX_SIDE, le=2 * MAX_SIDE)]


class Versioned(BaseModel):
    format: int


class Photo(BaseModel):
    """`file` is its name in the person's folder. `box` is the enrolled face, once the photo is turned by `rotation`."""

    file: str
    name: str = ""
    box: Annotated[list[Coordinate], Field(min_length=4, max_length=4)] | None = None
    rotation: Literal[0, 90, 180, 270] = 0


class Person(BaseModel):
    name: str = Field(pattern=r"\S", max_length=LONGEST_NAME)
    folder: str
    external_id: str = ""
    notes: str = ""
    consent: str = ""
    photos: list[Photo] = []


class Manifest(Versioned):
    name: str
    cropped: bool = False
    keep_days: Annotated[int, Field(ge=1, le=LONGEST_KEEP_DAYS)] | None = None
    keep_api_photos: bool = False
    people: list[Person]


def read(file: IO[bytes]) -> tuple[Manifest | None, set[PurePosixPath]]:
    """An archive's manifest, if it has one, and the paths of all its files. No photo is unpacked."""
    paths: set[PurePosixPath] = set()

    def wanted(path: PurePosixPath) -> bool:
        paths.add(path)
        return is_manifest(path)

    try:
        found = list(read_archive(file, only=wanted))
    except ArchiveError as error:
        raise Refusal(str(error), "bad_archive") from None
    if not found:
        return None, paths
    if len(found) > 1:
        raise Refusal("This archive holds several exported galleries. Import them one at a time.", "bad_archive")
    if found[0].data is None:
        raise Refusal(f"{NAME}: {found[0].problem}", "bad_archive")
    return _parse(found[0].data), paths


def is_manifest(path: PurePosixPath) -> bool:
    return path.name == NAME


def _parse(data: bytes) -> Manifest:
    try:
        text = data.decode("utf-8-sig")
        if Versioned.model_validate_json(text).format > FORMAT:
            raise Refusal("This gallery was exported by a newer release of Facemend. Update this one.", "bad_archive")
        return Manifest.model_validate_json(text)
    except UnicodeError:
        raise Refusal(f"The archive's {NAME} is not in UTF-8.", "bad_archive") from None
    except ValidationError as error:
        first = error.errors()[0]
        place = f" at {'.'.join(map(str, first['loc']))}" if first["loc"] else ""
        raise Refusal(f"The archive's {NAME} is damaged{place}. {first['msg']}.", "bad_archive") from None
