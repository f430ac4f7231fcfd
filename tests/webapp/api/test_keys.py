import io
import re
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.test import Client
from django.utils import timezone

from tests.webapp.api.programs import BIRCH, Program
from webapp.api.models import ApiKey


def key_command(*arguments):
    output = io.StringIO()
    call_command("key", *arguments, stdout=output, stderr=io.StringIO())
    return output.getvalue()


def ask(secret):
    return Client().get("/api/gallery", headers={"Authorization": f"Bearer {secret}"})


def test_the_command_makes_the_gallery_and_prints_only_the_key():
    secret = key_command("create", "--gallery", "Front door").strip()
    answer = ask(secret).json()
    assert (answer["name"], answer["scopes"]) == ("Front door", ["recognise", "enroll", "manage"])
    other = key_command("create", "--gallery", "FRONT DOOR", "--scopes", "Recognize,wipe").strip()
    assert ask(other).json() == answer | {"scopes": ["recognise", "wipe"]}
    first, _ = key_command("list", "--gallery", "front door").splitlines()
    key_command("revoke", first.split()[0])
    assert (ask(secret).status_code, ask(other).status_code) == (401, 200)


@pytest.mark.parametrize("option", [("--scopes", "admin"), ("--rate", "0")])
def test_a_refused_key_makes_no_gallery(option):
    with pytest.raises(CommandError, match="A key"):
        key_command("create", "--gallery", "New", *option)
    with pytest.raises(CommandError, match="no gallery named"):
        key_command("list", "--gallery", "New")


def test_the_page_shows_a_key_once_and_revokes_it(admin_client, gallery):
    path = f"/galleries/{gallery.pk}/keys/"
    assert re.findall(r'value="(\w+)"[^>]* checked', admin_client.get(path).text) == ["recognise", "enroll", "manage"]
    page = admin_client.post(path, {"name": "<b>Door</b>", "scopes": ["recognise"], "rate": 10}).text
    secret = re.search(r'id="secret">([^<]+)<', page)[1]
    assert ask(secret).json()["scopes"] == ["recognise"]
    later = admin_client.get(path).text
    assert secret not in later and "&lt;b&gt;Door" in later
    stored = str([*ApiKey.objects.values(), *gallery.events.values(), dict(admin_client.session)])
    assert secret not in stored and secret.replace("-", "") not in stored
    admin_client.post(f"/keys/{ApiKey.objects.get().pk}/revoke/")
    refused = ask(secret)
    assert (refused.status_code, refused["WWW-Authenticate"]) == (401, "Bearer")


def test_a_key_is_limited_to_its_rate_each_minute(gallery, monkeypatch):
    now = timezone.now().replace(second=45)
    monkeypatch.setattr(timezone, "now", lambda: now)
    limited, other = Program(gallery, rate=2), Program(gallery)
    limited("GET /gallery")
    limited("GET /v1/recognition/subjects")
    for path in ("/gallery", "/v1/recognition/subjects"):
        refused = limited.request(f"GET {path}")
        assert (refused.status_code, refused["Retry-After"]) == (429, "15")
    other("GET /gallery")
    now += timedelta(seconds=15)
    limited("GET /gallery")


def test_a_key_reads_only_the_kind_of_photos_that_it_may_send(gallery):
    camera, kiosk = Program(gallery, scopes=["recognise"]), Program(gallery, scopes=["enroll"])
    enrolled, analysed = kiosk("POST /enroll", file=BIRCH, person="Birch"), camera("POST /analyse", file=BIRCH)
    for program, own, other in ((camera, analysed, enrolled), (kiosk, enrolled, analysed)):
        assert [photo["id"] for photo in program("GET /photos")["items"]] == [own["id"]]
        assert [batch["id"] for batch in program("GET /batches")["items"]] == [own["batch_id"]]
        program(f"GET /photos/{other['id']}", status=403)
        program(f"GET /batches/{other['batch_id']}", status=403)
        program("POST /batches", {"kind": other["kind"]}, status=403)
