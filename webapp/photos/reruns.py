"""Run a photo again with a reviewer's corrections. Earlier runs stay, and later ones build on the one corrected."""

import io
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from django.db import transaction
from PIL import Image

from recovery.face import Face, Region
from webapp.accounts.audit import Action, record
from webapp.errors import Conflict, Refusal
from webapp.jobs import queue
from webapp.jobs.models import Job
from webapp.photos import boxes, regions
from webapp.photos.models import Batch, Photo, Result, Run, Sighting

SMALLEST_BOX = 12
LARGEST_STROKES = 2048
CHOOSABLE_MASKS = ("triangles", "residual")


@transaction.atomic
def _requeue(photo: Photo, kind: str, **args: Any) -> Job:
    if photo.skipped or photo.is_archive or photo.batch.kind != kind:
        raise Refusal("This file cannot be run that way.")
    current = Photo.objects.select_for_update().get(pk=photo.pk)
    earlier = Job.objects.filter(pk=current.job_id or 0)
    if earlier.filter(state__in=Job.UNFINISHED).exists():
        raise Conflict("This photo is still being worked on. Try again when it is done.")
    photo.job = queue.enqueue(kind, id=photo.pk, **args)
    photo.save(update_fields=["job"])
    earlier.delete()
    return photo.job


@transaction.atomic
def _rerun(photo: Photo, note: str, actor: str, **args: Any) -> Job:
    record(actor, Action.SEARCHED, f"ran a photo again: {note.lower()}", photo.gallery, photo=photo)
    return _requeue(photo, Batch.Kind.ANALYSE, note=note, **args)


def _amend(run: Run, note: str, actor: str, **args: Any) -> Job:
    if run.photo.gallery and run.photo.gallery.cropped:
        raise Refusal("An aligned crop is compared as it is: it has no face box or mask to correct.")
    return _rerun(run.photo, note, actor, rotation=run.rotation, base=run.pk, **args)


def run_afresh(photo: Photo, rotation: int = 0, *, actor: str) -> Job:
    """Look for faces anew, in the photo turned clockwise by `rotation` degrees."""
    if rotation not in (0, 90, 180, 270):
        raise Refusal("A photo can be turned by 0, 90, 180 or 270 degrees.")
    return _rerun(photo, f"Turned by {rotation}°" if rotation else "Analysed afresh", actor, rotation=rotation)


def run_again(run: Run, *, actor: str) -> Job:
    """Rank and restore a run's faces as they are, against the gallery as it is now."""
    return _rerun(run.photo, "Matched again", actor, rotation=run.rotation, base=run.pk)


def add_face(run: Run, box: Sequence[float], *, actor: str) -> Job:
    """Add a face that the detector missed, by its box in the run's pixels."""
    if len(box) != 4 or not all(map(math.isfinite, box)):
        raise Refusal("A box needs four numbers.")
    box = boxes.intersection(box, (0, 0, run.width, run.height))
    if min(box[2] - box[0], box[3] - box[1]) < SMALLEST_BOX:
        raise Refusal(f"Draw a box of at least {SMALLEST_BOX} pixels a side round the face.")
    return _amend(run, "Face added", actor, boxes=[box])


def paint_mask(result: Result, strokes: bytes, *, actor: str) -> Job:
    """Change a face's mask by a PNG that spans its frame: white hides, black shows, and transparent leaves alone."""
    try:
        image = Image.open(io.BytesIO(strokes), formats=["PNG"])
        if max(image.size) > LARGEST_STROKES:
            raise Refusal(f"The painted mask can be at most {LARGEST_STROKES} pixels a side.")
        painted = image.convert("LA")
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        raise Refusal("The painted mask is not a PNG picture.") from None
    old = result.region() or Region(np.zeros((1, 1), bool), tuple(result.frame[:2]))
    x0, y0, x1, y1 = result.frame
    (left, top), (height, width) = old.origin, old.pixels.shape
    left, top, right, bottom = min(left, x0), min(top, y0), max(left + width, x1), max(top + height, y1)
    mask = old.window((left, top, right, bottom))
    shade, alpha = np.moveaxis(np.asarray(painted.resize((x1 - x0, y1 - y0), Image.Resampling.BILINEAR)), 2, 0)
    np.copyto(mask[y0 - top : y1 - top, x0 - left : x1 - left], shade > 127, where=alpha > 127)
    return _amend(result.run, "Mask painted", actor, masks={str(result.pk): regions.pack(Region(mask, (left, top)))})


def choose_mask(result: Result, layer: str, *, actor: str) -> Job:
    """Use one of the papers' masks for a face."""
    if layer not in CHOOSABLE_MASKS or layer not in result.layers:
        raise Refusal("This face has no such mask.")
    return _amend(result.run, f"{regions.LAYERS[layer]} used", actor, masks={str(result.pk): result.layers[layer]})


def restore_from_person(sighting: Sighting, *, actor: str) -> Job:
    """Restore a confirmed face from its person's enrolled photos."""
    if sighting.status != Sighting.Status.CONFIRMED or not (sighting.person and sighting.result):
        raise Refusal("Confirm who this is first.")
    if not sighting.person.enrolments.exclude(photo__source=sighting.photo).exists():
        raise Refusal("This person has no other enrolled photo to draw on.")
    like = {str(sighting.result_id): sighting.person_id}
    return _amend(sighting.result.run, "Restored from enrolled photos", actor, like=like)


def carried_faces(args: Mapping[str, Any]) -> list[tuple[Face, int | None]] | None:
    """For a worker: the faces that a re-run keeps, corrected, each with the id of the person to restore it from.

    None means that the run starts afresh. A face that a newly drawn box lies on gives way to it.
    """
    if not args.get("base"):
        return None
    carried = []
    for result in Result.objects.filter(run=args["base"]).select_related("sighting").defer("probe"):
        face = result.as_face()
        if not face or any(boxes.overlap(face.box, box) > boxes.SAME_FACE for box in args.get("boxes") or ()):
            continue
        if packed := (args.get("masks") or {}).get(str(result.pk)):
            face = replace(face, mask=regions.unpack(packed))
        like = (args.get("like") or {}).get(str(result.pk), result.like_id)
        confirmed = result.sighting.status == Sighting.Status.CONFIRMED and result.sighting.person_id == like
        carried.append((face, like if confirmed else None))
    return carried


def pick_face(photo: Photo, index: int) -> Job:
    """Enrol the face at this position among a group photo's `choices`."""
    if not photo.choices or not 0 <= index < len(photo.choices["boxes"]):
        raise Refusal("This photo has no such face.")
    return _requeue(photo, Batch.Kind.ENROL, box=photo.choices["boxes"][index])
