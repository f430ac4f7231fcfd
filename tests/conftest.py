"""Settings for every test: a throwaway data folder, the built-in descriptor, and no way out to a model hub."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings as hypothesis_settings

HOME = Path(tempfile.mkdtemp(prefix="facemend-tests-"))
SHARED = Path(__file__).parents[2] / "shared"
ON_POSTGRES = os.environ.get("TEST_DATABASE") == "postgres"

for name in [name for name in os.environ if name.startswith(("FACEMEND_", "DATABASE_URL", "REDIS_URL"))]:
    del os.environ[name]
os.environ.update(
    DJANGO_SETTINGS_MODULE="webapp.settings",
    FACEMEND_HOME=str(HOME),
    FACEMEND_DESCRIPTOR="builtin",
    HF_HUB_OFFLINE="1",
    OMP_NUM_THREADS="1",
    OPENBLAS_NUM_THREADS="1",
)

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
hypothesis_settings.load_profile("seeded")


def pytest_configure(config):
    config.add_cleanup(lambda: shutil.rmtree(HOME, ignore_errors=True))
    if ON_POSTGRES:
        from tests.servers import Postgres

        database = Postgres()
        config.add_cleanup(database.close)
        os.environ["DATABASE_URL"] = database.start().url

    from django.conf import settings

    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    os.environ.pop("DATABASE_URL", None)
    if not ON_POSTGRES:
        # A file, not memory, so that threads lock it as they would in use.
        settings.DATABASES["default"]["TEST"] = {"NAME": str(HOME / "test.sqlite3")}


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _no_skips_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _no_skips_in_ci((yield))


def _no_skips_in_ci(report):
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"No test may skip in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def shared():
    """The folder of third-party data and models that lies beside the checkout."""
    if not (SHARED / "models").is_dir():
        pytest.skip("needs ../shared")
    return SHARED


@pytest.fixture
def run_jobs(db):
    """A function that does all queued jobs here and now, as a worker would, and returns how many there were."""
    from webapp.jobs.runner import Runner

    runner = Runner()
    return runner.drain
