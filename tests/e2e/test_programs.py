"""Other people's programs against a running server."""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import urllib3
from urllib3.util import parse_url

from tests.webapp.api.programs import BIRCH, DEMO, NO_FACE, STRANGER, portrait
from webapp.ops.trial import Client

SDK_PYTHONS = [
    Path(folder, "bin/python") for folder in (f"{sys.prefix}-compreface", DEMO.parents[1] / ".venv-compreface")
]
CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "ignored_auth",
)


@pytest.fixture(scope="module")
def fuzzed(site):
    """The first gallery, so that its rows have the small ids that schemathesis tries."""
    program = Client(site, "Fuzzed")
    for probe in ("Gorse_Demo/gorse-lost.png", "Birch_Demo/birch-bare.jpg"):
        program.send((DEMO / "probes" / probe).read_bytes())
    for name in ("Alder", "Birch", "Cedar"):
        program.send(portrait(name), person=name)
    program.send((DEMO / "group.jpg").read_bytes(), person="Dahlia")
    program.call("POST", "/faces/2/decisions", json={"kind": "confirm", "person_id": 2})
    return site.run("key", "create", "--gallery", "Fuzzed", "--rate", "1000000").strip()


@pytest.fixture(scope="module")
def program(site, fuzzed):
    return Client(site, "Camera")


def test_schemathesis_finds_no_server_error_and_no_mismatch(site, fuzzed, tmp_path):
    options = [
        "--seed=1",
        "--max-examples=5",
        "--phases=coverage,fuzzing",
        f"--checks={','.join(CHECKS)}",
        "--no-shrink",
    ]
    options += ["--generation-database=none", "--suppress-health-check=all", "--report-har-path=calls.har"]
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{site.url}/api/openapi.json", *options]
    run = subprocess.run([*command, f"--header=X-API-Key: {fuzzed}"], cwd=tmp_path, capture_output=True, text=True)
    print(run.stdout)
    assert run.returncode == 0, run.stderr + site.log.read_text()
    calls = json.loads((tmp_path / "calls.har").read_text())["log"]["entries"]
    sound = [call["request"] for call in calls if call["response"]["status"] == 200]
    read = {re.sub(r"/\d+", "/{}", parse_url(one["url"]).path) for one in sound if one["method"] == "GET"}
    paths = site.http.request("GET", f"{site.url}/api/openapi.json").json()["paths"]
    assert read == {re.sub(r"{\w+}", "{}", path) for path in paths if "get" in paths[path]}, "it must reach real rows"
    assert "Traceback" not in site.log.read_text()


def test_the_compreface_sdk(site, fuzzed, tmp_path):
    python = next(filter(Path.exists, SDK_PYTHONS), None) or pytest.skip("needs `make .venv-compreface/.test`")
    key = site.run("key", "create", "--gallery", "SDK").strip()
    script = Path(__file__).with_name("compreface_sdk.py")
    (probe := tmp_path / "birch.jpg").write_bytes(BIRCH)
    run = subprocess.run(
        [python, "-I", script, DEMO, probe, str(site.port), key], capture_output=True, text=True, timeout=120
    )
    assert run.stdout == "finished\n", run.stderr


@pytest.mark.parametrize("streamed", [True, False], ids=["chunked", "with-length"])
def test_double_takes_three_calls(site, program, streamed):
    """It posts a Node stream through axios, which states a length in some versions only."""

    def call(method, path, photo=None):
        headers, body = {"Accept": "application/json, text/plain, */*", "x-api-key": program.key}, None
        if photo:
            part = {"file": ("5f0c3b9e.jpg", photo, "image/jpeg")}
            content, headers["content-type"] = urllib3.encode_multipart_formdata(part, "-" * 26 + "1234567890" * 2)
            body = (content[start : start + 4096] for start in range(0, len(content), 4096)) if streamed else content
        response = site.http.request(method, f"{site.url}/api/v1/recognition/{path}", body=body, headers=headers)
        return response.status, response.json()

    def recognize(photo):
        return call("POST", "recognize?face_plugins=undefined&det_prob_threshold=0.8", photo)

    for view in ("front", "left"):
        status, added = call("POST", "faces?subject=birch+demo", portrait("Birch", view))
        assert (status, added["subject"]) == (201, "birch demo")
    [face] = recognize(BIRCH)[1]["result"]
    box, subject = face["box"], face["subjects"][0]
    assert subject["subject"] == "birch demo" and subject["similarity"] >= 0.6
    assert (box["x_max"] - box["x_min"]) * (box["y_max"] - box["y_min"]) >= 10_000
    [face] = recognize(STRANGER)[1]["result"]
    assert face["subjects"][0]["similarity"] < 0.6
    assert recognize(NO_FACE)[1]["code"] == 28
    assert call("DELETE", "faces?subject=birch+demo") == (200, {"deleted": 2})
    assert program.call("GET", "/photos")["count"] == 0 and not list(site.home.glob("media/calls/*"))


def test_one_photo_sent_many_times_at_once_is_stored_once(program):
    with ThreadPoolExecutor(6) as pool:
        photos = list(pool.map(program.send, [BIRCH] * 6))
    assert {(photo["id"], photo["state"]) for photo in photos} == {(photos[0]["id"], "done")}
    assert program.call("GET", "/photos")["count"] == 1
    program.call("DELETE", f"/photos/{photos[0]['id']}")


def test_the_reference_page_can_try_a_route(site, program, page):
    hosts = set()
    page.on("request", lambda request: hosts.add(parse_url(request.url).host))
    page.goto(f"{site.url}/api/docs")
    page.get_by_role("button", name="Authorize").first.click()
    page.locator(".auth-container input").fill(program.key)
    page.locator(".auth-btn-wrapper .authorize").click()
    page.locator(".auth-btn-wrapper .btn-done").click()
    page.get_by_text("The key's gallery").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    page.locator(".live-responses-table").get_by_text('"Camera"').wait_for()
    assert hosts == {"127.0.0.1"}
