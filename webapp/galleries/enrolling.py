"""The steps of an enrolment that are not the engine's: which face, what to warn of, and storing it."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from django.db import transaction

from recovery import images
from recovery.face import Face
from recovery.faces import shape
from webapp.errors import Refusal
from webapp.galleries.models import Person
from webapp.galleries.services import bump_revision
from webapp.photos import boxes, pictures
from webapp.photos.models import Enrolment, Photo

Flag = Enrolment.Flag
SMALLEST_FACE = 50
MOST_COVERED = 0.15
LEAST_DETAIL = 0.045
MOST_TURNED = 0.45
DOMINANCE = 1.3


@dataclass(frozen=True, eq=False)
class EnrolmentDraft:
    photo: Photo
    face: Face | None
    box: list[float]
    rotation: int
    flags: list[str]


def choose_face(
    photo: Photo, picture: images.Photo, faces: Sequence[Face], *, box: Sequence[float] | None = None
) -> Face | None:
    """The face to enrol: the one in `box` (None if none lies there), or else the photo's clear subject.

    A group photo gets what its picker needs, and is refused with the code `several_faces` until someone picks.
    """
    if box:
        overlaps = [boxes.overlap(face.box, box) for face in faces]
        return faces[int(np.argmax(overlaps))] if faces and max(overlaps) > boxes.SAME_FACE else None
    if not faces:
        raise Refusal("No face was found in this photo.", "no_face")
    if len(faces) == 1:
        return faces[0]
    photo.choices = {"size": [picture.width, picture.height], "boxes": sorted(list(face.box) for face in faces)}
    pictures.store_preview(photo.folder, picture)
    Photo.objects.filter(pk=photo.pk).update(choices=photo.choices)
    for face in faces:
        if _dominates(face, faces, picture):
            return face
    raise Refusal(f"This photo shows {len(faces)} faces. Pick the one to enroll.", "several_faces")


def _dominates(face: Face, faces: Sequence[Face], picture: images.Photo) -> bool:
    """A portrait's subject lies over its centre, and the others are much smaller or cut by its edge."""
    x0, y0, x1, y1 = face.box
    if not (x0 < picture.width / 2 < x1 and y0 < picture.height / 2 < y1):
        return False
    whole = (0, 0, picture.width, picture.height)
    rivals = [other for other in faces if other is not face and boxes.share_inside(other.box, whole) > 0.9]
    return all(face.width > DOMINANCE * other.width for other in rivals)


def _detail(picture: images.Photo, face: Face) -> float:
    """The finest detail's share of the contrast, in the middle of the face at 64 pixels across."""
    x0, y0 = face.landmarks[shape.INNER].min(0)
    scale = 64 / max(float(np.ptp(face.landmarks[shape.INNER], axis=0).max()), 1)
    patch = shape.crop(picture.pixels, np.array([[scale, 0, -x0 * scale], [0, scale, -y0 * scale]]), (64, 64))
    grey = cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return float((grey - cv2.GaussianBlur(grey, (0, 0), 0.7)).std() / (grey.std() + 1))


def _turn(face: Face) -> float:
    """How far the tip of the nose lies from the face's middle, in widths of the face."""
    first, last, tip = face.landmarks[[0, 16, 30]]
    return abs(float((tip - (first + last) / 2) @ (last - first))) / max(face.width, 1) ** 2


def draft_enrolment(photo: Photo, picture: images.Photo, face: Face | None, *, rotation: int = 0) -> EnrolmentDraft:
    """Check the face and store its thumbnail. `face` is None for an aligned crop."""
    if picture.reconstruction:
        raise Refusal("This is a reconstruction, and an estimate is never enrolled. Use the original photo.")
    if face and face.too_hidden:
        raise Refusal("Too little of this face shows to enroll it.", "no_face")
    box = list(face.box) if face else [0.0, 0.0, picture.width, picture.height]
    pictures.store_enrolled_face(photo, picture, box)
    checks = {}
    if face:
        checks = {
            Flag.SMALL: face.width < SMALLEST_FACE,
            Flag.BLURRED: face.width >= SMALLEST_FACE and _detail(picture, face) < LEAST_DETAIL,
            Flag.COVERED: face.occluded > MOST_COVERED,
            Flag.TURNED: _turn(face) > MOST_TURNED,
        }
    return EnrolmentDraft(photo, face, box, rotation, [str(flag) for flag, raised in checks.items() if raised])


@transaction.atomic
def save_enrolment(
    draft: EnrolmentDraft, *, template: bytes, descriptor: str, lookalike: int | None = None, unlike: bool = False
) -> Enrolment:
    """Store the face for whoever the photo belongs to by now, in place of any face enrolled from it before."""
    photo = Photo.objects.get(pk=draft.photo.pk)
    assert photo.gallery_id and photo.person_id
    Enrolment.objects.filter(photo=photo).delete()
    others = Person.objects.filter(gallery=photo.gallery_id).exclude(pk=photo.person_id)
    # Faces in profile look more like each other than like their own front.
    comparable = Flag.TURNED not in draft.flags
    other = others.filter(pk=lookalike).first() if lookalike and comparable else None
    same_file = Enrolment.objects.filter(photo__sha256=photo.sha256).select_related("person").defer("template")
    twins = [
        twin.person
        for twin in same_file
        if twin.gallery_id == photo.gallery_id
        and twin.person_id != photo.person_id
        and boxes.overlap(twin.box, draft.box) > boxes.SAME_FACE
    ]
    checks = {Flag.DUPLICATE: twins, Flag.LOOKALIKE: other and not twins, Flag.UNLIKE: unlike and comparable}
    flags = draft.flags + [str(flag) for flag, raised in checks.items() if raised]
    bump_revision(photo.gallery_id)
    return Enrolment.objects.create(
        gallery_id=photo.gallery_id,
        person_id=photo.person_id,
        photo=photo,
        flags=flags,
        flagged=bool(flags),
        lookalike=twins[0] if twins else other,
        rotation=draft.rotation,
        box=draft.box,
        landmarks=draft.face.landmarks.round(2).tolist() if draft.face else None,
        template=template,
        descriptor=descriptor,
    )
