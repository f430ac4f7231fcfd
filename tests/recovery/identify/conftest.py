import numpy as np
import pytest

from recovery.faces.finder import find_faces, subject
from recovery.images import load_photo
from recovery.paths import DEMO


@pytest.fixture(scope="session")
def demo():
    return DEMO


@pytest.fixture(scope="session")
def seen(demo):
    """A function from a demo photo's path to the photo and its face."""
    known = {}

    def look(path):
        if path not in known:
            photo = load_photo(demo / path)
            known[path] = photo, subject(find_faces(photo), photo)
        return known[path]

    return look


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("FACEMEND_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def crops():
    """Twelve made-up aligned faces, each under five lights: (person, light, 48, 40)."""
    from scipy.ndimage import gaussian_filter

    rng = np.random.default_rng(0)
    common, own = (gaussian_filter(rng.normal(size=size), (0, 1.2, 1.2)) for size in ((1, 48, 40), (12, 48, 40)))
    faces = 110 + 70 * common + 45 * own
    lights = 1 + rng.uniform(-0.4, 0.4, (12, 5, 1, 1)) * np.linspace(-1, 1, 40)
    return (faces[:, None] * lights + rng.normal(0, 1, (12, 5, 48, 40))).clip(0, 255).astype(np.uint8)
