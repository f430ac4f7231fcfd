"""Long jobs over a whole gallery. They give way to waiting people between steps, and can be run again at any time."""

import logging
from collections.abc import Iterable
from itertools import groupby

from django.core.exceptions import ObjectDoesNotExist
from django.db import transaction
from django.db.models import F

from recovery import identify, images
from webapp.galleries.models import Gallery
from webapp.galleries.services import bump_revision
from webapp.jobs.handlers.stored import decode, enrolled_face
from webapp.jobs.outages import outage
from webapp.jobs.runner import Work
from webapp.photos import results
from webapp.photos.models import Enrolment, Result, Sighting
from webapp.review import groups

CHUNK = 20
MOST_GROUPED = 10_000

log = logging.getLogger(__name__)


def reindex(work: Work, *, gallery: int) -> None:
    """Describe every enrolled face with the chosen descriptor, beside the templates in use, then swap all at once."""
    row = Gallery.objects.filter(pk=gallery).first()
    if row is None:
        return
    descriptor = work.galleries.wanted(row.cropped)
    outdated = Enrolment.objects.filter(gallery=gallery).exclude(descriptor=descriptor.key)
    missing = outdated.exclude(next_descriptor=descriptor.key)
    while True:
        for pk in list(missing.values_list("pk", flat=True)):
            work.breathe()
            if enrolment := Enrolment.objects.select_related("photo").filter(pk=pk).first():
                template = _template(descriptor, enrolment)
                Enrolment.objects.filter(pk=pk).update(next_descriptor=descriptor.key, next_template=template)
        with transaction.atomic():
            bump_revision(gallery)  # holds back new enrolments until the swap is done
            if not missing.exists():
                outdated.update(
                    descriptor=descriptor.key, template=F("next_template"), next_descriptor="", next_template=b""
                )
                return


def rematch(work: Work, *, gallery: int) -> None:
    """Rank the gallery's analysed faces again, from their stored probes."""
    sightings = Sighting.objects.filter(gallery=gallery, result__isnull=False)
    photos = sorted(set(sightings.values_list("photo", flat=True)))
    for start in range(0, len(photos), CHUNK):
        work.breathe()
        held = work.galleries.get(gallery)
        rankings: dict[int, identify.Identification] = {}
        chunk = Sighting.objects.filter(photo__in=photos[start : start + CHUNK]).select_related("result")
        for _, of_photo in groupby(chunk.order_by("photo", "id"), lambda sighting: sighting.photo_id):
            rejected = {found.result: set(map(str, found.rejected)) for found in of_photo if found.result}
            probes = _probes(held.descriptor, rejected)
            ranked = [held.gallery.rank(probe, exclude=rejected[result]) for result, probe in probes.items()]
            rankings |= {result.pk: one for result, one in zip(probes, identify.flag_repeats(ranked), strict=True)}
        results.save_rankings(rankings)


def group(work: Work, *, gallery: int) -> None:
    """Group the newest unknown faces by likeness."""
    descriptor, row = work.galleries.get(gallery).descriptor, Gallery.objects.get(pk=gallery)
    ids = list(groups.ungrouped(row).order_by("-id").values_list("result", flat=True)[:MOST_GROUPED])[::-1]
    probes: dict[int, identify.Probe] = {}
    for start in range(0, len(ids), CHUNK):
        work.breathe()
        chunk = _probes(descriptor, Result.objects.filter(pk__in=ids[start : start + CHUNK]))
        probes |= {result.sighting_id: probe for result, probe in chunk.items()}
    sightings = list(probes)
    found = identify.group(descriptor, list(probes.values())) if probes else []
    groups.save_groups(row, [[sightings[position] for position in members] for members in found])


def _template(descriptor: identify.Descriptor, enrolment: Enrolment) -> bytes:
    """Empty for a photo that can no longer be read, which must not hold up the rest of its gallery."""
    try:
        return descriptor.template(*enrolled_face(enrolment)).to_bytes()
    except (images.PhotoError, OSError) as error:
        if outage(error):
            raise
        log.warning("Enrolment %s is left out of searches: its photo cannot be read.", enrolment.pk)
        return b""


def _probes(descriptor: identify.Descriptor, found: Iterable[Result]) -> dict[Result, identify.Probe]:
    """Each result's probe. One that another descriptor made is replaced, from the photo."""
    probes, run_id, picture = {}, None, None
    for result in found:
        if result.descriptor != descriptor.key:
            try:
                if picture is None or result.run_id != run_id:
                    run_id, picture = result.run_id, decode(result.run.photo, result.run.rotation)
            except (images.PhotoError, FileNotFoundError, ObjectDoesNotExist):
                continue
            result.probe = descriptor.probe(picture, result.as_face()).to_bytes()
            Result.objects.filter(pk=result.pk).update(probe=result.probe, descriptor=descriptor.key)
        probes[result] = identify.Probe.from_bytes(result.probe)
    return probes
