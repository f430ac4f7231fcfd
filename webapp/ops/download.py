"""Fetch the default descriptor beside a running worker, which never waits for it."""

import logging
import subprocess
import sys
import threading
import time

RETRY_SECONDS = 3600

log = logging.getLogger(__name__)


def fetch_in_background() -> None:
    threading.Thread(target=_fetch, daemon=True).start()


def _fetch() -> None:
    """In a process of its own, at a low priority, since the self-test and the cohort take seconds."""
    script = (
        "import os, sys; os.nice(10); from recovery.identify import catalogue; from recovery.commands import models; "
        "sys.exit(catalogue.awaiting_download() and models.main(['fetch']))"
    )
    while (fetch := subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True)).returncode:
        reason = fetch.stderr.strip().rpartition("\n")[2]
        log.warning("The built-in features serve until sface can be fetched. %s", reason)
        time.sleep(RETRY_SECONDS)
