"""Run the examples of the README and the manual.

A page's `sh` and `python` blocks run in order, in a folder with a few demo photos and a new data folder. A page that
mentions localhost:8000 gets a server. A `json` block right after an example must have the shape of what it printed.
One of two comments on the line above a block takes it out of this run:

    <!-- run by tests/e2e/test_serve.py -->   names the file that runs it
    <!-- too long to run -->                  for training, benchmarks and the like

Either way its `facemend` commands must parse, and its `make` targets exist.
"""

import argparse
import itertools
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import textwrap
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

import pytest
from django.core.management import BaseCommand

from tests.servers import Installation, program
from webapp import cli

ROOT = Path(__file__).parents[1]
DEMO = ROOT / "recovery/demo"
PAGES = {path.name: path.read_text() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
FENCE = re.compile(r"^(?: *<!-- (?P<mark>[^\n]*) -->\n)? *```(?P<language>\w*)\n(?P<code>.*?)^ *```$", re.M | re.S)
CODE = ("sh", "python")
NOT_CODE = ("text", "json", "ini", "nginx", "caddyfile", "yaml", "toml", "csv", "mermaid", "math")
ADDRESS = re.compile(r"(localhost|127\.0\.0\.1):8000")


class Block(NamedTuple):
    mark: str
    language: str
    code: str


def blocks(page):
    return [
        Block(one["mark"] or "", one["language"], textwrap.dedent(one["code"])) for one in FENCE.finditer(PAGES[page])
    ]


def runnable(page):
    return {number: block for number, block in enumerate(blocks(page)) if block.language in CODE and not block.mark}


def script(examples):
    """One shell script, so that variables carry over. So they do between Python blocks that follow each other."""
    parts = ["set -euo pipefail"]
    for language, group in itertools.groupby(examples.items(), lambda item: item[1].language):
        if language == "python":
            parts.append(f"python -c {shlex.quote(''.join(block.code for _, block in group))}")
        else:
            parts += [f"{{\n{block.code}}} > ../printed-{number}" for number, block in group]
    return "\n".join(parts)


def assert_same_shape(shown, printed):
    """The manual may leave out fields and shorten lists, but shows nothing that is not there. Any value may be null."""
    if shown is None or printed is None:
        return
    if isinstance(shown, dict):
        assert shown.keys() <= printed.keys()
        for name in shown:
            assert_same_shape(shown[name], printed[name])
    elif isinstance(shown, list):
        assert len(shown) <= len(printed)
        for pair in zip(shown, printed, strict=False):
            assert_same_shape(*pair)
    else:
        assert type(shown) is type(printed) or {type(shown), type(printed)} == {int, float}, (shown, printed)


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "examples"
    shutil.copytree(DEMO / "gallery", folder / "people")
    (folder / "photos").mkdir()
    for path in DEMO.glob("probes/*/*"):
        shutil.copy(path, folder / "photos")
    shutil.copy(DEMO / "group.jpg", folder / "party.jpg")
    shutil.copy(DEMO / "probes/Alder_Demo/alder-mask.jpg", folder / "masked.jpg")
    shutil.copy(DEMO / "gallery/Alder_Demo/front.jpg", folder / "alder.jpg")
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if runnable(page)])
def test_the_examples_run(page, folder, tmp_path):
    site, examples = Installation(tmp_path / "home"), runnable(page)
    text = script(examples)
    for needed in set(re.findall(r"\b(?:curl|jq)\b", text)):
        program(needed)
    env = site.env | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "HOME": str(tmp_path)}
    with site if ADDRESS.search(text) else nullcontext():
        command = ["bash", "-xc", ADDRESS.sub(f"127.0.0.1:{site.port}", text)]
        shell = subprocess.Popen(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, start_new_session=True)
        try:
            assert shell.wait(300) == 0
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    for number, block in enumerate(blocks(page)):
        if block.language == "json" and (printed := tmp_path / f"printed-{number - 1}").exists():
            assert_same_shape(json.loads(block.code), json.JSONDecoder().raw_decode(printed.read_text())[0])


class Parsed(BaseException):
    """Ends a command once its options are read."""


def parse_only(monkeypatch):
    parse = argparse.ArgumentParser.parse_args

    def parse_and_stop(parser, *arguments, **options):
        parsed = parse(parser, *arguments, **options)
        if vars(parsed).keys() != {"command"}:  # which only chooses the next parser
            raise Parsed
        return parsed

    monkeypatch.setattr(argparse.ArgumentParser, "parse_args", parse_and_stop)
    monkeypatch.setattr(BaseCommand, "execute", lambda *_, **__: pytest.fail("A command was run."))
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(os, "umask", lambda mask: 0)


@pytest.mark.parametrize("page", PAGES)
def test_every_other_block_is_accounted_for(page, monkeypatch):
    parse_only(monkeypatch)
    for block in blocks(page):
        assert block.language in CODE + NOT_CODE, f"Give this block a language: {block.code}"
        if not block.mark:
            continue
        assert block.mark == "too long to run" or (ROOT / block.mark.removeprefix("run by ")).is_file(), block.mark
        code = block.code.replace("\\\n", " ")
        for target in re.findall(r"\bmake ([a-z]\w*)", code):
            assert re.search(f"^{target}:", (ROOT / "Makefile").read_text(), re.M), target
        for line in re.findall(r"^(?:\w+=\S+ )*(?:\S*bin/)?facemend ([^|>&;\n]*)", code, re.M):
            monkeypatch.setattr(sys, "argv", ["facemend", *shlex.split(line, comments=True)])
            with pytest.raises(Parsed):
                cli.main()


def test_the_manual_lists_every_command_and_route():
    from webapp.api.routes import api

    assert not [name for name in cli.ENGINE | cli.SERVER if f"`{name}" not in PAGES["command-line.md"]]
    paths = [re.sub(r"\{\w+\}", "{id}", path.removeprefix("/api")) for path in api.get_openapi_schema()["paths"]]
    assert not [path for path in paths if f" {path}`" not in PAGES["api.md"]]


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = (ROOT if page == "README.md" else ROOT / "docs") / (target or page)
        assert path.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles], heading
