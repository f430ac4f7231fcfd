from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from webapp.accounts import services
from webapp.accounts.models import Invitation, SignInAttempt
from webapp.galleries.models import Role
from webapp.photos.models import Batch, Photo

pytestmark = pytest.mark.django_db
PASSWORD = "correct horse 9"


def sign_in(name, password, **more):
    return Client().post("/sign-in/", {"username": name, "password": password, **more})


def test_the_setup_link_makes_one_admin_and_every_such_link_is_then_spent(client):
    link, other = services.setup_link(), services.setup_link()
    assert "no account yet" in client.get("/", follow=True).text
    client.post(link, {"username": "ada", "password1": PASSWORD, "password2": PASSWORD})
    assert User.objects.get().is_superuser
    assert "Load the demo" in client.get("/").text
    assert [Client().get(path).status_code for path in (link, other)] == [404, 404]
    assert services.setup_link() is None


def test_a_weak_password_does_not_spend_the_link(client):
    link = services.setup_link()
    assert "too common" in client.post(link, {"username": "ada", "password1": "password", "password2": "password"}).text
    assert not User.objects.exists()
    assert client.get(link).status_code == 200


def test_an_admin_invites_someone_who_sets_their_own_password(visitor, client):
    link = visitor("admin", is_superuser=True).send("accounts", username="bo").context["link"]
    assert not User.objects.get(username="bo").has_usable_password()
    client.post(link, {"new_password1": PASSWORD, "new_password2": PASSWORD})
    assert sign_in("Bo", PASSWORD).status_code == 302
    assert Client().get(link).status_code == 404


def test_a_link_expires_and_a_new_one_replaces_it(client):
    user = User.objects.create_user("bo")
    old, new = (services.password_link(user, actor="admin") for _ in range(2))
    assert [client.get(link).status_code for link in (old, new)] == [404, 200]
    Invitation.objects.update(created=timezone.now() - services.LINK_LIFE)
    assert client.get(new).status_code == 404


def test_guessing_is_throttled_for_a_while():
    User.objects.create_user("ada", password=PASSWORD)
    for _ in range(services.TRIES_PER_NAME_AND_ADDRESS):
        assert "is wrong" in sign_in("ada", "guess").text
    assert "Too many attempts" in sign_in("ADA", PASSWORD).text
    SignInAttempt.objects.update(created=timezone.now() - timedelta(minutes=16))
    assert sign_in("ada", PASSWORD).status_code == 302


def test_signing_in_leads_only_to_our_own_pages():
    User.objects.create_user("ada", password=PASSWORD)
    assert sign_in("ada", PASSWORD, next="/restore/").url == "/restore/"
    assert sign_in("ada", PASSWORD, next="https://elsewhere.invalid/").url == "/"


def test_suspending_an_account_ends_its_session(visitor):
    admin, member = visitor("admin", is_superuser=True), visitor("bo")
    admin.send("account-change", member.user, standing="suspended")
    assert member.get("/").url.startswith("/sign-in/")


def test_admins_cannot_lock_themselves_out(visitor):
    admin = visitor("admin", is_superuser=True)
    assert "your own access" in admin.send("account-change", admin.user, standing="member").text
    assert "your own account" in admin.send("account-delete", admin.user).text
    assert User.objects.get().is_superuser


def test_deleting_an_account_takes_its_private_photos_only(world, visitor):
    shared = world.reviewer.upload(world.gallery, "analyse", {"a.jpg": world.picture()})
    private = world.reviewer.upload(None, "analyse", {"b.jpg": world.picture()})
    admin = visitor("admin", is_superuser=True)
    assert admin.open("batch", private).status_code == 404
    admin.send("account-delete", world.reviewer.user)
    assert Photo.objects.get().batch == shared
    assert not Batch.objects.filter(gallery=None).exists()


def test_an_owner_sets_roles_but_the_last_owner_stays(world, visitor):
    newcomer = visitor("bo")
    assert newcomer.open("people", world.gallery).status_code == 404
    world.owner.send("gallery-members", world.gallery, user=newcomer.user.pk, role=Role.VIEWER)
    assert newcomer.open("people", world.gallery).status_code == 200
    assert newcomer.open("review", world.gallery).status_code == 403
    answer = world.owner.send("gallery-members", world.gallery, user=world.owner.user.pk, remove="")
    assert "needs an owner" in answer.text


def test_the_audit_log_says_who_did_what(world):
    ada = world.person("Ada")
    face = world.face({ada: 3})
    world.reviewer.upload(world.gallery, "enrol", {"Bo/1.jpg": world.picture()})
    world.reviewer.upload(world.gallery, "analyse", {"1.jpg": world.picture()})
    world.reviewer.send("decide", face, person=ada.pk, revision=0)
    world.viewer.open("gallery-results", world.gallery)
    world.owner.send("person-delete", ada)
    events = [(event.actor, event.action) for event in world.owner.open("gallery-audit", world.gallery).context["page"]]
    assert events[4::-1] == [
        ("reviewer", "enrolled"),
        ("reviewer", "searched"),
        ("reviewer", "decided"),
        ("viewer", "exported"),
        ("owner", "deleted"),
    ]
    assert len(world.owner.open("gallery-audit", world.gallery, action="deleted").context["page"]) == 1
