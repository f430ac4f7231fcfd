"""Django is not set up yet when this file loads, so the fixtures import what they need."""

from pathlib import Path

import pytest

import recovery


@pytest.fixture(autouse=True)
def storage(settings, tmp_path):
    """Each test stores its files in a folder of its own."""
    settings.MEDIA_ROOT = tmp_path / "media"
    return settings.MEDIA_ROOT


@pytest.fixture
def world(db):
    from tests.webapp.pages.world import World

    return World()


@pytest.fixture
def visitor(django_user_model):
    """Makes an account, and a browser that is signed in to it."""
    from tests.webapp.pages.world import Visitor

    return lambda name, **fields: Visitor(django_user_model.objects.create_user(name, **fields))


@pytest.fixture(scope="session")
def demo():
    """Reads a file of the demo."""
    return lambda path: (Path(recovery.__file__).parent / "demo" / path).read_bytes()
