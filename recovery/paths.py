"""Where the engine keeps and finds its files."""

import os
from pathlib import Path

from platformdirs import user_data_path

WEIGHTS = Path(__file__).parent / "weights"
DEMO = Path(__file__).parent / "demo"


def home() -> Path:
    """The data folder: `FACEMEND_HOME`, or the user's usual place. It is created private to the user."""
    folder = Path(os.environ.get("FACEMEND_HOME") or user_data_path("facemend")).expanduser().absolute()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
