"""A gallery with an owner, a reviewer and a viewer, and ways to fill it without running the engine."""

import io
import itertools
from pathlib import Path

import numpy as np
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse

from recovery import images
from recovery.face import Face, Region
from recovery.identify.records import Candidate, Identification
from recovery.identify.verdicts import judge
from webapp.galleries import enrolling, services
from webapp.galleries.models import Role
from webapp.jobs.models import Job
from webapp.photos import intake, results
from webapp.photos.models import Batch, Sighting

RING = np.c_[np.cos(np.linspace(0, 6, 68)), np.sin(np.linspace(0, 6, 68))]


class Visitor(Client):
    """A signed-in browser. Pages are named as in `reverse`, and forms are sent from the page `back`."""

    def __init__(self, user):
        super().__init__()
        self.user = user
        self.force_login(user)

    def open(self, route, *arguments, **query):
        return self.get(reverse(route, args=[getattr(one, "pk", one) for one in arguments]), query, follow=True)

    def send(self, route, *arguments, back="/", **fields):
        url = reverse(route, args=[getattr(one, "pk", one) for one in arguments])
        return self.post(url, fields, follow=True, headers={"referer": back})

    def upload(self, gallery, kind, files, people=None):
        """Send {path: bytes} as the uploader does, and return the batch."""
        started = self.send("batch-start", gallery=gallery.pk if gallery else "", kind=kind).json()
        fields = {"total": len(files), "count": len(files)}
        for index, (path, content) in enumerate(files.items()):
            fields |= {
                f"file-{index}": SimpleUploadedFile("file", content),
                f"name-{index}": path,
                f"key-{index}": f"file {index}",
                f"person-{index}": people[index] if people else Path(path).parent.name,
            }
        assert self.post(started["upload"], fields).status_code == 200
        return Batch.objects.latest("id")


class World:
    def __init__(self):
        users = {role: User.objects.create_user(role.label.lower()) for role in Role}
        self.gallery = services.create_gallery("Staff", owner=users[Role.OWNER], actor="owner")
        for role, user in users.items():
            services.set_role(self.gallery, user, role, actor="owner")
        self.viewer, self.reviewer, self.owner = map(Visitor, users.values())
        self.batch = intake.start_batch(Batch.Kind.ANALYSE, self.gallery, actor="owner", name="Party")
        self._seeds = itertools.count()

    def picture(self):
        """A small JPEG, different each time."""
        return images.encode_photo(np.random.default_rng(next(self._seeds)).integers(0, 255, (80, 80, 3), np.uint8))

    def _face(self, hidden):
        mask = np.zeros((80, 80), bool)
        mask[40:] = hidden
        return Face(40 + 28 * RING, Region(mask))

    def _taken_in(self, batch, name, **options):
        content = self.picture()
        photo = intake.add_file(batch, io.BytesIO(content), name, **options)
        Job.objects.filter(pk=photo.job_id).update(state=Job.State.DONE)
        return photo, images.load_photo(content)

    def person(self, name, **details):
        """Someone with one enrolled photo."""
        person = services.create_person(self.gallery, name, actor="owner", **details)
        batch = intake.start_batch(Batch.Kind.ENROL, self.gallery, actor="owner")
        photo, picture = self._taken_in(batch, f"{name}/1.jpg", person=person)
        enrolling.save_enrolment(enrolling.draft_enrolment(photo, picture, None), template=b"", descriptor="none")
        return person

    def ranking(self, scores):
        candidates = tuple(Candidate(str(person.pk), score) for person, score in scores.items())
        return Identification(*judge(candidates, 0), candidates, "the eyes", 0, np.ones((8, 8), bool), np.eye(2, 3))

    def face(self, scores=(), *, name="party.jpg", hidden=False, like=None):
        """An analysed photo of one face, with {person: score} as its ranking."""
        photo, picture = self._taken_in(self.batch, name)
        return self.analyse(photo, picture, dict(scores), hidden=hidden, like=like)

    def analyse(self, photo, picture, scores, *, hidden=False, like=None):
        face = self._face(hidden)
        restored = np.where(face.mask.pixels[..., None], np.uint8(128), picture.pixels)
        finding = results.Finding(face, ranking=self.ranking(scores), like=like and like.pk)
        results.save_run(results.draft_run(photo, picture, restored, [finding]))
        return Sighting.objects.get(photo=photo)
