import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from recovery.commands import models
from recovery.identify import DescriptorError, catalogue, load_descriptor
from recovery.identify.network import Network

# The stand-in's checksum takes the place of SFace's, and a few strangers do for the cohort.
FETCH = """
import sys
from recovery.commands import models
from recovery.identify import catalogue, cohort
catalogue.SFACE_SHA256, few = sys.argv[1], cohort.strangers()[:3]
cohort.strangers = lambda: few
models.main(["fetch"])
"""


class Hub(BaseHTTPRequestHandler):
    """Serves `server.content` as SFace. It breaks off half way while `server.cut` is set."""

    def do_HEAD(self):
        found = self.path == f"/{catalogue.SFACE_REPOSITORY}/resolve/{catalogue.SFACE_REVISION}/{catalogue.SFACE_FILE}"
        self.send_response(self.server.status if found else 404)
        self.send_header("X-Repo-Commit", catalogue.SFACE_REVISION)
        self.send_header("ETag", hashlib.sha256(self.server.content).hexdigest())
        self.send_header("Content-Length", len(self.server.content))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        if self.server.cut:
            self.wfile.write(self.server.content[: len(self.server.content) // 2])
            self.server.cut.set()
            self.rfile.read(1)  # until the client is gone
        else:
            self.wfile.write(self.server.content)

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def unset(home, monkeypatch):
    monkeypatch.delenv("FACEMEND_DESCRIPTOR")


@pytest.fixture
def model(shared):
    return shared / "models/mobilefacenet.onnx"


@pytest.fixture
def hub(model):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.content, server.status, server.cut = model.read_bytes(), 200, None
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def fetch(hub, model, tmp_path):
    env = os.environ | {
        "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
        "HF_HOME": str(tmp_path / "hub"),
        "HF_HUB_OFFLINE": "0",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }
    command = [sys.executable, "-c", FETCH, hashlib.sha256(model.read_bytes()).hexdigest()]
    return lambda: subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True)


def test_builtin_serves_through_an_interrupted_download_and_sface_after_a_whole_one(hub, fetch):
    hub.cut = threading.Event()
    with fetch() as interrupted:
        assert hub.cut.wait(120)
        interrupted.kill()
    assert (catalogue.awaiting_download(), load_descriptor().name) == (True, "builtin")
    hub.cut = None
    with fetch() as whole:
        assert whole.wait() == 0, whole.stderr.read()
    assert (catalogue.awaiting_download(), load_descriptor().name) == (False, "sface")
    assert [path for path in catalogue.sface_path().parent.iterdir() if path.is_dir()] == []


@pytest.mark.parametrize(("status", "cause"), [(200, "checksum"), (403, "could not be fetched")])
def test_a_wrong_or_refused_download_is_reported_and_not_kept(hub, fetch, status, cause):
    hub.content, hub.status = b"something else", status
    with fetch() as failed:
        assert cause in failed.stderr.read().splitlines()[-1]
    assert failed.returncode == 1
    assert catalogue.awaiting_download()


def test_a_choice_is_kept_and_listed_and_the_environment_goes_first(capsys, monkeypatch):
    models.main([])
    assert "* builtin" in capsys.readouterr().out
    models.main(["use", "builtin"])
    assert (catalogue.chosen(), catalogue.awaiting_download()) == ("builtin", False)
    monkeypatch.setenv("FACEMEND_DESCRIPTOR", "sface")
    assert catalogue.chosen() == "sface"


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "cannot be read"), (b"", "not an ONNX"), (b"text", "not an ONNX")]
)
def test_a_file_that_is_no_model_is_refused_and_not_chosen(tmp_path, capsys, content, cause):
    if content is not None:
        (tmp_path / "model.onnx").write_bytes(content)
    with pytest.raises(SystemExit, match="1"):
        models.main(["use", str(tmp_path / "model.onnx")])
    assert cause in capsys.readouterr().err
    assert catalogue.chosen() == "sface"


def test_the_self_test_finds_a_models_input_range(model, tmp_path, monkeypatch):
    (tmp_path / "signed.onnx").write_bytes(model.read_bytes())
    run, swapped = Network.__call__, {"-1..1": "0..255", "0..255": "-1..1", "0..1": "0..1"}

    def as_if_signed(self, crops):
        return run(Network(self.path, self.digest, swapped[self.scaling]), crops)

    monkeypatch.setattr(Network, "__call__", as_if_signed)
    assert load_descriptor(str(tmp_path / "signed.onnx")).network.scaling == "-1..1"


@pytest.mark.parametrize(("scaling", "cause"), [("0..1", "failed the self-test"), ("large", "must be one of")])
def test_a_wrong_input_range_is_refused(model, monkeypatch, scaling, cause):
    monkeypatch.setenv("FACEMEND_DESCRIPTOR_SCALING", scaling)
    with pytest.raises(DescriptorError, match=cause):
        load_descriptor(str(model))
