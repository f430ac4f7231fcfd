from django.db import models

from webapp.galleries.models import Gallery
from webapp.photos.models import Batch


class Scope(models.TextChoices):
    RECOGNISE = "recognise", "Analyse photos and read their results"
    ENROLL = "enroll", "Add people and their photos"
    MANAGE = "manage", "Read everything, edit, decide, export, and delete one person or photo at a time"
    WIPE = "wipe", "Delete all people at once, or the gallery"


class ApiKey(models.Model):
    """A program's access to one gallery. Only the secret's `digest` is kept, and its `ending` to tell keys apart.

    `calls` counts the requests of one `minute` since 1970, against the `rate`. Photos sent without a batch go into
    the day's `enrol_batch` or `analyse_batch`. `logged` is when a search that keeps no photo was last audited.
    """

    gallery = models.ForeignKey(Gallery, models.CASCADE, related_name="keys")
    name = models.CharField(max_length=100, blank=True)
    digest = models.CharField(max_length=64, unique=True)
    ending = models.CharField(max_length=4)
    scopes = models.JSONField()
    rate = models.PositiveIntegerField()
    minute = models.BigIntegerField(default=0)
    calls = models.PositiveIntegerField(default=0)
    enrol_batch = models.ForeignKey(Batch, models.SET_NULL, null=True, related_name="+")
    analyse_batch = models.ForeignKey(Batch, models.SET_NULL, null=True, related_name="+")
    created = models.DateTimeField(auto_now_add=True)
    used = models.DateTimeField(null=True)
    logged = models.DateTimeField(null=True)
    revoked = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"API key {self.pk}"

    def allows(self, *scopes: Scope) -> bool:
        """Whether the key has any of these scopes."""
        return any(scope in self.scopes for scope in scopes)
