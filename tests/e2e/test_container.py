"""What can be checked of the image and the Compose file with no Docker engine."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from django.core.management import get_commands, load_command_class

from tests.servers import program

DOCKER = Path(__file__).parents[2] / "docker"


@pytest.fixture
def compose(tmp_path):
    """A function that has Compose read our file, with these lines added to a copy of env.example."""
    command = [program("docker-compose"), "config", "--format", "json"]
    folder = shutil.copytree(DOCKER, tmp_path / "docker")

    def read(lines):
        (folder / ".env").write_text((DOCKER / "env.example").read_text() + lines)
        return subprocess.run(command, cwd=folder, env={"HOME": str(tmp_path)}, capture_output=True, text=True)

    return read


def test_compose_has_no_default_secrets(compose):
    done = compose("")
    assert done.returncode and "set it in .env" in done.stderr


def test_every_service_has_a_health_check_and_a_command_that_exists(compose):
    done = compose("POSTGRES_PASSWORD=one\nREDIS_PASSWORD=two\nFACEMEND_URL=https://faces.example.org\n")
    assert done.returncode == 0, done.stderr
    services = json.loads(done.stdout)["services"]
    assert services.keys() == {"web", "worker", "scheduler", "postgres", "redis"}
    assert all(service["healthcheck"]["test"] for service in services.values())
    published = [(name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", ())]
    assert published == [("web", "127.0.0.1")]
    for name in ("web", "worker", "scheduler"):
        command, *arguments = services[name]["command"]
        load_command_class(get_commands()[command], command).create_parser("facemend", command).parse_args(arguments)
        assert services[name]["environment"]["FACEMEND_URL"] == "https://faces.example.org"


def test_the_health_check_of_a_worker_passes_only_while_it_reaches_the_database(tmp_path):
    def probe():
        command = [sys.executable, "-m", "webapp.ops.probe"]
        return subprocess.run(command, env=os.environ | {"TMPDIR": str(tmp_path)}, capture_output=True).returncode

    assert probe() == 1
    (tmp_path / "facemend-alive").touch()
    assert probe() == 0
    os.utime(tmp_path / "facemend-alive", (0, 0))
    assert probe() == 1
