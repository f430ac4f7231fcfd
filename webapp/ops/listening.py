"""The address that the web server listens on, for `serve` and `web`."""

import os
import socket
from argparse import ArgumentParser

from django.conf import settings
from django.core.management import CommandError

from webapp.accounts.services import setup_link

LOOPBACK = ("127.0.0.1", "localhost", "::1")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="address to listen on; 0.0.0.0 is every network")
    parser.add_argument("--port", type=int, default=8000, help="port to listen on (default 8000)")


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, OverflowError) as error:
        cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno and error.errno > 0 else error
        raise CommandError(f"Cannot listen on {host}:{port}: {cause}. Choose another with --host or --port.") from None
    if host not in LOOPBACK and not settings.PUBLIC_URL and not os.environ.get("FACEMEND_ALLOWED_HOSTS"):
        # Nobody has said by which name the other machines know this one.
        os.environ["FACEMEND_ALLOWED_HOSTS"] = "*"
        settings.ALLOWED_HOSTS.append("*")
    return listener


def welcome(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    address = settings.PUBLIC_URL or f"http://{host}:{port}"
    lines = [f"Facemend is at {address}/ and keeps its data in {settings.HOME}"]
    if link := setup_link():
        lines.append(f"Create the owner's account with this one-time link:\n\n    {address}{link}\n")
    return "\n".join(lines)
