"""The workers' side of CompreFace's routes. People are named by id, so that no job row holds a name."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from recovery import identify, pipeline
from recovery.face import Face
from recovery.faces import shape
from recovery.faces.finder import find_faces, subject
from recovery.images import Photo, load_photo
from webapp.errors import Refusal
from webapp.jobs.runner import Work
from webapp.jobs.tally import stage
from webapp.photos import pictures
from webapp.photos.models import Enrolment

Files = Mapping[str, str]

USUAL_THRESHOLD = 0.85
FOREHEAD = 0.25  # of the distance from the chin to the brows
# Double Take names a face from 0.6 and calls it unknown below 0.4. Viseron and CompreFace's docs decide at 0.5.
BANDS = {"match": (0.6, 1.0), "review": (0.4, 0.49999), "unknown": (0.0, 0.39999)}


def probability(face: Face | None) -> float:
    """Every face that our detector accepts is past CompreFace's usual threshold, so default settings lose none."""
    return round(USUAL_THRESHOLD + (1 - USUAL_THRESHOLD) * float(face.confidence), 5) if face else 1.0


def similarity(score: float, verdict: str) -> float:
    """Clients read the verdict off the similarity, so it lies in the verdict's band whatever the score."""
    value = identify.similarity(score)
    if verdict == "review":
        value = 0.4 + (value - 0.4) / 2
    low, high = BANDS[verdict]
    return round(min(max(value, low), high), 5)


def _similarities(result: identify.Identification) -> list[float]:
    """Only the first candidate can be a match."""
    values = []
    for rank, candidate in enumerate(result.candidates):
        doubtful = result.verdict != "unknown" and identify.similarity(candidate.score) >= BANDS["review"][0]
        values.append(similarity(candidate.score, result.verdict if not rank else "review" if doubtful else "unknown"))
    return values


def _find(files: Files, name: str, *, limit: int, threshold: float, detect: bool) -> tuple[Photo, list[Face]]:
    photo = _decode(files[name])
    with stage("find"):
        faces = find_faces(photo, boxes=None if detect else [(0, 0, photo.width, photo.height)])
    faces = [face for face in faces if probability(face) >= threshold or not detect]
    if not faces:
        raise Refusal(f"No face is found in the {'given' if name == 'file' else name} image.", "no_face")
    return photo, faces[: limit or None]


def _decode(name: str) -> Photo:
    with stage("decode"):
        return load_photo(pictures.read(name))


def _mask(face: Face) -> dict:
    """Anything that covers the mouth and the nose counts as a mask. Lost data does not."""
    mouth, nose = (float(face.landmark_occlusion[part].mean()) for part in (shape.MOUTH, shape.NOSE))
    if "mouth" not in face.hidden_parts or face.lost_data:
        return {"value": "without_mask", "probability": 1.0 if face.lost_data else round(1 - mouth, 5)}
    if "nose" in face.hidden_parts:
        return {"value": "with_mask", "probability": round(mouth, 5)}
    return {"value": "mask_weared_incorrect", "probability": round(1 - nose, 5)}


def _describe(photo: Photo, face: Face | None) -> dict:
    """CompreFace's boxes take in the forehead, and clients filter by their area."""
    size = np.array([photo.width, photo.height])
    points, more = np.array([[0, 0], size]), {}
    if face:
        brows = face.landmarks[shape.BROWS].mean(0)
        points = np.vstack([face.landmarks, brows + FOREHEAD * (brows - face.landmarks[8])])
        more = {
            "landmarks": np.rint(shape.five_points(face.landmarks)).astype(int).tolist(),
            "mask": _mask(face),
            "occluded": round(face.occluded, 3),
            "hidden_parts": list(face.hidden_parts),
        }
    corners = np.rint(np.clip([points.min(0), points.max(0)], 0, size)).astype(int).ravel().tolist()
    box = dict(zip(("x_min", "y_min", "x_max", "y_max"), corners, strict=True))
    return {"box": {"probability": probability(face), **box}, **more}


class _Clock:
    """The milliseconds spent on finding faces, and then on comparing them."""

    def __init__(self) -> None:
        self._start = self._found = time.perf_counter()

    def found(self) -> None:
        self._found = time.perf_counter()

    def answer(self, faces: Sequence[dict], descriptor: identify.Descriptor) -> dict:
        spent = {"detector": self._found - self._start, "calculator": time.perf_counter() - self._found}
        times = {name: round(1000 * seconds, 1) for name, seconds in spent.items()}
        return {"faces": [face | {"execution_time": times} for face in faces], "descriptor": descriptor.name}


def _rank(
    people: pipeline.People, files: Files, finding: dict[str, Any], count: int, clock: _Clock
) -> list[tuple[dict, identify.Identification]]:
    photo, faces = (_decode(files["file"]), []) if people.cropped else _find(files, "file", **finding)
    clock.found()
    with stage("identify"):
        analysis = pipeline.analyse(photo, people, faces=faces, limit=count)
    return [
        (_describe(photo, one.face) | {"verdict": one.verdict, "reason": one.identification.reason}, one.identification)
        for one in analysis.faces
        if one.identification
    ]


def recognize(work: Work, *, files: Files, finding: dict[str, Any], gallery: int, count: int) -> dict:
    held, clock, faces = work.galleries.get(gallery), _Clock(), []
    # With two candidates or more, the verdict can tell when two people fit equally well.
    for face, result in _rank(held.people, files, finding, max(count, 2), clock):
        pairs = zip(result.candidates, _similarities(result), strict=True)
        subjects = [{"subject": int(candidate.name), "similarity": value} for candidate, value in pairs]
        faces.append(face | {"subjects": subjects[:count]})
    return clock.answer(faces, held.descriptor)


def verify_face(work: Work, *, files: Files, finding: dict[str, Any], gallery: int, enrolment: int | None) -> dict:
    held, clock = work.galleries.get(gallery), _Clock()
    alone = pipeline.People(held.descriptor, held.descriptor.gallery(), held.cropped)
    for template in (
        Enrolment.objects.filter(pk=enrolment or 0).exclude(template=b"").values_list("template", flat=True)
    ):
        alone.gallery.add(str(enrolment), "0", identify.Template.from_bytes(template))
    ranked = _rank(alone, files, finding, 1, clock)
    faces = [face | {"similarity": max(_similarities(result), default=0)} for face, result in ranked]
    return clock.answer(faces, held.descriptor)


def detect(work: Work, *, files: Files, finding: dict[str, Any]) -> dict:
    clock = _Clock()
    photo, faces = _find(files, "file", **finding)
    clock.found()
    return clock.answer([_describe(photo, face) for face in faces], work.galleries.descriptor)


def verify(work: Work, *, files: Files, finding: dict[str, Any]) -> dict:
    descriptor, clock, matches = work.galleries.descriptor, _Clock(), []
    source, found = _find(files, "source", limit=0, threshold=finding["threshold"], detect=finding["detect"])
    chosen = subject(found, source)
    target, faces = _find(files, "target", **finding)
    clock.found()
    for face in faces:
        with stage("identify"):
            answer = identify.compare(descriptor, (source, chosen), (target, face))
        likeness = {"similarity": similarity(answer.score, answer.verdict), "verdict": answer.verdict}
        matches.append(_describe(target, face) | likeness | {"reason": answer.reason})
    return clock.answer(matches, descriptor) | {"source": _describe(source, chosen)}
