"""A batch holds photos. Each run over a photo has a result per face, and a sighting follows one face across runs."""

import uuid

import numpy as np
from django.contrib.auth.models import User
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.formats import date_format

from recovery.face import Face, Region
from webapp.galleries.models import Gallery, Person
from webapp.photos import boxes, regions


class Batch(models.Model):
    """Files sent together. One with no gallery is private to its owner."""

    class Kind(models.TextChoices):
        ENROL = "enrol"
        ANALYSE = "analyse"
        COMPARE = "compare"

    gallery = models.ForeignKey(Gallery, models.CASCADE, null=True, related_name="batches")
    owner = models.ForeignKey(User, models.SET_NULL, null=True, related_name="batches")
    kind = models.CharField(max_length=10, choices=Kind)
    name = models.CharField(max_length=200, blank=True)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        noun = {"enrol": "Enrolment", "analyse": "Photos", "compare": "Comparison"}[self.kind]
        return self.name or f"{noun} of {date_format(timezone.localtime(self.created), 'j M Y, H:i')}"

    def get_absolute_url(self) -> str:
        return reverse("comparison" if self.kind == self.Kind.COMPARE else "batch", args=[self.pk])


class Photo(models.Model):
    """One file of a batch, taken in or not. Every file that we hold for it lies under `folder` in storage.

    A file that was turned away has a reason in `skipped`, and no job. `job` is the latest one. `key` is the
    sender's own name for the upload, by which a repeated request is recognised. In an enrolment batch, `person`
    is who the photo is for, `choices` the `size` of a group photo and its face `boxes`, and `source`
    the analysed photo that it was copied from. A file skipped as a repeat has the first as its `source`.
    """

    uuid = models.UUIDField(default=uuid.uuid4, unique=True)
    batch = models.ForeignKey(Batch, models.CASCADE, related_name="photos")
    gallery = models.ForeignKey(Gallery, models.CASCADE, null=True, related_name="photos")
    person = models.ForeignKey(Person, models.CASCADE, null=True, related_name="photos")
    source = models.ForeignKey("self", models.SET_NULL, null=True, related_name="copies")
    job = models.ForeignKey("jobs.Job", models.SET_NULL, null=True, related_name="photos")
    name = models.CharField(max_length=500)
    sha256 = models.CharField(max_length=64, blank=True, db_index=True)
    size = models.PositiveBigIntegerField(default=0)
    key = models.CharField(max_length=200, blank=True)
    is_archive = models.BooleanField(default=False)
    skipped = models.CharField(max_length=500, blank=True)
    choices = models.JSONField(null=True)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["batch", "key"], condition=~models.Q(key=""), name="one_photo_per_key")
        ]
        indexes = [models.Index(fields=["gallery", "key"]), models.Index(fields=["gallery", "created"])]

    def get_absolute_url(self) -> str:
        return reverse("photo", args=[self.pk])

    @property
    def folder(self) -> str:
        return f"photos/{self.uuid.hex[:2]}/{self.uuid.hex}"

    @property
    def original(self) -> str:
        """The storage name of the file as it was sent."""
        return f"{self.folder}/original"

    @property
    def state(self) -> str:
        """`skipped`, or its job's state: `queued`, `running`, `done`, `failed` or `cancelled`."""
        return "skipped" if self.skipped else self.job.state if self.job else "done"

    @property
    def failure(self) -> str:
        """The code of the cause, if its job failed."""
        return (self.job.result or {}).get("code", "") if self.job and self.state == "failed" else ""

    @property
    def needs_pick(self) -> bool:
        """Whether it is a group photo that waits for someone to pick the face to enrol."""
        return self.failure == "several_faces"

    @property
    def message(self) -> str:
        """Why it was skipped or failed."""
        return self.skipped or (self.job.error if self.job and self.job.state == "failed" else "")


class Enrolment(models.Model):
    """One enrolled face: an entry of the engine's gallery.

    `box` and `landmarks` are in the pixels of the photo turned clockwise by `rotation`; an aligned crop has no
    landmarks. `template` was made by the model whose key is `descriptor`. The `next_` pair waits beside them while the
    gallery is being described by another model.
    """

    class Flag(models.TextChoices):
        SMALL = "small", "The face is small"
        BLURRED = "blurred", "The face is blurred"
        COVERED = "covered", "Part of the face is covered"
        TURNED = "turned", "The head is turned far aside"
        DUPLICATE = "duplicate", "The same photo is enrolled for someone else"
        LOOKALIKE = "lookalike", "Looks like someone else who is enrolled"
        UNLIKE = "unlike", "Unlike this person's other photos"

    uuid = models.UUIDField(default=uuid.uuid4, unique=True)
    gallery = models.ForeignKey(Gallery, models.CASCADE, related_name="enrolments")
    person = models.ForeignKey(Person, models.CASCADE, related_name="enrolments")
    photo = models.OneToOneField(Photo, models.CASCADE, related_name="enrolment")
    flagged = models.BooleanField(default=False)
    flags = models.JSONField(default=list)
    lookalike = models.ForeignKey(Person, models.SET_NULL, null=True, related_name="+")
    rotation = models.PositiveSmallIntegerField(default=0)
    box = models.JSONField()
    descriptor = models.CharField(max_length=200)
    created = models.DateTimeField(auto_now_add=True)
    landmarks = models.JSONField(null=True)
    template = models.BinaryField()
    next_descriptor = models.CharField(max_length=200, blank=True)
    next_template = models.BinaryField(default=b"")

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["gallery", "flagged"])]

    @property
    def warnings(self) -> list[str]:
        return [self.Flag(flag).label for flag in self.flags]


