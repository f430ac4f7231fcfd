"""A container's health check, light enough to run often: `python -m webapp.ops.probe [URL]`.

With a URL, it passes if that answers 200. Without, it passes if a worker or a scheduler of this container has lately
got through to the database.
"""

import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

FRESH_SECONDS = 30


def _mark() -> Path:
    return Path(tempfile.gettempdir()) / "facemend-alive"


def mark_alive() -> None:
    """Only a container has a temporary folder to itself, so this stays quiet wherever it cannot write."""
    with suppress(OSError):
        _mark().touch()


def main(urls: list[str]) -> None:
    from urllib.request import ProxyHandler, build_opener

    try:
        if urls:
            build_opener(ProxyHandler({})).open(urls[0], timeout=10).close()
        elif time.time() - _mark().stat().st_mtime > FRESH_SECONDS:
            sys.exit("It has not reached the database lately.")
    except OSError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(sys.argv[1:])
