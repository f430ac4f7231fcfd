"""The `facemend` command. A command's code is imported only when it runs, so help appears at once."""

import os
import sys
import warnings
from collections.abc import Callable
from functools import partial

from recovery.commands import dispatch

ENGINE = {
    "identify": "rank a folder of known people for each face in photos",
    "recover": "restore the hidden parts of the faces in photos",
    "models": "list, fetch or choose the face descriptor",
    "evaluate": "measure identification on your own photos",
    "train": "make the shipped weights",
    "benchmark": "measure accuracy and speed",
}
SERVER = {
    "serve": "run the web server, the workers and the scheduler",
    "add": "queue a folder of photos that is on the server",
    "key": "create, list or revoke API keys",
    "export": "write a gallery to a ZIP",
    "import": "read a gallery from a ZIP",
    "backup": "copy the whole installation to one file",
    "restore": "put a backup in place",
    "doctor": "check the installation and say what to fix",
    "web": "run the web server alone",
    "worker": "run workers alone",
    "scheduler": "run the scheduler alone",
    "migrate": "create or update the database's tables",
    "manage": "run any Django management command",
}


def main() -> int:
    table = {name: (f"webapp.cli:{name}", summary) for name, summary in SERVER.items()}
    table |= {name: (f"recovery.commands.{name}:main", summary) for name, summary in ENGINE.items()}
    try:
        return dispatch("facemend", table, sys.argv[1:])
    except KeyboardInterrupt:
        return 130


def manage(argv: list[str]) -> int:
    """Run a Django management command. Whatever it creates is private to the user."""
    from django.conf import settings
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line

    os.umask(0o077)
    os.environ["DJANGO_SETTINGS_MODULE"] = "webapp.settings"
    # Each worker gets one core, and numerical libraries read these as they load.
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ.setdefault(name, "1")
    warnings.filterwarnings("ignore", module="PIL")
    try:
        settings.HOME  # noqa: B018
    except (ImproperlyConfigured, OSError) as error:
        sys.exit(f"facemend: {error}")
    execute_from_command_line(["facemend", *argv])
    return 0


def __getattr__(name: str) -> Callable[[list[str]], int]:
    """Each server command is the management command of its name."""
    if name not in SERVER:
        raise AttributeError(name)
    return partial(_run, name)


def _run(name: str, argv: list[str]) -> int:
    return manage([name, *argv])
