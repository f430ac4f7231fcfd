"""The commands that need no server. Each is a module with `main(argv)`, imported only when it runs."""

import argparse
from collections.abc import Mapping, Sequence
from importlib import import_module


def dispatch(prog: str, table: Mapping[str, tuple[str, str]], argv: Sequence[str]) -> int:
    """Run the command that `argv` names. `table` maps a name to its `module:function` and a line of help."""
    parser = argparse.ArgumentParser(prog=prog)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (_, summary) in table.items():
        commands.add_parser(name, help=summary)
    module, function = table[parser.parse_args(argv[:1]).command][0].split(":")
    return getattr(import_module(module), function)(list(argv[1:])) or 0


def printable(line: str) -> str:
    """A file's name may hold control characters, or bytes that are no text."""
    return "".join(letter if letter.isprintable() else "?" for letter in line)
