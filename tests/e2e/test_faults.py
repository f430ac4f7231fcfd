"""The fault script, cut short: it leaves out the faults that need root or half a minute's silence."""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.e2e.faults import ENV, Trial
from tests.e2e.stacks import Embedded, Full

# An upload that an outage cut off leaves its file to the sweep, which waits in case it is still under way.
SWEEP_LATER = """
from django.utils import timezone
from webapp.photos import deletion, models
models.Discarded.objects.update(due=timezone.now())
deletion.sweep()
"""


def test_the_embedded_stack_loses_nothing(tmp_path):
    faults = ["kill_worker_child", "kill_worker", "kill_web", "kill_everything", "kill_supervisor"]
    faults += ["hanging_photo", "second_serve", "delete_person"]
    with Embedded(tmp_path, ENV | {"FACEMEND_JOB_SECONDS": "15"}) as site:
        trial = Trial(site, seed=1)
        trial.run(faults, 40)
        assert trial.audit() == {"done": 44, "poison refused": 1}


def test_postgresql_redis_s3_and_two_workers_lose_nothing():
    faults = ["kill_worker", "killing_photo", "repeat_messages", "delete_gallery"]
    faults += ["flush_redis", "restart_redis", "restart_database", "restart_storage"]
    # PostgreSQL runs as another user, who cannot enter pytest's folder.
    with TemporaryDirectory() as folder:
        Path(folder).chmod(0o711)
        with Full(Path(folder), ENV) as site:
            trial = Trial(site, seed=1)
            trial.run(faults, 40)
            assert trial.audit() == {"done": 40, "poison refused": 1}

            photo = trial.client.call("GET", f"/photos/{min(trial.accepted.keys() - trial.poisoned)}")
            assert trial.client.call("GET", photo["restored"]).startswith(b"\x89PNG")
            assert not (site.home / "media").exists()
            trial.client.call("DELETE", "/gallery")
            site.run("manage", "shell", "-c", SWEEP_LATER)
            assert not [path for path in site.s3.bucket.rglob("*") if path.is_file()]
