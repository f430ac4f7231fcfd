"""Send photos while parts of Facemend are killed, and check that none is lost, done twice or stuck.

    python -m tests.e2e.faults embedded|full [--photos 1000] [--seed 1]

Run it as root: it mounts a small disk of its own, to fill. The full stack needs PostgreSQL, Redis and rclone.
"""

import argparse
import hashlib
import itertools
import json
import os
import random
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import urllib3
from PIL import Image
from redis import Redis

import recovery
from tests.e2e.stacks import Embedded, Full
from tests.recovery.photo_files import saved
from webapp.ops.trial import ApiError, Client, free_port, unique, until

DEMO = Path(recovery.__file__).parent / "demo"
PHOTOS = [DEMO / "probes/Alder_Demo/alder-mask.jpg", *sorted(DEMO.glob("gallery/*/left.jpg"))[:4]]
ENV = {"FACEMEND_DESCRIPTOR": "builtin", "PYTHONPATH": str(Path(__file__).parent / "poison")}
# What is stored, read from the database and the storage and not through the API that we sent it by.
AUDIT = """
import json
from django.core.files.storage import default_storage
from webapp.jobs.models import Job
from webapp.photos.models import Photo
photos = [
    [one.pk, one.sha256, one.state, one.message, one.runs.count(), default_storage.exists(one.original)]
    for one in Photo.objects.filter(batch__kind="analyse").select_related("job")
]
print(json.dumps([photos, Job.objects.filter(state__in=Job.UNFINISHED).count()]))
"""


def patiently(request):
    """Ask again, as a client must, until the server gives an answer that is not about an outage."""
    end = time.monotonic() + 300
    while True:
        try:
            return request()
        except (ApiError, urllib3.exceptions.HTTPError) as error:
            if getattr(error, "status", 503) != 503 or time.monotonic() > end:
                raise
        time.sleep(0.2)


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


