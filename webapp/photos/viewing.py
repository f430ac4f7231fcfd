"""One face, laid out for the result page, the review queue and the printed report."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import F, Window
from django.db.models.functions import RowNumber

from webapp.photos import boxes, regions
from webapp.photos.models import Candidate, Enrolment, Result, Sighting

SUPPORT_SHOWN = 3
HIDDEN_POINT = 0.5


@dataclass(frozen=True)
class FaceView:
    """`candidates` leaves out whom reviewers rejected, and gives each a list of enrolment ids in `photos`."""

    result: Result
    sighting: Sighting
    candidates: list[Candidate]

    @property
    def is_current(self) -> bool:
        return self.sighting.result_id == self.result.pk

    @property
    def frame(self) -> dict[str, float]:
        return boxes.rectangle(self.result.frame)

    @property
    def box(self) -> dict[str, float]:
        return boxes.rectangle(self.result.box)

    @property
    def layers(self) -> list[tuple[str, str]]:
        return [(name, label) for name, label in regions.LAYERS.items() if name in self.result.layers]

    @property
    def points(self) -> list[tuple[float, float, bool]]:
        """Each landmark's x and y, and whether it is hidden."""
        face = self.result.as_face()
        if not face:
            return []
        hidden = (face.landmark_occlusion > HIDDEN_POINT).tolist()
        return [(x, y, flag) for (x, y), flag in zip(face.landmarks.tolist(), hidden, strict=True)]

    @property
    def point_radius(self) -> float:
        return round(self.frame["width"] / 150, 2)

    @property
    def reason(self) -> str:
        """The engine's reason, unless the person that it speaks of was rejected or deleted."""
        if self.result.verdict != "unknown" and (not self.candidates or self.candidates[0].rank):
            return "The best match was ruled out."
        return self.result.reason


def face_views(results: Iterable[Result]) -> list[FaceView]:
    """Results, fetched with their sightings, with their candidates and supporting photos: three queries in all."""
    results = list(results)
    candidates = list(Candidate.objects.filter(result__in=results).select_related("person"))
    named = {candidate.person_id for candidate in candidates}
    supporting = Enrolment.objects.filter(pk__in={pk for candidate in candidates for pk in candidate.support})
    earliest = Enrolment.objects.filter(person__in=named).annotate(
        place=Window(RowNumber(), partition_by=F("person"), order_by="id")
    )
    owners = dict(supporting.values_list("pk", "person"))
    owners |= dict(earliest.filter(place__lte=SUPPORT_SHOWN).values_list("pk", "person"))
    for candidate in candidates:
        own = (pk for pk in [*candidate.support, *owners] if owners.get(pk) == candidate.person_id)
        candidate.photos = list(dict.fromkeys(own))[:SUPPORT_SHOWN]
    return [
        FaceView(
            result,
            result.sighting,
            [one for one in candidates if one.result_id == result.pk and one.person_id not in result.sighting.rejected],
        )
        for result in results
    ]
