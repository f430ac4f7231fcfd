from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import transaction

from webapp.accounts.audit import operator
from webapp.api import keys
from webapp.api.models import ApiKey, Scope
from webapp.errors import Refusal
from webapp.galleries.services import create_gallery, find_gallery
from webapp.ops import setup


class Command(BaseCommand):
    help = "Create, list or revoke API keys."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        create = actions.add_parser("create", help="make a key, and print it last")
        create.add_argument("--gallery", metavar="NAME", required=True, help="made if it is new")
        create.add_argument("--name", default="", help="what the key is for")
        create.add_argument(
            "--scopes",
            nargs="+",
            metavar="SCOPE",
            default=keys.DEFAULT_SCOPES,
            help=f"any of {', '.join(Scope.values)} (default: all but wipe)",
        )
        create.add_argument(
            "--rate", type=int, default=keys.DEFAULT_RATE, help="most requests a minute (default %(default)s)"
        )
        actions.add_parser("list", help="show the keys in use").add_argument("--gallery", metavar="NAME")
        actions.add_parser("revoke", help="refuse a key from now on").add_argument("id", type=int, help="from the list")

    def handle(self, *, action: str, **options: Any) -> None:
        setup.prepare()
        try:
            getattr(self, f"_{action}")(**options)
        except Refusal as refusal:
            raise CommandError(refusal) from None

    def _create(self, *, gallery: str, name: str, scopes: list[str], rate: int, **_: Any) -> None:
        wanted = " ".join(scopes).lower().replace(",", " ").replace("recognize", "recognise").split()
        with transaction.atomic():
            existing = find_gallery(gallery)
            target = existing or create_gallery(gallery, actor=operator())
            key, secret = keys.create_key(target, actor=operator(), name=name, scopes=wanted, rate=rate)
        about = f"{key} for the {'' if existing else 'new '}gallery “{target}”, with the scopes {', '.join(key.scopes)}"
        self.stderr.write(f"{about}. It is not shown again:", str)
        self.stdout.write(secret)

    def _list(self, *, gallery: str | None, **_: Any) -> None:
        rows = ApiKey.objects.filter(revoked=None).select_related("gallery").order_by("id")
        if gallery is not None:
            if not (target := find_gallery(gallery)):
                raise Refusal(f"There is no gallery named “{gallery}”.")
            rows = rows.filter(gallery=target)
        for key in rows:
            used = f"used {key.used:%Y-%m-%d}" if key.used else "never used"
            cells = (key.pk, f"...{key.ending}", key.gallery, ",".join(key.scopes), f"{key.rate}/min", used, key.name)
            self.stdout.write("\t".join(map(str, cells)))

    def _revoke(self, *, id: int, **_: Any) -> None:
        if not (key := ApiKey.objects.filter(pk=id).first()):
            raise Refusal(f"There is no key {id}. `facemend key list` shows their numbers.")
        keys.revoke_key(key, actor=operator())
        self.stdout.write(f"{key} is revoked.")
