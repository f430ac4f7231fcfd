"""A gallery of the synthetic people that ship with the engine, sent through the same intake as any upload."""

import itertools

from django.contrib.auth.models import User

from recovery.images import find_photos
from recovery.paths import DEMO
from webapp.galleries import services
from webapp.photos import intake
from webapp.photos.models import Batch

NOTE = "A synthetic person, blended from several faces for the demo."


def load_demo(user: User) -> Batch:
    """Create the gallery and queue its photos. Returns the batch of photos to identify."""
    actor = user.username
    names = itertools.chain(["Demo"], (f"Demo {number}" for number in itertools.count(2)))
    name = next(name for name in names if not services.find_gallery(name))
    gallery = services.create_gallery(name, owner=user, actor=actor)
    enrolments = intake.start_batch(Batch.Kind.ENROL, gallery, owner=user, actor=actor)
    for path in sorted(DEMO.glob("gallery/*/front.jpg")):
        with path.open("rb") as file:
            intake.add_file(enrolments, file, f"{path.parent.name}/{path.name}", person=path.parent.name)
    gallery.people.update(notes=NOTE)
    probes = intake.start_batch(Batch.Kind.ANALYSE, gallery, owner=user, actor=actor, name="Demo photos")
    for path in find_photos([DEMO / "probes", DEMO / "strangers", DEMO / "group.jpg"]):
        with path.open("rb") as file:
            intake.add_file(probes, file, path.relative_to(DEMO).as_posix(), bulk=True)
    return probes
