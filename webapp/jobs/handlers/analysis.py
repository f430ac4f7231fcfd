"""Jobs that analyse photos: find the faces, rank the gallery's people for each, and restore what is hidden."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from recovery import identify, images, pipeline
from recovery.face import Face
from recovery.faces.finder import find_faces, subject
from recovery.occlusion.residual import residual_mask
from recovery.occlusion.triangles import triangle_mask
from recovery.restore import restore_photo
from webapp.errors import Refusal
from webapp.jobs import claims
from webapp.jobs.galleries import Held
from webapp.jobs.handlers.stored import decode, enrolled_face, working_on
from webapp.jobs.models import Job
from webapp.jobs.runner import Work
from webapp.jobs.tally import stage
from webapp.photos import reruns, results
from webapp.photos.discarding import discard
from webapp.photos.models import Enrolment, Photo
from webapp.photos.results import Finding, RunDraft

NO_FACE = "No face was found in this photo."
MOST_GUIDES = 6
ENROLMENT_WAIT_SECONDS = 5


def analyse(work: Work, *, id: int, rotation: int = 0, note: str = "", **corrections: Any) -> None:
    """A photo with no face fails, but keeps its empty run, on which a reviewer can draw a box."""
    with working_on(id) as photo:
        if photo.gallery_id:
            _let_enrolments_finish(work.job, photo.gallery_id)
        held = work.galleries.get(photo.gallery_id) if photo.gallery_id else None
        picture = decode(photo, rotation)
        findings = [Finding(None)] if held and held.cropped else _find(picture, corrections)
        if held:
            findings = _identify(held, photo, picture, findings, rotation)
        restored, findings = _restore(photo, picture, findings)
        with stage("pictures"):
            draft = results.draft_run(photo, picture, restored, findings, rotation=rotation, note=note)
        result, error = (None, "") if findings else ({"code": "no_face"}, NO_FACE)
        with stage("store"), _discarding(draft), claims.finishing(work.job, result, error=error):
            results.save_run(draft)


def compare(work: Work, *, id: int) -> None:
    """Whether the subjects of a batch's two photos are one person."""
    with ExitStack() as stack:
        sides, drafts = [], []
        for pk in Photo.objects.filter(batch=id).values_list("pk", flat=True):
            photo = stack.enter_context(working_on(pk))
            picture = decode(photo)
            with stage("find"):
                faces = find_faces(picture)
            if not faces:
                raise Refusal(f"No face was found in {photo.name}.", "no_face")
            sides.append((picture, face := subject(faces, picture)))
            draft = results.draft_run(photo, picture, *_restore(photo, picture, [_with_layers(picture, face)]))
            drafts.append(stack.enter_context(_discarding(draft)))
        if len(sides) != 2:
            raise Refusal("One of the two photos was deleted.")
        with stage("identify"):
            answer = identify.compare(work.galleries.descriptor, *sides)
        result = {
            "verdict": answer.verdict,
            "reason": answer.reason,
            "score": answer.score,
            "similarity": identify.similarity(answer.score),
            "compared": answer.compared,
        }
        with claims.finishing(work.job, result):
            for draft in drafts:
                results.save_run(draft)


def _let_enrolments_finish(job: Job, gallery_id: int) -> None:
    """Whoever enrols and then searches expects the search to see the enrolment, which another worker may be on."""
    running = Job.objects.filter(state=Job.State.RUNNING, kind="enrol", pk__lt=job.pk, priority__lte=job.priority)
    end = time.monotonic() + ENROLMENT_WAIT_SECONDS
    while (ids := list(running.values_list("pk", flat=True))) and Photo.objects.filter(job__in=ids, gallery=gallery_id):
        if time.monotonic() > end:
            raise claims.NotYet
        time.sleep(0.02)


def _find(picture: images.Photo, corrections: dict[str, Any]) -> list[Finding]:
    with stage("find"):
        faces = reruns.carried_faces(corrections)
        if faces is None:
            faces = [(face, None) for face in find_faces(picture)]
        elif boxes := corrections.get("boxes"):
            faces += [(face, None) for face in find_faces(picture, boxes=boxes)]
    return [replace(_with_layers(picture, face), like=like) for face, like in faces]


def _with_layers(picture: images.Photo, face: Face) -> Finding:
    with stage("layers"):
        return Finding(face, layers={"triangles": triangle_mask(face), "residual": residual_mask(picture, face)})


def _identify(
    held: Held, photo: Photo, picture: images.Photo, findings: Sequence[Finding], rotation: int
) -> list[Finding]:
    with stage("identify"):
        analysis = pipeline.analyse(
            picture,
            held.people,
            faces=[finding.face for finding in findings if finding.face],
            exclude=lambda face: set(map(str, results.rejected_people(photo, face, picture, rotation))),
        )
    return [
        replace(finding, probe=one.probe.to_bytes(), descriptor=one.probe.descriptor, ranking=one.identification)
        for finding, one in zip(findings, analysis.faces, strict=True)
        if one.probe
    ]


def _restore(
    photo: Photo, picture: images.Photo, findings: Sequence[Finding]
) -> tuple[np.ndarray | None, list[Finding]]:
    """The restored photo, and the findings with the reason why any face was left alone."""
    findings, restored = list(findings), picture
    for like in dict.fromkeys(finding.like for finding in findings if finding.face):
        faces = {index: found.face for index, found in enumerate(findings) if found.face and found.like == like}
        with stage("restore"):
            outcome = restore_photo(restored, list(faces.values()), like=_guides(photo, like) if like else None)
        restored = replace(restored, pixels=outcome.pixels, lost=outcome.lost)
        for index, reason in zip(faces, outcome.reasons, strict=True):
            findings[index] = replace(findings[index], not_restored=reason)
    return None if restored is picture else restored.pixels, findings


def _guides(photo: Photo, person_id: int) -> list[tuple[images.Photo, Face]]:
    """The person's best enrolled faces, other than this very one."""
    others = Enrolment.objects.filter(person=person_id).exclude(photo__source=photo).select_related("photo")
    pairs = map(enrolled_face, others.defer("template").order_by("flagged", "-id")[:MOST_GUIDES])
    return [(picture, face) for picture, face in pairs if face]


@contextmanager
def _discarding(draft: RunDraft) -> Iterator[RunDraft]:
    """Remove the draft's pictures unless its rows get stored."""
    try:
        yield draft
    except Exception:
        # A commit can succeed and still raise, when the connection breaks before the answer arrives.
        if not draft.run.photo.runs.filter(folder=draft.folder).exists():
            discard(draft.folder)
        raise
