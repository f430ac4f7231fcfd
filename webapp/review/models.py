from django.db import models

from webapp.galleries.models import Person
from webapp.photos.models import Sighting


class Decision(models.Model):
    """One reviewer's word on one face. Undoing it deletes the row.

    `made_person` says that it created `person`.
    """

    class Kind(models.TextChoices):
        CONFIRM = "confirm"
        REJECT = "reject"
        STRANGER = "stranger"

    sighting = models.ForeignKey(Sighting, models.CASCADE, related_name="decisions")
    kind = models.CharField(max_length=10, choices=Kind)
    person = models.ForeignKey(Person, models.CASCADE, null=True, related_name="+")
    actor = models.CharField(max_length=200)
    made_person = models.BooleanField(default=False)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]
