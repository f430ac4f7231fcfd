"""Who may use each URL. The walks take their URLs from Django, so a route that has no rule here fails them."""

import re
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from tests.webapp.api.programs import BIRCH, LOST_DATA, PAIR, Program
from webapp.accounts.models import AuditEvent
from webapp.api import keys
from webapp.api.models import ApiKey, Scope
from webapp.api.routes import api
from webapp.galleries.models import Gallery, Role
from webapp.galleries.services import create_gallery, set_role
from webapp.photos import intake
from webapp.photos.models import Batch, Enrolment, Photo

# Each of these may do all that those before may. The outsider owns another gallery.
VISITORS = ("stranger", "outsider", "viewer", "reviewer", "owner", "admin")
PAGES = {
    "stranger": "login welcome healthz livez api-home api-docs api:openapi-json api:api-root api-elsewhere",
    "outsider": "home logout password status demo gallery-create gallery-import restore compare",
    "viewer": """people suggest export-details person photos faces gallery-results batch batch-results photo
        photo-report photo-group run-preview run-restored run-mask result-before result-after result-thumbnail
        result-layer enrolment-face""",
    "reviewer": """rematch enrol import-details person-edit photo-move enrolment-dismiss batch-start batch-upload
        batch-cancel batch-retry photo-rerun photo-pick photo-delete review review-by-person person-matches undo unknown
        name-group decide face-enrol face-restore""",
    "owner": """gallery-settings gallery-members gallery-delete gallery-audit gallery-keys key-revoke gallery-transfer
        gallery-export person-merge person-delete batch-delete""",
    "admin": "accounts account-change account-delete audit metrics",
    "its sender alone": "comparison",
}
LEAST = {name: visitor for visitor, names in PAGES.items() for name in names.split()}

# For each operation of the API, the scopes of which any one will do. Its photo and its batch are analysed ones.
ROUTES = {
    "recognise enroll manage wipe": "get_gallery",
    "recognise enroll manage": "list_photos list_batches compreface:list_subjects compreface:list_faces",
    "recognise manage": """get_photo get_batch get_restored_photo get_photo_mask list_faces get_face get_face_before
        get_face_after get_face_mask""",
    "recognise": """analyse_photo create_batch compreface:recognize compreface:verify_face compreface:detect
        compreface:verify""",
    "enroll manage": "list_people create_person get_person compreface:add_subject compreface:download_face",
    "enroll": "enroll_photo pick_face compreface:add_face",
    "manage": """change_gallery match_again export_gallery change_person delete_person merge_person delete_photo
        move_to_person delete_batch cancel_batch retry_batch decide enroll_face list_decisions undo_decision
        compreface:rename_subject compreface:delete_subject compreface:delete_faces_of compreface:delete_faces
        compreface:delete_face""",
    "wipe": "delete_gallery delete_everyone compreface:delete_subjects",
}
SCOPES = {name: scopes.split() for scopes, names in ROUTES.items() for name in names.split()}
SECRETS = re.compile(rb"Alder|Birch|Club|private\.png")


def patterns(resolver=None, prefix=""):
    """Each URL's full name and its pattern."""
    for entry in (resolver or get_resolver()).url_patterns:
        if isinstance(entry, URLResolver):
            yield from patterns(entry, f"{entry.namespace}:" if entry.namespace else prefix)
        else:
            yield f"{prefix}{entry.name}", entry


def operations(world):
    """The name, method and path of each operation of both APIs."""
    for path, methods in api.get_openapi_schema()["paths"].items():
        for method, operation in methods.items():
            name = operation["operationId"]
            ids = world.ids | ({"photo_id": world.group.pk} if name in ("pick_face", "move_to_person") else {})
            yield name, method.upper(), path.format(**ids)
    for name, pattern in patterns():
        for method, operation in getattr(pattern.callback, "operations", {}).items():
            parts = {part: world.ids[part] for part in pattern.pattern.regex.groupindex}
            yield f"compreface:{operation.view.__name__}", method, reverse(name, kwargs=parts)


def pages():
    """All URLs but those that `operations` covers."""
    documented = {
        f"api:{one['operationId']}" for path in api.get_openapi_schema()["paths"].values() for one in path.values()
    }
    found = [(name, pattern) for name, pattern in patterns() if not hasattr(pattern.callback, "operations")]
    return {name: pattern for name, pattern in found if name not in documented}


