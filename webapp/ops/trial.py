"""A throwaway installation, driven from outside as a user would: for the benchmarks and the end-to-end tests."""

import io
import os
import socket
import subprocess
import sys
import time
import uuid
import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import psutil
import urllib3

FACEMEND = (sys.executable, "-P", "-m", "webapp")
QUIET_CHROMIUM = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def until(condition: Callable[[], Any], seconds: float = 60, *, every: float = 0.05, what: str = "") -> Any:
    """The condition's first true value."""
    end = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > end:
            raise TimeoutError(f"Waited {seconds} seconds for {what or condition}")
        time.sleep(every)
    return value


class Installation:
    """`facemend serve` on a free port of this machine, with its data in `home` and its output in `log`.

    Of the caller's own settings it takes only the descriptor, so it never touches a real database or bucket.
    """

    def __init__(
        self, home: Path, *, workers: int = 1, env: Mapping[str, str] | None = None, program: Sequence[str] = FACEMEND
    ) -> None:
        self.home, self.workers, self.program = home, workers, program
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = home.with_name(f"{home.name}.log")
        own = ("FACEMEND_", "DATABASE_URL", "REDIS_URL", "DJANGO_")
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(own) or k.startswith("FACEMEND_DESCRIPTOR")}
        self.env |= {"FACEMEND_HOME": str(home), "HF_HUB_OFFLINE": "1", **(env or {})}
        self.http = urllib3.PoolManager(maxsize=32, retries=False, timeout=120)
        self.processes: list[subprocess.Popen[bytes]] = []

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def spawn(self, *arguments: str, **env: str) -> subprocess.Popen[bytes]:
        """Start a `facemend` command that runs until `stop`."""
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open("ab") as log:
            process = subprocess.Popen(
                [*self.program, *arguments], env=self.env | env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self.processes.append(process)
        return process

    def start(self) -> Self:
        """Returns once a worker is ready."""
        self.spawn("serve", "--port", str(self.port), "--workers", str(self.workers))
        return self.wait_until_ready()

    def wait_until_ready(self) -> Self:
        def settled() -> bool:
            return self.processes[-1].poll() is not None or self.answers("/healthz")

        try:
            until(settled, 180, what="a worker")
            if self.processes[-1].poll() is not None:
                raise RuntimeError("Facemend did not start.")
        except BaseException as error:
            self.stop()
            error.add_note(self.log.read_text())
            raise
        return self

    def answers(self, path: str) -> bool:
        try:
            return self.http.request("GET", self.url + path, timeout=10).status == 200
        except urllib3.exceptions.HTTPError:
            return False

    def running(self, argument: str = "") -> list[psutil.Process]:
        """The processes that we started and their offspring, parents first, or only those with this argument."""
        found = []
        for process in self.processes:
            if process.poll() is None:
                top = psutil.Process(process.pid)
                for one in (top, *top.children(recursive=True)):
                    with suppress(psutil.Error):
                        if not argument or argument in one.cmdline():
                            found.append(one)
        return found

    def worker_processes(self) -> list[psutil.Process]:
        """The processes that hold the models and do the jobs."""
        return self.running("--child")

    def stop(self) -> None:
        self.http.clear()
        for process in self.processes:
            process.terminate()
        while self.processes:
            self.processes.pop().wait(60)

    def run(self, *arguments: str) -> str:
        """Run a `facemend` command on this installation, and return what it printed."""
        done = subprocess.run([*self.program, *arguments], env=self.env, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"facemend {' '.join(arguments)} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    def setup_link(self) -> str:
        """The latest link to create the owner's account."""
        return self.log.read_text().rpartition("one-time link:")[2].split()[0]


class ApiError(Exception):
    def __init__(self, response: urllib3.BaseHTTPResponse) -> None:
        super().__init__(f"{response.status}: {response.data[:500].decode(errors='replace')}")
        self.status = response.status


class Client:
    """A program that uses one gallery of an installation through the API. Threads can share it."""

    def __init__(self, site: Installation, gallery: str) -> None:
        self.site = site
        options = ("--gallery", gallery, "--rate", "1000000", "--scopes", "recognise", "enroll", "manage", "wipe")
        self.key = site.run("key", "create", *options).split()[-1]

    def call(self, method: str, path: str, **options: Any) -> Any:
        """The answer's JSON, or its bytes if it is none. `options` are urllib3's."""
        url = f"{self.site.url}/api{path.removeprefix('/api')}"
        response = self.site.http.request(method, url, headers={"X-API-Key": self.key}, **options)
        if response.status >= 400:
            raise ApiError(response)
        is_json = response.data and "json" in response.headers.get("Content-Type", "")
        return response.json() if is_json else response.data

    def send(self, content: bytes, name: str = "photo", *, person: str = "", batch: dict | None = None) -> Any:
        """Analyse a photo or a ZIP, or enroll it. Without a `batch`, this waits for the result."""
        route = "/enroll" if person or (batch and batch["kind"] == "enroll") else "/analyse"
        query = f"batch_id={batch['id']}" if batch else "wait=60"
        return self.call("POST", f"{route}?{query}", fields={"file": (name, content), "person": person})

    def start_batch(self, kind: str = "analyse") -> dict:
        return self.call("POST", "/batches", json={"kind": kind})

    def finish(self, batch: dict, seconds: float = 3600, *, every: float = 0.25) -> dict:
        """The batch's counts, once none of its photos waits."""

        def finished() -> dict | None:
            now = self.call("GET", f"/batches/{batch['id']}")
            return None if now["waiting"] else now

        return until(finished, seconds, every=every, what="a batch")

    def enroll(self, photos: Iterable[Path]) -> dict:
        """Enroll each photo under its folder's name."""
        batch = self.start_batch("enroll")
        self.send(zipped({f"{path.parent.name}/{path.name}": path.read_bytes() for path in photos}), batch=batch)
        return self.finish(batch)


def zipped(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def unique(photo: bytes) -> bytes:
    """The same picture in a file that no gallery has seen, and so is not skipped as a repeat."""
    return photo + uuid.uuid4().bytes
