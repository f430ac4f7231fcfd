"""A throwaway installation, driven from outside as a user would: for the speed benchmark and the end-to-end tests."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import urllib3

FACEMEND = (sys.executable, "-P", "-m", "webapp")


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
        self.env |= {"FACEMEND_HOME": str(home), **(env or {})}
        self.http = urllib3.PoolManager(maxsize=32, retries=False, timeout=120)
        self.processes: list[subprocess.Popen[bytes]] = []

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def spawn(self, *arguments: str) -> subprocess.Popen[bytes]:
        """Start a `facemend` command that runs until `stop`."""
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open("ab") as log:
            process = subprocess.Popen(
                [*self.program, *arguments], env=self.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self.processes.append(process)
        return process

    def start(self) -> Self:
        """Returns once a worker is ready."""
        self.spawn("serve", "--port", str(self.port), "--workers", str(self.workers))
        return self.wait_until_ready()

    def wait_until_ready(self) -> Self:
        def settled() -> bool:
            return self.processes[-1].poll() is not None or self.is_ready()

        try:
            until(settled, 180, what="a worker")
            if self.processes[-1].poll() is not None:
                raise RuntimeError("Facemend did not start.")
        except BaseException as error:
            self.stop()
            error.add_note(self.log.read_text())
            raise
        return self

    def is_ready(self) -> bool:
        try:
            return self.http.request("GET", f"{self.url}/healthz", timeout=10).status == 200
        except urllib3.exceptions.HTTPError:
            return False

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