@pytest.fixture
def world(program):
    program.enroll_people("Alder", "Birch")
    group = program("POST /enroll", file=PAIR, person="Alder")
    photo = program("POST /analyse", file=LOST_DATA, name="private.png")
    alder, birch, face = program.person("Alder")["id"], program.person("Birch")["id"], photo["faces"][0]["id"]
    decision = program(f"POST /faces/{face}/decisions", {"kind": "confirm", "person_id": alder}, status=201)
    users = {name: User.objects.create(username=name, is_superuser=name == "admin") for name in VISITORS[1:]}
    for role in Role:
        set_role(program.gallery, users[role.label.lower()], role, actor="test")
    enrolment = Enrolment.objects.first()
    ids = {"photo_id": photo["id"], "batch_id": photo["batch_id"], "face_id": face, "decision_id": decision["id"]}
    return SimpleNamespace(
        program=program,
        users=users,
        other=create_gallery("Other", owner=users["outsider"], actor="test"),
        photo=Photo.objects.get(pk=photo["id"]),
        group=Photo.objects.get(pk=group["id"]),
        enrolment=enrolment,
        birch=birch,
        ids=ids | {"person_id": alder, "image_id": enrolment.uuid, "name": "Alder"},
    )


@contextmanager
def undone():
    """Every request meets the same rows. Files are removed only after a commit, so they stay too."""
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def rows():
    """All that is stored about galleries and accounts. Counters and logs change with any request."""
    models = [model for model in apps.get_models() if model.__module__.startswith("webapp.")]
    found = {model: list(model.objects.order_by("pk").values()) for model in {*models, User} - {AuditEvent, ApiKey}}
    return found | {ApiKey: list(ApiKey.objects.values("pk", "gallery_id", "revoked"))}


def signed_in(user):
    """A function that makes a request in the user's session, whatever earlier ones did to the cookie."""
    client = Client()
    client.force_login(user)
    cookie = {"Cookie": f"sessionid={client.session.session_key}"}
    return lambda method, path, data=None: getattr(Client(headers=cookie), method)(path, data)


def page_path(name, pattern, world, photo):
    """The page for the world's gallery, or for `photo` and what belongs to it."""
    if name == "api-elsewhere":
        return "/api/nowhere"
    face, photo = photo.sightings.get(), world.group if name in ("photo-group", "photo-pick", "photo-move") else photo
    ids = {
        "galleries": world.program.gallery.pk,
        "people": world.ids["person_id"],
        "enrolments": world.enrolment.pk,
        "keys": world.program.key.pk,
        "accounts": world.users["outsider"].pk,
        "batches": photo.batch_id,
        "compare": photo.batch_id,
        "photos": photo.pk,
        "faces": face.pk,
        "runs": face.result.run_id,
        "results": face.result_id,
    }
    parts = {"pk": ids.get(str(pattern.pattern).partition("/")[0]), "name": "mask", "token": "wrong"}
    return reverse(name, kwargs={part: parts[part] for part in pattern.pattern.converters})


def test_every_route_has_a_rule_and_every_rule_a_route(world):
    assert pages().keys() == LEAST.keys()
    assert sorted(name for name, _, _ in operations(world)) == sorted(SCOPES)


def test_each_page_for_each_role(world):
    visitors = {name: signed_in(user) for name, user in world.users.items()}
    # The stranger holds one of the gallery's keys, which opens no page.
    stranger = Client(headers={"X-API-Key": world.program.secret})
    visitors["stranger"] = lambda method, path, data: getattr(stranger, method)(path, data)
    form = {"gallery": world.program.gallery.pk, "user": world.users["viewer"].pk, "role": Role.VIEWER}
    form["turn"] = 90
    for name, pattern in pages().items():
        if (least := LEAST[name]) not in VISITORS:
            continue
        path, rank = page_path(name, pattern, world, world.photo), VISITORS.index(least)
        for visitor in VISITORS[:rank]:
            refusal = {"stranger": 302, "outsider": 403 if least == "admin" else 404}.get(visitor, 403)
            for method in ("get", "post"):
                with undone():
                    response = visitors[visitor](method, path, form)
                expected = (404, 405) if name == "metrics" else (refusal, 405) if method == "get" else (refusal,)
                assert response.status_code in expected, (name, visitor, method)
                assert response.status_code != 302 or response.url.startswith("/sign-in/"), (name, visitor)
                assert visitor not in ("stranger", "outsider") or not SECRETS.search(response.content), (name, visitor)
        for visitor in VISITORS[rank : rank + 1 if name == "demo" else None]:
            with undone():
                response = visitors[visitor]("get", path, None)
                if response.status_code == 405:
                    response = visitors[visitor]("post", path, form)
            refused = 400 <= response.status_code < 503 or response.get("Location", "").startswith("/sign-in/?")
            assert refused == (name in ("welcome", "api-elsewhere")), (name, visitor, response.status_code)
            assert visitor not in ("stranger", "outsider") or not SECRETS.search(response.getvalue()), (name, visitor)