class Trial:
    """Each method that a list below names is one fault."""

    def __init__(self, site, seed):
        self.site, self.random = site, random.Random(seed)
        self.client = Client(site, "Kept")
        self.client.enroll(sorted(DEMO.glob("gallery/*/front.jpg"))[:6])
        self.accepted, self.poisoned = {}, set()
        self.rounds, self.poison_batch = [], self.client.start_batch()

    def send(self, content, batch):
        photo = patiently(lambda: self.client.send(content, batch=batch))
        self.accepted[photo["id"]] = hashlib.sha256(content).hexdigest()
        return photo["id"]

    def run(self, faults, count):
        """A round of photos for each fault. Waiting for the round before keeps one photo from meeting three."""
        photos = itertools.cycle(path.read_bytes() for path in PHOTOS)
        for number, fault in enumerate(faults):
            print(f"{time.strftime('%X')}  {fault}", flush=True)
            self.rounds.append(batch := patiently(self.client.start_batch))
            with ThreadPoolExecutor(4) as pool:
                share = range(number, count, len(faults))
                sending = [pool.submit(self.send, unique(next(photos)), batch) for _ in share]
                sending[self.random.randrange(len(sending) // 2 + 1)].result()
                getattr(self, fault)()
                self.site.revive()
                for one in sending:
                    one.result()
            if number:
                self.finish(self.rounds[-2])
        for batch in (self.rounds[-1], self.poison_batch):
            self.finish(batch)

    def finish(self, batch):
        patiently(lambda: self.site.revive() or self.client.finish(batch, 300))

    def audit(self):
        """How many photos ended each way."""
        rows, unfinished = json.loads(self.site.run("manage", "shell", "-v", "0", "-c", AUDIT))
        copies = Counter(row[1] for row in rows if row[2] != "skipped")
        ends = Counter({"lost": len(self.accepted.items() - {tuple(row[:2]) for row in rows}), "stuck": unfinished})
        for pk, checksum, state, message, runs, stored in rows:
            if pk not in self.accepted or copies[checksum] > 1 or runs > 1:
                ends["twice"] += 1
            elif not stored or (state == "done" and not runs):
                ends["lost"] += 1
            elif state == "failed" and message and pk in self.poisoned:
                ends["poison refused"] += 1
            else:
                ends[f"{state} {message}".strip()] += 1
        return +ends

    def kill_worker_child(self):
        kill([self.random.choice(until(self.site.worker_processes))])

    def kill_worker(self):
        kill(self.site.running("worker")[:2])

    def kill_web_child(self):
        kill(self.site.running("web")[1:])

    def kill_web(self):
        kill(self.site.running("web"))

    def kill_everything(self):
        kill(self.site.running())
        for process in self.site.processes:
            process.wait()

    def kill_supervisor(self):
        """Its children must go with it, or they would keep the port."""
        family = self.site.running()
        kill(family[:1])
        self.site.processes[-1].wait()
        until(lambda: not any(map(is_alive, family)), what="its children to end")

    def freeze_worker(self):
        """Its job is given to another, and then it wakes and tries to store the job too."""
        frozen = until(self.site.worker_processes)[0]
        frozen.suspend()
        time.sleep(35)
        frozen.resume()

    def hanging_photo(self):
        self._poison(b"hang")

    def killing_photo(self):
        self._poison(b"kill")

    def _poison(self, comment):
        self.poisoned.add(self.send(unique(saved(Image.open(PHOTOS[0]), comment=comment)), self.poison_batch))

    def repeat_messages(self):
        self.site.run("manage", "shell", "-c", "from webapp.jobs.queue import nudge; [nudge() for _ in range(50)]")

    def delete_person(self):
        photo = self.client.send(unique((DEMO / "gallery/Laurel_Demo/front.jpg").read_bytes()), person="Laurel")
        for _ in range(4):
            self.send(unique((DEMO / "probes/Laurel_Demo/laurel-mask.jpg").read_bytes()), self.rounds[-1])
        patiently(lambda: self.client.call("DELETE", f"/people/{photo['person']['id']}"))

    def delete_gallery(self):
        doomed = Client(self.site, "Doomed")
        for path in PHOTOS[:4]:
            doomed.call("POST", "/analyse?wait=0", fields={"file": (path.name, path.read_bytes())})
        patiently(lambda: doomed.call("DELETE", "/gallery"))

    def second_serve(self):
        elsewhere = {"FACEMEND_HOME": str(self.site.home.with_name("second"))}
        for port, env, words in ((free_port(), {}, "already running"), (self.site.port, elsewhere, "Cannot listen")):
            command = [*self.site.program, "serve", "--port", str(port)]
            second = subprocess.run(command, env=self.site.env | env, capture_output=True, text=True, timeout=120)
            assert second.returncode == 1 and words in second.stderr, second.stderr

    def fill_disk(self):
        disk = self.site.home.parent
        assert disk.is_mount()
        with tempfile.TemporaryFile(dir=disk) as filler:

            def refused():
                # By halves: one request for all that is free fails whenever anything else writes meanwhile.
                with suppress(OSError):
                    while free := shutil.disk_usage(disk).free:
                        os.posix_fallocate(filler.fileno(), filler.seek(0, os.SEEK_END), max(free // 2, 4096))
                content = unique(PHOTOS[0].read_bytes())
                try:
                    self.client.send(content, batch=self.rounds[-1])
                except ApiError as error:
                    assert error.status == 503, error
                    return content
                self.send(content, self.rounds[-1])

            content = until(refused, 120, what="the full disk to be noticed")
            time.sleep(3)
        self.site.revive()
        self.send(content, self.rounds[-1])

    def flush_redis(self):
        with Redis.from_url(self.site.redis.url) as redis:
            redis.flushall()

    def restart_redis(self):
        self._interrupt(self.site.redis, signal.SIGKILL)

    def restart_database(self):
        self._interrupt(self.site.postgres, signal.SIGQUIT)  # as after a crash: it recovers from its log

    def restart_storage(self):
        self._interrupt(self.site.s3, signal.SIGKILL)

    def _interrupt(self, server, number):
        server.stop(number)
        time.sleep(2)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


ANYWHERE = [
    "kill_worker_child",
    "kill_worker",
    "kill_web_child",
    "kill_web",
    "kill_everything",
    "hanging_photo",
    "killing_photo",
    "repeat_messages",
    "delete_person",
    "delete_gallery",
    "fill_disk",
]
FAULTS = {
    "embedded": [*ANYWHERE, "kill_supervisor", "second_serve"],
    "full": [*ANYWHERE, "freeze_worker", "flush_redis", "restart_redis", "restart_database", "restart_storage"],
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("stack", choices=FAULTS)
    parser.add_argument("--photos", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", nargs="+", metavar="FAULT", help="default: each of the stack's faults, twice")
    options = parser.parse_args()
    faults = options.only or FAULTS[options.stack] * 2
    random.Random(options.seed).shuffle(faults)
    env = ENV | {"FACEMEND_JOB_SECONDS": "60"}
    with ExitStack() as stack:
        disk = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="facemend-faults-")))
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1g", "tmpfs", disk], check=True)
        stack.callback(subprocess.run, ["umount", "--lazy", disk])
        site = Full(disk, env, remote=True) if options.stack == "full" else Embedded(disk, env)
        site.log = disk.with_suffix(".log")
        print(f"The servers' output is in {site.log}")
        trial = Trial(stack.enter_context(site), options.seed)
        trial.run(faults, options.photos)
        ends = trial.audit()
    print(f"{len(trial.accepted)} photos accepted through {len(faults)} faults: {dict(ends)}")
    return ends.keys() - {"done", "poison refused"}


if __name__ == "__main__":
    raise SystemExit(1 if main() else 0)
