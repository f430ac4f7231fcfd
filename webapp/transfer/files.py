"""What the commands that read or write one large file share."""

import errno
import os
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from django.core.management import BaseCommand, CommandError

from webapp.errors import Refusal


class FileCommand(BaseCommand):
    """A refusal, or a file that cannot be used, ends the command with one sentence."""

    requires_system_checks = ()

    def run_from_argv(self, argv: list[str]) -> None:
        # Unwind when told to stop, so that no half-written copy of anyone's photos is left.
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        super().run_from_argv(argv)

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            return super().execute(*args, **options)
        except Refusal as refusal:
            raise CommandError(refusal) from None
        except OSError as error:
            raise CommandError(f"{error.filename or options['file']}: {error.strerror or error}.") from None


@contextmanager
def new_file(path: Path, *, replace: bool) -> Iterator[IO[bytes]]:
    """A private file that takes its name only once it is complete and on the disk."""
    if path.is_dir():
        raise Refusal(f"{path} is a folder. Name the file to write.")
    if path.exists() and not (replace and path.is_file()):
        raise Refusal(f"{path} exists. Choose another name, or add --replace.")
    if not path.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "No such folder", str(path.parent))
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f"{path.name[:100]}.", suffix=".part")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