def test_a_photo_in_no_gallery_is_its_senders_alone(world, run_jobs, tmp_path):
    (path := tmp_path / "private.png").write_bytes(LOST_DATA)
    sender = world.users.pop("viewer")
    with path.open("rb") as file:
        restored = intake.add_file(
            intake.start_batch(Batch.Kind.ANALYSE, None, owner=sender, actor=""), file, path.name
        )
        compared = intake.start_comparison([(file, path.name)] * 2, owner=sender).photos.first()
    run_jobs()
    others, own = [signed_in(world.users[name]) for name in ("owner", "admin")], signed_in(sender)
    walked = set()
    for name, pattern in pages().items():
        of_a_photo = re.match("(batches|compare|photos|faces|runs|results)/<", str(pattern.pattern))
        if of_a_photo and name not in ("photo-group", "photo-pick", "photo-move"):
            path = page_path(name, pattern, world, compared if name == "comparison" else restored)
            assert {visit("post", path).status_code for visit in others} == {404}, name
            assert {visit("get", path).status_code for visit in others} <= {404, 405}, name
            assert Client().get(path).url.startswith("/sign-in/"), name
            assert own("get", path).status_code in (200, 405), name
            walked.add(name)
    assert walked > {"comparison", "photo", "run-restored"}
    for name, method, path in operations(SimpleNamespace(group=restored, ids=world.ids | {"photo_id": restored.pk})):
        if "/photos/" in path:
            assert call(world.program, world, name, method, path).status_code == 404, name


def call(program, world, name, method, path):
    """A sound request, so that only the key can be the reason for a refusal."""
    birch = {"person_id": world.birch}
    bodies = {
        "pick_face": {"choice": 0},
        "move_to_person": birch,
        "merge_person": birch,
        "decide": {"kind": "reject", **birch},
        "create_person": {"name": "New"},
        "compreface:add_subject": {"subject": "New"},
        "compreface:rename_subject": {"subject": "New"},
        "compreface:delete_faces": [str(world.enrolment.uuid)],
    }
    query = {"compreface:add_face": "?subject=New", "compreface:delete_faces_of": "?subject=Alder"}.get(name, "")
    if name in ("analyse_photo", "enroll_photo", "compreface:add_face") or re.search("recognize|detect|verify", name):
        files = dict.fromkeys(("source_image", "target_image") if name == "compreface:verify" else ("file",), BIRCH)
        return program.request(f"{method} {path}{query}", files=files, person="New")
    return program.request(f"{method} {path}{query}", bodies.get(name, {} if method in ("POST", "PATCH") else None))


def test_each_operation_for_each_scope(world):
    gallery, program = world.program.gallery, world.program
    nobody, revoked = Program(gallery), Program(gallery, scopes=Scope.values)
    nobody.client = Client()
    nobody.client.force_login(world.users["admin"])  # a session opens no route
    keys.revoke_key(revoked.key, actor="test")
    before = rows()
    for name, method, path in operations(world):
        without, unknown, forbidden = (400, 404, 405) if name.startswith("compreface") else (401, 401, 403)
        assert call(nobody, world, name, method, path).status_code == without, name
        assert call(revoked, world, name, method, path).status_code == unknown, name
        if lacking := [scope for scope in Scope.values if scope not in SCOPES[name]]:
            ApiKey.objects.filter(pk=program.key.pk).update(scopes=lacking)
            assert call(program, world, name, method, path).status_code == forbidden, name
        for scope in SCOPES[name]:
            with undone():
                ApiKey.objects.filter(pk=program.key.pk).update(scopes=[scope])
                assert 200 <= call(program, world, name, method, path).status_code < 300, (name, scope)
    assert rows() == before


def test_another_gallerys_key_neither_sees_nor_changes_anything(world):
    outsider = Program(world.other, scopes=Scope.values)
    before, photo = rows(), world.enrolment.photo
    before[Gallery] = [row for row in before[Gallery] if row["id"] != world.other.pk]
    for name, method, path in operations(world):
        with undone():
            response = call(outsider, world, name, method, path)
            content = response.getvalue()
            assert response.status_code < 500 and not SECRETS.search(content) and len(content) != photo.size, name
            if not name.startswith("compreface") and re.search(r"/\d", path):
                assert response.status_code == 404, name
            if method != "GET":
                for model, now in rows().items():
                    assert all(row in now or row.get("gallery_id") == world.other.pk for row in before[model]), name
    own = outsider("POST /people", {"name": "New"}, status=201)["id"]
    face = outsider("POST /analyse", file=BIRCH)["faces"][0]["id"]
    theirs = {"person_id": world.birch}
    outsider(f"POST /people/{own}/merge", theirs, status=404)
    outsider(f"POST /faces/{face}/decisions", {"kind": "confirm", **theirs}, status=404)
    outsider(f"POST /analyse?batch_id={world.photo.batch_id}", file=BIRCH, status=404)
    assert outsider("POST /analyse", file=LOST_DATA)["id"] != world.photo.pk
    for query in (f"photos?person_id={world.birch}", f"faces?batch_id={world.photo.batch_id}"):
        assert outsider(f"GET /{query}")["count"] == 0
