"""The engine is a plain library, and its stages depend one way."""

import ast
from pathlib import Path

import pytest

import recovery

ROOT = Path(recovery.__file__).parent
LATER = ("recovery.pipeline", "recovery.commands", "recovery.evaluation", "recovery.training")


def imports(pattern):
    for path in ROOT.glob(pattern):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((path, prefix + alias.name) for alias in node.names)


@pytest.mark.parametrize(
    ("files", "forbidden"),
    [
        ("**/*.py", ("django", "celery", "webapp")),
        ("faces/*.py", ("recovery.restore", "recovery.identify", *LATER)),
        ("restore/*.py", ("recovery.identify", *LATER)),
        ("identify/*.py", LATER),
    ],
)
def test_imports_go_one_way(files, forbidden):
    assert [(path.name, name) for path, name in imports(files) if name.startswith(forbidden)] == []


def test_only_training_needs_torch():
    assert {path.relative_to(ROOT).parts[0] for path, name in imports("**/*.py") if name.startswith("torch")} == {
        "training"
    }
