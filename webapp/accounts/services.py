"""Accounts are made by one-time links, so nobody but its owner ever knows a password."""

import hashlib
import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from webapp.accounts.audit import Action, record
from webapp.accounts.models import Invitation, SignInAttempt
from webapp.errors import Conflict, Refusal
from webapp.photos import deletion
from webapp.text import name_key

LINK_LIFE = timedelta(days=7)
THROTTLE_WINDOW = timedelta(minutes=15)
TRIES_PER_NAME_AND_ADDRESS = 5
TRIES_PER_NAME = 30
TRIES_PER_ADDRESS = 100


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _new_link(user: User | None) -> str:
    token = secrets.token_urlsafe(32)
    Invitation.objects.create(token_hash=_hash(token), user=user)
    return reverse("welcome", args=[token])


def setup_link() -> str | None:
    """The path of a one-time link that creates the first admin, or None once there is an account."""
    return None if User.objects.exists() else _new_link(None)


@transaction.atomic
def password_link(user: User, *, actor: str) -> str:
    """The path of a one-time link that sets the user's password. It replaces any earlier one."""
    Invitation.objects.filter(user=user).delete()
    record(actor, Action.CHANGED, f"made a password link for {user.username}")
    return _new_link(user)


def find_invitation(token: str) -> Invitation | None:
    fresh = Invitation.objects.filter(token_hash=_hash(token), created__gt=timezone.now() - LINK_LIFE)
    invitation = fresh.select_related("user").first()
    return None if invitation and not invitation.user and User.objects.exists() else invitation


@transaction.atomic
def accept_invitation(invitation: Invitation, user: User) -> None:
    """Spend the link and save `user`, whose password is set. The first account is an admin."""
    if not Invitation.objects.filter(user=invitation.user).delete()[0]:
        raise Conflict("This link has been used already.")
    if not invitation.user:
        user.is_superuser = True
    user.save()
    SignInAttempt.objects.filter(name_hash=_hash(name_key(user.username))).delete()
    record(user.username, Action.CHANGED, "set their password")


@transaction.atomic
def create_account(username: str, *, admin: bool, actor: str) -> User:
    record(actor, Action.CHANGED, f"created the account {username}")
    return User.objects.create_user(username, is_superuser=admin)


@transaction.atomic
def change_account(user: User, *, admin: bool, active: bool, by: User) -> None:
    if user == by:
        raise Refusal("You cannot change your own access. Ask another admin.")
    user.is_superuser, user.is_active = admin, active
    user.save(update_fields=["is_superuser", "is_active"])
    standing = "suspended" if not active else "an admin" if admin else "a member"
    record(by.username, Action.CHANGED, f"made {user.username} {standing}")


def delete_account(user: User, *, by: User) -> None:
    """Delete an account with its private photos. What it added to galleries stays."""
    if user == by:
        raise Refusal("You cannot delete your own account. Ask another admin.")
    for batch in user.batches.filter(gallery=None):
        deletion.delete_batch(batch, actor=by.username)
    record(by.username, Action.DELETED, f"deleted the account {user.username}")
    user.delete()


@transaction.atomic
def begin_sign_in(username: str, address: str) -> None:
    """Count an attempt before its password is checked, so that parallel guesses count too."""
    SignInAttempt.objects.filter(created__lt=timezone.now() - THROTTLE_WINDOW).delete()
    name_hash = _hash(name_key(username))
    for_name = SignInAttempt.objects.filter(name_hash=name_hash)
    if (
        for_name.filter(address=address).count() >= TRIES_PER_NAME_AND_ADDRESS
        or for_name.count() >= TRIES_PER_NAME
        or SignInAttempt.objects.filter(address=address).count() >= TRIES_PER_ADDRESS
    ):
        raise Refusal("Too many attempts. Wait 15 minutes, then try again.", "throttled")
    SignInAttempt.objects.create(name_hash=name_hash, address=address)


def finish_sign_in(username: str, address: str) -> None:
    SignInAttempt.objects.filter(name_hash=_hash(name_key(username)), address=address).delete()
