"""Jobs that bring photos in: enrolling one, and opening an archive of them."""

from collections.abc import Sequence

from recovery.faces.finder import find_faces
from webapp.galleries import enrolling
from webapp.jobs import claims
from webapp.jobs.handlers.stored import decode, working_on
from webapp.jobs.runner import Work
from webapp.jobs.tally import stage
from webapp.photos import intake
from webapp.transfer import importing


def enrol(work: Work, *, id: int, box: Sequence[float] | None = None, rotation: int = 0) -> None:
    with working_on(id) as photo:
        assert photo.gallery_id
        held = work.galleries.get(photo.gallery_id)
        picture, face = decode(photo, rotation), None
        if not held.cropped:
            with stage("find"):
                face = enrolling.choose_face(photo, picture, find_faces(picture), box=box)
                if box and not face:
                    (face,) = find_faces(picture, boxes=[box])
        draft = enrolling.draft_enrolment(photo, picture, face, rotation=rotation)
        with stage("enrol"):
            template = held.descriptor.template(picture, face)
            other, unlike = held.gallery.concerns(str(photo.person_id), template)
        with stage("store"), claims.finishing(work.job):
            enrolling.save_enrolment(
                draft,
                template=template.to_bytes(),
                descriptor=template.descriptor,
                lookalike=int(other.name) if other else None,
                unlike=unlike,
            )


def unpack(work: Work, *, id: int) -> None:
    with working_on(id) as archive:
        intake.unpack_archive(archive, work.breathe, importing.prepare(archive, work.breathe))
