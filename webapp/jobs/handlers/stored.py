"""From rows back to the engine's objects."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from recovery import images
from recovery.face import Face
from recovery.faces.finder import find_faces
from webapp.jobs.claims import JobLost
from webapp.jobs.tally import stage
from webapp.photos import pictures
from webapp.photos.discarding import discard
from webapp.photos.models import Enrolment, Photo


@contextmanager
def working_on(photo_id: int) -> Iterator[Photo]:
    """The photo's row. If it is deleted meanwhile, so are the files that were written for it."""
    photo = Photo.objects.filter(pk=photo_id).first()
    if photo is None:
        raise JobLost
    try:
        yield photo
    except Exception:
        if not Photo.objects.filter(pk=photo_id).exists():
            discard(photo.folder)
        raise


def decode(photo: Photo, rotation: int = 0) -> images.Photo:
    with stage("decode"):
        return pictures.open_photo(photo, rotation)


def enrolled_face(enrolment: Enrolment) -> tuple[images.Photo, Face | None]:
    """The enrolled photo and its face, which is None for an aligned crop. The mask is not stored, so is found anew."""
    picture = decode(enrolment.photo, enrolment.rotation)
    if enrolment.landmarks is None:
        return picture, None
    (found,) = find_faces(picture, boxes=[enrolment.box])
    return picture, Face(np.array(enrolment.landmarks), found.mask)
