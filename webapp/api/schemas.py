"""What the API takes and gives. Docstrings and descriptions here end up in the OpenAPI document."""

from datetime import datetime
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from webapp.galleries.models import LONGEST_NAME
from webapp.galleries.services import LONGEST_KEEP_DAYS, LONGEST_NOTE
from webapp.photos import models

LONGEST_WAIT = 60

Item = TypeVar("Item")
Id = Annotated[int, Field(ge=1, le=2**53)]
Name = Annotated[str, Field(min_length=1, max_length=LONGEST_NAME)]
Line = Annotated[str, Field(max_length=LONGEST_NAME)]
Note = Annotated[str, Field(max_length=LONGEST_NOTE)]
Box = Annotated[list[float], Field(description="x0, y0, x1, y1 in pixels of the upright photo, turned by `rotation`.")]
Wait = Annotated[float, Field(ge=0, le=LONGEST_WAIT, description="The most seconds to wait for the workers.")]
State = Literal["queued", "running", "done", "failed", "cancelled", "skipped"]
Status = Literal["confirmed", "match", "review", "unknown", "stranger"]
Kind = Literal["analyse", "enroll"]
DecisionKind = Literal["confirm", "reject", "stranger"]


class Input(BaseModel):
    """A misspelt field is an error, not a change that silently fails to happen."""

    model_config = ConfigDict(extra="forbid")


class Changes(Input):
    """Fields that are left out stay as they are, so the schema shows no defaults."""

    @staticmethod
    def _drop_defaults(schema: dict) -> None:
        for field in schema["properties"].values():
            field.pop("default", None)

    model_config = ConfigDict(json_schema_extra=_drop_defaults)


class Paging(BaseModel):
    limit: int = Field(default=100, ge=1, le=500, description="The most items to give.")
    offset: int = Field(default=0, ge=0, le=2**31, description="How many items to pass over.")


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    count: int = Field(description="The items on all pages together.")
    next: str | None = Field(description="The path of the next page.")


class Error(BaseModel):
    code: str = Field(description="The cause, for programs.", examples=["no_face"])
    message: str = Field(description="The cause, for people.")


class GalleryChanges(Changes):
    name: Name = ""
    keep_days: Annotated[int, Field(ge=1, le=LONGEST_KEEP_DAYS)] | None = None
    keep_api_photos: bool = False


class Gallery(BaseModel):
    id: int
    name: str
    cropped: bool = Field(description="Whether every picture is one aligned face.")
    keep_days: int | None = Field(description="How long analysed photos are kept.")
    keep_api_photos: bool = Field(description="Whether photos sent to CompreFace's recognize route are kept.")
    people: int
    enrolled_photos: int
    matching_again: bool = Field(description="Whether earlier photos are being matched again.")
    scopes: list[str] = Field(description="Those of the key that asks.")


class NewPerson(Input):
    name: Name
    external_id: Line = ""
    notes: Note = ""
    consent: Note = ""


class PersonChanges(Changes):
    name: Name = ""
    external_id: Line = ""
    notes: Note = ""
    consent: Note = ""


class PersonChoice(Input):
    person_id: Id


class Mention(BaseModel):
    id: int
    name: str
    external_id: str


class Person(Mention):
    notes: str
    consent: str
    enrolled_photos: int
    created: datetime


class Deleted(BaseModel):
    deleted: int


class Candidate(BaseModel):
    person: Mention
    score: float = Field(description="About one stranger in 10 ** score scores as high against this gallery.")
    similarity: float = Field(description="The score on a scale of 0 to 1.")


class Pictures(BaseModel):
    """Paths of the face's pictures. All three show `frame`."""

    frame: Box
    before: str
    after: str = Field(description="The reconstruction, which is an estimate.")
    mask: str


class Face(BaseModel):
    id: int
    photo_id: int
    status: Status = Field(description="The verdict, with the decisions about this face laid over it.")
    person: Mention | None = Field(description="Who it is. Set only for `match` and `confirmed`.")
    verdict: Literal["match", "review", "unknown"] = Field(description="The engine's own verdict.")
    reason: str
    compared: str = Field(description="The part of the face that was compared, in words.")
    candidates: list[Candidate] = Field(description="Best first, whatever the verdict, without rejected people.")
    box: Box
    landmarks: list[list[float]] = Field(description="68 points (x, y), or none for an aligned crop.")
    rotation: int = Field(description="Degrees clockwise by which a reviewer turned the photo.")
    occluded: float = Field(description="The hidden share of the face, from 0 to 1.")
    hidden_parts: list[str]
    lost_data: bool = Field(description="Whether part of the face is missing from the file.")
    restored: bool
    not_restored: str = Field(description="Why the face was left alone.")
    pictures: Pictures
    revision: int = Field(description="Goes up with each decision.")


class Enrolment(BaseModel):
    box: Box
    warnings: list[str] = Field(description=f"Any of {', '.join(models.Enrolment.Flag.values)}.")


class PhotoSummary(BaseModel):
    id: int
    batch_id: int
    kind: Kind
    name: str
    state: State
    error: Error | None = Field(description="Why it failed or was skipped.")
    person: Mention | None = Field(description="Whom it is enrolled for.")
    enrolment: Enrolment | None
    choices: list[Box] = Field(description="The faces of a group photo, to pick the one to enroll from.")
    created: datetime


class Photo(PhotoSummary):
    width: int | None
    height: int | None
    faces: list[Face]
    restored: str | None = Field(description="The path of the whole photo with its faces restored.")
    mask: str | None = Field(description="The path of a picture that is white where a face is hidden.")


class Pick(Input):
    choice: int = Field(ge=0, le=10_000, description="A position in the photo's `choices`.")


class NewBatch(Input):
    kind: Kind = "analyse"
    name: Line = ""


class BatchSummary(BaseModel):
    id: int
    kind: Kind
    name: str
    created: datetime


class Batch(BatchSummary):
    total: int
    waiting: int = Field(description="Queued or running. The batch is finished when this is 0.")
    done: int
    failed: int
    skipped: int
    cancelled: int
    seconds_left: float | None


class NewDecision(Input):
    kind: DecisionKind
    person_id: Id | None = Field(default=None, description="Who it is, or is not. None for `stranger`.")
    revision: int | None = Field(
        default=None, ge=0, le=2**31 - 1, description="The face's, as last seen. If it has changed, the answer is 409."
    )


class Decision(BaseModel):
    id: int
    face_id: int
    kind: DecisionKind
    person: Mention | None
    actor: str
    created: datetime
