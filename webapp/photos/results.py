"""Store what the engine found. Files are written first, in a draft, so that the transaction holds only rows."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
from django.db import transaction

from recovery import images
from recovery.face import Face, Region
from recovery.identify.records import Identification
from webapp.galleries.models import Person
from webapp.photos import boxes, pictures, regions
from webapp.photos.models import Candidate, Photo, Result, Run, Sighting
from webapp.review.standing import settle, standing


@dataclass(frozen=True, eq=False)
class Finding:
    """One analysed face. `face` is None for an aligned crop, and `ranking` is None with no gallery.

    The ranking's names are people's ids, and its entries are enrolments' ids. `like` is the person whose photos
    guided the restoration.
    """

    face: Face | None
    probe: bytes = b""
    descriptor: str = ""
    ranking: Identification | None = None
    layers: Mapping[str, Region] = field(default_factory=dict)
    not_restored: str = ""
    like: int | None = None


@dataclass(frozen=True, eq=False)
class RunDraft:
    run: Run
    results: list[tuple[Result, Identification | None]]

    @property
    def folder(self) -> str:
        return self.run.folder


def _box(face: Face | None, picture: images.Photo) -> list[float]:
    return [round(value, 2) for value in face.box] if face else [0, 0, picture.width, picture.height]


def rejected_people(photo: Photo, face: Face | None, picture: images.Photo, rotation: int = 0) -> set[int]:
    """Whom reviewers have said that this face is not."""
    place = boxes.place(_box(face, picture), picture.width, picture.height, rotation)
    earlier = photo.sightings.values_list("place", "rejected")
    return {pk for other, rejected in earlier if boxes.overlap(place, other) > boxes.SAME_FACE for pk in rejected}


def draft_run(
    photo: Photo,
    picture: images.Photo,
    restored: np.ndarray | None,
    findings: Sequence[Finding],
    *,
    rotation: int = 0,
    note: str = "",
) -> RunDraft:
    """Write a run's pictures. `restored` is the whole photo with its faces restored."""
    folder = f"{photo.folder}/{uuid.uuid4().hex[:12]}"
    run = Run(photo=photo, folder=folder, rotation=rotation, width=picture.width, height=picture.height, note=note)
    pictures.store_preview(folder, picture)
    results = []
    for number, finding in enumerate(findings, 1):
        face, box = finding.face, _box(finding.face, picture)
        layers = {**finding.layers, "mask": face.mask} if face else finding.layers
        result = Result(
            number=number,
            box=box,
            frame=boxes.frame(box, picture.width, picture.height),
            layers={name: regions.pack(region) for name, region in layers.items()},
            occluded=face.occluded if face else 0,
            probe=finding.probe,
            descriptor=finding.descriptor,
            not_restored=finding.not_restored,
            like_id=finding.like,
        )
        pictures.store_frame(folder, number, picture, result.frame)
        if face:
            result.landmarks, result.hidden_parts = face.landmarks.round(2).tolist(), list(face.hidden_parts)
            result.confidence, result.lost_data = face.confidence, face.lost_data
            if restored is not None:
                result.patch = pictures.store_patch(folder, number, picture, restored, face)
        if finding.ranking:
            _take_ranking(result, finding.ranking)
        results.append((result, finding.ranking))
    return RunDraft(run, results)


def _take_ranking(result: Result, ranking: Identification) -> None:
    result.verdict, result.reason, result.named_twice = ranking.verdict, ranking.reason, ranking.repeated
    result.compared = ranking.compared
    compared = ranking.region
    result.layers["compared"] = regions.pack(compared)
    if result.landmarks is None:
        result.occluded = ranking.occluded
        result.layers["mask"] = regions.pack(Region(~compared.pixels, compared.origin))


@transaction.atomic(savepoint=False)
def save_run(draft: RunDraft) -> Run:
    """Store a draft's rows. A face that lies where an earlier run found one keeps that one's decisions."""
    run, photo = draft.run, draft.run.photo
    run.save()
    earlier = list(photo.sightings.select_for_update())
    places = [boxes.place(result.box, run.width, run.height, run.rotation) for result, _ in draft.results]
    paired = _pair(places, earlier)
    ranked = _candidates(draft.results)
    for index, (result, _) in enumerate(draft.results):
        sighting = paired.get(index) or Sighting.objects.create(
            photo=photo,
            batch_id=photo.batch_id,
            gallery_id=photo.gallery_id,
            place=places[index],
            occluded=result.occluded,
            **standing(result.verdict, ranked[index], []),
        )
        result.run, result.sighting = run, sighting
        if result.like_id and not Person.objects.filter(pk=result.like_id).exists():
            result.like_id, result.patch = None, None
        result.save()
        Sighting.objects.filter(pk=sighting.pk).update(result=result, place=places[index])
    # A face that somebody has decided about stays on its last result, even if this run missed it.
    missed = [sighting.pk for sighting in earlier if sighting not in paired.values() and not sighting.decided]
    if missed:
        Sighting.objects.filter(pk__in=missed).update(result=None)
    Candidate.objects.bulk_create(chain.from_iterable(ranked))
    settle([sighting.pk for sighting in earlier])
    return run


def _pair(places: Sequence[boxes.Box], sightings: Sequence[Sighting]) -> dict[int, Sighting]:
    """For each new face that has one, the earlier face in its place. The best overlaps are paired first."""
    overlaps = [
        (share, index, sighting)
        for index, place in enumerate(places)
        for sighting in sightings
        if (share := boxes.overlap(place, sighting.place)) > boxes.SAME_FACE
    ]
    paired: dict[int, Sighting] = {}
    for _, index, sighting in sorted(overlaps, key=lambda overlap: -overlap[0]):
        if index not in paired and sighting not in paired.values():
            paired[index] = sighting
    return paired


def _candidates(rankings: Sequence[tuple[Result, Identification | None]]) -> list[list[Candidate]]:
    """Each result's rows, not yet saved, without people who were deleted in the meantime."""
    ranked = [
        [
            Candidate(
                result=result,
                person_id=int(candidate.name),
                rank=rank,
                score=candidate.score,
                support=[int(entry) for entry in candidate.entries[:3]],
            )
            for rank, candidate in enumerate(ranking.candidates if ranking else ())
        ]
        for result, ranking in rankings
    ]
    named = {row.person_id for rows in ranked for row in rows}
    present = set(Person.objects.filter(pk__in=named).order_by().values_list("pk", flat=True))
    return [[row for row in rows if row.person_id in present] for rows in ranked]


def save_rankings(rankings: Mapping[int, Identification]) -> None:
    """Replace the candidates and verdicts of some results, given by id. Pass a few hundred at a time."""
    results = list(Result.objects.filter(pk__in=rankings).defer("probe"))
    for result in results:
        _take_ranking(result, rankings[result.pk])
    with transaction.atomic():
        fields = ("verdict", "reason", "named_twice", "compared", "layers", "occluded")
        kept = [
            result
            for result in results
            if Result.objects.filter(pk=result.pk).update(**{name: getattr(result, name) for name in fields})
        ]
        Candidate.objects.filter(result__in=kept).delete()
        Candidate.objects.bulk_create(chain.from_iterable(_candidates([(one, rankings[one.pk]) for one in kept])))
        settle([result.sighting_id for result in kept])
