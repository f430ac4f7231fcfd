import errno
import os
import subprocess
import sys
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.core.management import call_command
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from webapp.jobs import queue, tally
from webapp.jobs.models import Worker
from webapp.ops import views

pytestmark = pytest.mark.django_db


def facemend(*arguments, home, **env):
    env = os.environ | {"FACEMEND_HOME": str(home)} | env
    return subprocess.run([sys.executable, "-m", "webapp", *arguments], env=env, capture_output=True, text=True)


def test_ready_means_a_worker_that_is_alive_and_has_loaded_its_models(client):
    assert (client.get("/livez").status_code, client.get("/healthz").status_code) == (200, 503)
    Worker.objects.create(id="starting", pid=1)
    Worker.objects.create(id="quiet", pid=2, ready=True, seen=timezone.now() - timedelta(minutes=1))
    assert client.get("/healthz").status_code == 503
    Worker.objects.create(id="ready", pid=3, ready=True)
    assert client.get("/healthz").status_code == 200


@pytest.mark.parametrize("admin", [False, True])
def test_the_status_page_says_when_no_worker_is_alive_and_shows_hosts_to_admins(admin, client):
    client.force_login(User.objects.create(username="someone", is_superuser=admin))
    assert "No worker is ready" in client.get("/status/").text
    Worker.objects.create(id="w", host="back-room", pid=1, ready=True)
    page = client.get("/status/").text
    assert "No worker is ready" not in page and ("back-room" in page) == admin


def test_metrics_give_queue_depth_stage_times_and_failures_to_the_token_s_holder(client, settings):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404
    settings.METRICS_TOKEN = "token"
    assert client.get("/metrics", headers={"Authorization": "Bearer wrong"}).status_code == 404
    queue.enqueue("analyse", bulk=True)
    for _ in range(2):
        tally.add("stage:example", 0.25)
        tally.add("job:example:failed")
        tally.flush()
    text = client.get("/metrics", headers={"Authorization": "Bearer token"}).text
    families = text_string_to_metric_families(text)
    values = {(one.name, *sorted(one.labels.values())): one.value for family in families for one in family.samples}
    assert values["facemend_queue_depth", "bulk"] == 1
    assert values["facemend_stage_seconds_sum", "example"] == 0.5
    assert values["facemend_jobs_total", "example", "failed"] == 2


def test_responses_are_private_and_allow_only_our_own_scripts(client):
    response = client.get("/", follow=True)
    assert {"private", "no-store"} <= set(response["Cache-Control"].split(", "))
    assert "default-src 'self'" in response["Content-Security-Policy"]
    assert "unsafe" not in response["Content-Security-Policy"]


def test_a_large_body_is_refused_unread_from_a_stranger_and_past_the_limit(client):
    assert client.post("/sign-in/", CONTENT_LENGTH="3000000").status_code == 403
    client.force_login(User.objects.create(username="someone"))
    response = client.post("/batches/", CONTENT_LENGTH=str(21 * 10**9))
    assert response.status_code == 413 and "20 GB" in response.text


@pytest.mark.parametrize(
    ("header", "address"), [(None, "127.0.0.1"), (("HTTP_X_FORWARDED_PROTO", "https"), "192.0.2.2")]
)
def test_only_the_proxy_in_front_of_us_can_say_who_sent_a_request(header, address, client, settings):
    settings.SECURE_PROXY_SSL_HEADER = header
    response = client.get("/livez", headers={"X-Forwarded-For": "192.0.2.1, 192.0.2.2"})
    assert response.wsgi_request.META["REMOTE_ADDR"] == address


def test_a_full_disk_is_a_503_that_says_so(client, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(views, "_text", full)
    response = client.get("/livez", headers={"Accept": "text/html"})
    assert response.status_code == 503 and "disk is full" in response.text


def test_the_deployment_check_is_clean_behind_tls_and_the_secret_is_private(tmp_path):
    home = tmp_path / "home"
    done = facemend("manage", "check", "--deploy", "--fail-level", "WARNING", home=home, FACEMEND_URL="https://a.test")
    assert done.returncode == 0, done.stderr
    assert not [path for path in [home, *home.rglob("*")] if path.stat().st_mode & 0o077]
    assert len((home / "secret_key").read_text()) > 50


@pytest.mark.parametrize(("name", "value"), [("FACEMEND_WORKERS", "many"), ("DATABASE_URL", "mysql://u:secret@db/x")])
def test_a_bad_setting_is_named_in_one_line(name, value, tmp_path):
    done = facemend("serve", home=tmp_path, **{name: value})
    assert done.returncode == 1 and done.stderr.startswith(f"facemend: {name}")
    assert done.stderr.count("\n") == 1 and "secret" not in done.stderr


def test_doctor_names_what_is_broken(capsys, settings, monkeypatch, tmp_path):
    from webapp.ops.trial import free_port

    settings.REDIS_URL = f"redis://127.0.0.1:{free_port()}"
    monkeypatch.setenv("FACEMEND_DICTIONARIES", str(tmp_path / "missing.npz"))
    with pytest.raises(SystemExit):
        call_command("doctor")
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[1] for line in lines if line.startswith("FAIL")] == ["Broker", "Engine"]
    assert any("No worker is running" in line for line in lines)


def test_help_imports_no_library_and_the_web_process_no_model():
    script = """
import sys, webapp.cli
assert not {"django", "numpy"} & set(sys.modules)
import webapp.wsgi, webapp.urls
assert not {"dlib", "recovery.faces.finder", "recovery.restore"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_migrations_match_the_models():
    call_command("makemigrations", "--check", "--dry-run", verbosity=0)