class Discarded(models.Model):
    """A storage folder that no row owns. It is noted in the database, so that a crash leaves no file behind."""

    folder = models.CharField(max_length=200)
    due = models.DateTimeField(default=timezone.now)


class Run(models.Model):
    """One analysis of a photo turned clockwise by `rotation` degrees. Its coordinates are the turned photo's."""

    photo = models.ForeignKey(Photo, models.CASCADE, related_name="runs")
    folder = models.CharField(max_length=200)
    rotation = models.PositiveSmallIntegerField(default=0)
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    note = models.CharField(max_length=200, blank=True)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]


class Verdict(models.TextChoices):
    MATCH = "match"
    REVIEW = "review"
    UNKNOWN = "unknown"


class Sighting(models.Model):
    """A face in a photo, whichever run found it, with what reviewers said about it.

    `status`, `person`, `rejected` (people's ids), `decided_by` and `doubt` are derived by `review.standing.settle`,
    and kept for lists. `revision` goes up with each decision. `result` is the latest, and null once a re-run has
    dropped the face. `place` is its box as fractions of the unturned photo. `held_by` has it on screen in the queue.
    """

    class Status(models.TextChoices):
        CONFIRMED = "confirmed", "Confirmed"
        MATCH = "match", "Match"
        REVIEW = "review", "Needs review"
        UNKNOWN = "unknown", "Unknown"
        STRANGER = "stranger", "Stranger"
        FOUND = "found", "Face found"
        DROPPED = "dropped", "No longer found"

    photo = models.ForeignKey(Photo, models.CASCADE, related_name="sightings")
    batch = models.ForeignKey(Batch, models.CASCADE, related_name="sightings")
    gallery = models.ForeignKey(Gallery, models.CASCADE, null=True, related_name="sightings")
    result = models.OneToOneField("Result", models.SET_NULL, null=True, related_name="+")
    status = models.CharField(max_length=10, choices=Status, default=Status.FOUND)
    person = models.ForeignKey(Person, models.SET_NULL, null=True, related_name="sightings")
    occluded = models.FloatField(default=0)
    doubt = models.FloatField(null=True)
    group = models.BigIntegerField(null=True)
    place = models.JSONField()
    rejected = models.JSONField(default=list)
    decided_by = models.CharField(max_length=200, blank=True)
    revision = models.PositiveIntegerField(default=0)
    held_by = models.CharField(max_length=200, blank=True)
    held_until = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]
        indexes = [
            models.Index(fields=["gallery", "status"]),
            models.Index(fields=["batch", "status"]),
            models.Index(fields=["gallery", "-doubt", "id"]),
            models.Index(fields=["gallery", "group"]),
        ]

    def get_absolute_url(self) -> str:
        return f"{reverse('photo', args=[self.photo_id])}?face={self.pk}"

    @property
    def decided(self) -> bool:
        return self.status in (self.Status.CONFIRMED, self.Status.STRANGER)


class Result(models.Model):
    """What one run found for one face.

    `verdict` is the engine's, about the first candidate, and blank with no gallery. `frame` is the part of the photo
    that the face's pictures show, and `patch` the part that restoration changed (null if it left the face alone).
    `like` is the person whose photos guided it. `layers` holds packed regions by name (see `regions.LAYERS`).
    """

    run = models.ForeignKey(Run, models.CASCADE, related_name="results")
    sighting = models.ForeignKey(Sighting, models.CASCADE, related_name="results")
    number = models.PositiveSmallIntegerField()
    verdict = models.CharField(max_length=10, choices=Verdict, blank=True)
    reason = models.CharField(max_length=300, blank=True)
    compared = models.CharField(max_length=200, blank=True)
    named_twice = models.BooleanField(default=False)
    occluded = models.FloatField()
    confidence = models.FloatField(default=1)
    lost_data = models.BooleanField(default=False)
    like = models.ForeignKey(Person, models.SET_NULL, null=True, related_name="+")
    not_restored = models.CharField(max_length=300, blank=True)
    descriptor = models.CharField(max_length=200, blank=True)
    hidden_parts = models.JSONField(default=list)
    box = models.JSONField()
    frame = models.JSONField()
    patch = models.JSONField(null=True)
    landmarks = models.JSONField(null=True)
    layers = models.JSONField(default=dict)
    probe = models.BinaryField()

    class Meta:
        ordering = ["id"]

    @property
    def rectangle(self) -> dict[str, float]:
        return boxes.rectangle(self.box)

    def region(self, layer: str = "mask") -> Region | None:
        return regions.unpack(self.layers[layer]) if layer in self.layers else None

    def as_face(self) -> Face | None:
        """The engine's face again, or None for an aligned crop."""
        if self.landmarks is None:
            return None
        return Face(np.array(self.landmarks), regions.unpack(self.layers["mask"]), self.confidence, self.lost_data)


class Candidate(models.Model):
    """A person ranked for a face. `score` is the engine's, and `support` lists enrolment ids, best first."""

    photos: list[int]  # the enrolments to show, which `viewing.face_views` works out

    result = models.ForeignKey(Result, models.CASCADE, related_name="candidates")
    person = models.ForeignKey(Person, models.CASCADE, related_name="+")
    rank = models.PositiveSmallIntegerField()
    score = models.FloatField()
    support = models.JSONField(default=list)

    class Meta:
        ordering = ["rank"]
