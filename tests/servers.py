"""Real servers on this machine's loopback, each with a folder and a port of its own."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from webapp.ops.trial import Installation, free_port, until

__all__ = ["S3", "Installation", "Postgres", "Redis"]


def program(name):
    """Where a program is. Debian keeps PostgreSQL's off the PATH."""
    path = os.pathsep.join([os.environ["PATH"], *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin")))])
    return shutil.which(name, path=path) or pytest.skip(f"needs {name}")


class Server:
    stop_signal = signal.SIGTERM
    user = None

    def __init__(self, disk=None):
        self.folder = Path(tempfile.mkdtemp(prefix="facemend-server-", dir=disk))
        self.port = free_port()
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.close()

    def start(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(self.command(), cwd=self.folder, user=self.user, **quiet)
        until(self.answers, what=type(self).__name__)
        return self

    def answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self, number=None):
        if self.process:
            self.process.send_signal(number or self.stop_signal)
            self.process.wait()

    def revive(self):
        if self.process.poll() is not None:
            self.start()

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)


class Redis(Server):
    """It keeps nothing over a restart."""

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        return [program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]


class Postgres(Server):
    stop_signal = signal.SIGINT
    user = "nobody" if os.geteuid() == 0 else None

    def __init__(self, disk=None):
        initdb = program("initdb")
        super().__init__(disk)
        if self.user:
            shutil.chown(self.folder, self.user)
        options = ["--username=facemend", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        subprocess.run([initdb, *options, "data"], cwd=self.folder, user=self.user, check=True, capture_output=True)

    @property
    def url(self):
        return f"postgres://facemend@127.0.0.1:{self.port}/postgres"

    def command(self):
        return [program("postgres"), "-D", "data", "-F", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]

    def answers(self):
        return not subprocess.run([program("pg_isready"), "-q", "-d", self.url]).returncode


class S3(Server):
    """rclone's S3 server, with one bucket, whose objects are the files below `bucket`."""

    def __init__(self, disk=None):
        self.rclone = program("rclone")
        super().__init__(disk)
        self.bucket = self.folder / "data" / "faces"
        self.bucket.mkdir(parents=True)
        self.env = {
            "FACEMEND_S3_BUCKET": self.bucket.name,
            "FACEMEND_S3_ENDPOINT": f"http://127.0.0.1:{self.port}",
            "FACEMEND_S3_REGION": "us-east-1",
            "FACEMEND_S3_ACCESS_KEY": secrets.token_hex(8),
            "FACEMEND_S3_SECRET_KEY": secrets.token_hex(16),
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def command(self):
        key = f"{self.env['FACEMEND_S3_ACCESS_KEY']},{self.env['FACEMEND_S3_SECRET_KEY']}"
        options = ["--config", "", "--cache-dir", "cache", "--addr", f"127.0.0.1:{self.port}", "--auth-key", key]
        return [self.rclone, "serve", "s3", *options, "data"]
