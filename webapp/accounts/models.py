from django.contrib.auth.models import User
from django.db import models


class Invitation(models.Model):
    """A one-time link that sets `user`'s password or, with no user, creates the first account."""

    token_hash = models.CharField(max_length=64, unique=True)
    user = models.OneToOneField(User, models.CASCADE, null=True)
    created = models.DateTimeField(auto_now_add=True)


class SignInAttempt(models.Model):
    """A recent sign-in that has not succeeded. The name is hashed, since people type passwords there."""

    name_hash = models.CharField(max_length=64, db_index=True)
    address = models.CharField(max_length=64, db_index=True)
    created = models.DateTimeField(auto_now_add=True, db_index=True)


class AuditEvent(models.Model):
    """Who did what. People and photos are links, never text, so that deleting one leaves no name behind."""

    class Action(models.TextChoices):
        ENROLLED = "enrolled"
        SEARCHED = "searched"
        DECIDED = "decided"
        EXPORTED = "exported"
        DELETED = "deleted"
        CHANGED = "changed"

    actor = models.CharField(max_length=200)
    action = models.CharField(max_length=10, choices=Action)
    detail = models.CharField(max_length=300)
    gallery = models.ForeignKey("galleries.Gallery", models.SET_NULL, null=True, related_name="events")
    person = models.ForeignKey("galleries.Person", models.SET_NULL, null=True, related_name="+")
    photo = models.ForeignKey("photos.Photo", models.SET_NULL, null=True, related_name="+")
    batch = models.ForeignKey("photos.Batch", models.SET_NULL, null=True, related_name="+")
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]
