"""Make, check and revoke API keys."""

import hashlib
import uuid
from collections.abc import Collection
from datetime import timedelta

from django.db import transaction
from django.db.models import Case, F, Q, When
from django.utils import timezone

from webapp.accounts.audit import Action, record
from webapp.api.models import ApiKey, Scope
from webapp.errors import Refusal
from webapp.galleries.models import Gallery
from webapp.text import clean_line

DEFAULT_SCOPES = (Scope.RECOGNISE, Scope.ENROLL, Scope.MANAGE)
DEFAULT_RATE = 6000
HIGHEST_RATE = 1_000_000
LONGEST_NAME = 100
SEARCHES_LOGGED_EVERY = timedelta(hours=1)


class RateLimited(Refusal):
    def __init__(self, key: ApiKey, seconds: int) -> None:
        super().__init__(f"This key may make {key.rate:,} requests a minute. Wait {seconds} seconds.", "rate_limited")
        self.seconds = seconds


def _digest(secret: uuid.UUID) -> str:
    """122 random bits cannot be guessed, so a fast hash is enough."""
    return hashlib.sha256(secret.bytes).hexdigest()


@transaction.atomic
def create_key(
    gallery: Gallery, *, actor: str, name: str = "", scopes: Collection[str] = DEFAULT_SCOPES, rate: int = DEFAULT_RATE
) -> tuple[ApiKey, str]:
    """The key's row, and its secret, which cannot be had again. It is a UUID because CompreFace's keys are."""
    if not scopes or not set(scopes) <= set(Scope.values):
        raise Refusal(f"A key needs one or more of the scopes {', '.join(Scope.values)}.")
    if not 1 <= rate <= HIGHEST_RATE:
        raise Refusal(f"A key's rate is from 1 to {HIGHEST_RATE:,} requests a minute.")
    if len(name := clean_line(name)) > LONGEST_NAME:
        raise Refusal(f"A key's name can have at most {LONGEST_NAME} characters.")
    secret, scopes = uuid.uuid4(), [scope for scope in Scope.values if scope in scopes]
    key = gallery.keys.create(name=name, digest=_digest(secret), ending=secret.hex[-4:], scopes=scopes, rate=rate)
    record(actor, Action.CHANGED, f"created {key} ({', '.join(scopes)})", gallery)
    return key, str(secret)


@transaction.atomic
def revoke_key(key: ApiKey, *, actor: str) -> None:
    if ApiKey.objects.filter(pk=key.pk, revoked=None).update(revoked=timezone.now()):
        record(actor, Action.CHANGED, f"revoked {key}", key.gallery)


def authorise(secret: str, *scopes: Scope) -> ApiKey:
    """The key that a request presents, if it has any of `scopes` (or none is named). This counts against its rate."""
    if not secret:
        raise Refusal("Send an API key in the header X-API-Key.", "no_key")
    try:
        digest = _digest(uuid.UUID(secret.strip()))
    except ValueError:
        raise Refusal("An API key is a UUID, and this is not one.", "bad_key") from None
    key = ApiKey.objects.select_related("gallery").filter(digest=digest, revoked=None).first()
    if key is None:
        raise Refusal("This API key does not exist, or was revoked.", "unknown_key")
    _count_call(key)
    require(key, *scopes)
    return key


def require(key: ApiKey, *scopes: Scope) -> None:
    if scopes and not key.allows(*scopes):
        raise Refusal(f"This needs a key with the scope {' or '.join(scopes)}.", "forbidden")


def _count_call(key: ApiKey) -> None:
    """One conditional UPDATE, so the limit holds over any number of web processes."""
    now = timezone.now()
    minute, second = divmod(int(now.timestamp()), 60)
    with_room = ApiKey.objects.filter(~Q(minute=minute) | Q(calls__lt=F("rate")), pk=key.pk)
    calls = Case(When(minute=minute, then=F("calls") + 1), default=1)
    if (key.minute == minute and key.calls >= key.rate) or not with_room.update(calls=calls, minute=minute, used=now):
        raise RateLimited(key, 60 - second)


def log_search(key: ApiKey) -> None:
    """Note a search that keeps no photo. A camera makes thousands a day, so one line stands for an hour of them."""
    now = timezone.now()
    due = not key.logged or key.logged < now - SEARCHES_LOGGED_EVERY
    if due and ApiKey.objects.filter(pk=key.pk, logged=key.logged).update(logged=now):
        record(str(key), Action.SEARCHED, "began an hour's searches through CompreFace's routes", key.gallery)
