"""Keep child processes running, and take all of them along when this one ends, however it ends."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

STOP_SECONDS = 5
SUPERVISED = "FACEMEND_SUPERVISED"

log = logging.getLogger(__name__)


class Child:
    """A `facemend` command in a process group of its own, out of the reach of the terminal's Ctrl-C."""

    def __init__(self, *arguments: str, descriptors: Sequence[int] = ()) -> None:
        self.arguments, self.descriptors = arguments, descriptors
        self.pause = 0.0
        self.start()

    def start(self) -> None:
        self.started = time.monotonic()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "webapp", *self.arguments],
            stdin=subprocess.PIPE,
            pass_fds=self.descriptors,
            start_new_session=True,
            env=os.environ | {SUPERVISED: "1"},
        )
        self.reaped = False

    def has_ended(self) -> bool:
        return self.process.poll() is not None

    def revive(self) -> None:
        """Start it again if it has ended, after a pause that grows while it keeps ending at once."""
        if not self.has_ended():
            return
        if not self.reaped:
            self.kill()
            log.warning(
                "The %s ended with status %s, and is started again.", self.arguments[0], self.process.returncode
            )
            self.pause = min(2 * self.pause + 0.1, 10) if time.monotonic() - self.started < 5 else 0
            self.started = time.monotonic()
        if time.monotonic() - self.started >= self.pause:
            self.start()

    def kill(self) -> None:
        if not self.reaped:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.communicate()
            self.reaped = True


def stop(children: Sequence[Child], *, settled: Callable[[], bool]) -> None:
    """Ask the children to stop, give them a few seconds until their work has `settled`, and then end them."""
    try:
        for child in children:
            child.process.terminate()
        end = time.monotonic() + STOP_SECONDS
        while not settled() and time.monotonic() < end:
            time.sleep(0.05)
    finally:
        for child in children:
            child.kill()


def follow_supervisor() -> None:
    """In a child: end with the supervisor. Its pipe to us closes even if it is killed outright."""

    def follow() -> None:
        os.read(0, 1)
        os.killpg(0, signal.SIGKILL)

    if os.environ.pop(SUPERVISED, ""):
        threading.Thread(target=follow, daemon=True).start()
