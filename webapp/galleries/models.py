from django.contrib.auth.models import User
from django.db import models
from django.urls import reverse

LONGEST_NAME = 200


class Role(models.IntegerChoices):
    """Each role may do all that the lower ones may."""

    VIEWER = 1
    REVIEWER = 2
    OWNER = 3


class Gallery(models.Model):
    """A set of enrolled people, with the photos searched against it.

    `revision` goes up whenever an enrolment is added, removed or moved, which tells workers to catch up.
    `revised` is when that last happened.
    `cropped` galleries hold aligned face crops: the picture is the face, and no detector runs.
    """

    name = models.CharField(max_length=LONGEST_NAME)
    name_key = models.TextField(unique=True)
    cropped = models.BooleanField(default=False)
    keep_days = models.PositiveIntegerField(null=True, blank=True)
    keep_api_photos = models.BooleanField(default=False)
    revision = models.PositiveBigIntegerField(default=0)
    revised = models.DateTimeField(null=True)
    rematch_job = models.ForeignKey("jobs.Job", models.SET_NULL, null=True, related_name="+")
    group_job = models.ForeignKey("jobs.Job", models.SET_NULL, null=True, related_name="+")
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name_key"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("people", args=[self.pk])


class Membership(models.Model):
    gallery = models.ForeignKey(Gallery, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.PositiveSmallIntegerField(choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["gallery", "user"], name="one_role_per_gallery")]


class Person(models.Model):
    """`name_key` is the name without case, unique in the gallery; `search_key` also drops accents."""

    gallery = models.ForeignKey(Gallery, models.CASCADE, related_name="people")
    name = models.CharField(max_length=LONGEST_NAME)
    name_key = models.TextField()
    search_key = models.TextField()
    external_id = models.CharField(max_length=LONGEST_NAME, blank=True)
    notes = models.TextField(blank=True)
    consent = models.TextField(blank=True)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["search_key", "id"]
        constraints = [models.UniqueConstraint(fields=["gallery", "name_key"], name="one_name_per_gallery")]
        indexes = [models.Index(fields=["gallery", "search_key"]), models.Index(fields=["gallery", "external_id"])]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("person", args=[self.pk])
