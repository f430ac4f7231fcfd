"""Have 20 clients upload at once to one worker, and follow its memory. Fails if any request is refused."""

import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

import cv2
import numpy as np
import psutil

from recovery.images import encode_photo, load_photo
from recovery.paths import DEMO
from webapp.ops.benchmarks.workload import Workload, installation, parser, upload
from webapp.ops.trial import Client, unique

CLIENTS = 20
LARGE_EVERY = 250
SCENES = {"group": DEMO / "group.jpg", "close-up": DEMO / "probes/Alder_Demo/alder-mask.jpg"}


def enlarged(path: Path, megapixels: int) -> bytes:
    photo = load_photo(path)
    scale = (megapixels * 1e6 / (photo.width * photo.height)) ** 0.5
    return encode_photo(cv2.resize(photo.pixels, None, fx=scale, fy=scale))


def memory_during(process: psutil.Process, action: Callable[[], object]) -> list[float]:
    """The process's resident megabytes, a hundred times a second."""
    with ThreadPoolExecutor(1) as pool:
        running, samples = pool.submit(action), []
        while not running.done():
            samples.append(process.memory_info().rss / 1e6)
            time.sleep(0.01)
        running.result()
    return samples


def cpu_seconds(processes: Iterable[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def main(argv: list[str]) -> int:
    options = parser("load", __doc__, photos=5000).parse_args(argv)
    workload = Workload(options.sets)
    photos = workload.photos(options.photos)
    large = [enlarged(path, megapixels) for megapixels in (12, 24) for path in SCENES.values()]
    for number, index in enumerate(range(0, len(photos), LARGE_EVERY)):
        photos[index] = unique(large[number % len(large)])
    with tempfile.TemporaryDirectory() as folder, installation(folder) as site:
        client = Client(site, "Load")
        client.enroll(workload.gallery)
        (worker,), batch = site.worker_processes(), client.start_batch()

        def send_all() -> None:
            upload(client, batch, photos, CLIENTS)
            client.finish(batch, every=2)

        others = [one for one in site.running() if one != worker]
        before = np.array([cpu_seconds([worker]), cpu_seconds(others)])
        samples = memory_during(worker, send_all)
        each = (np.array([cpu_seconds([worker]), cpu_seconds(others)]) - before) * 1000 / len(photos)
        counts, locked = client.finish(batch), site.log.read_text().count("database is locked")
        print(f"{CLIENTS} clients sent {counts['total']:,} photos, one in {LARGE_EVERY} of 12 or 24 megapixels.")
        print(f"Done: {counts['done']:,}. Failed: {counts['failed']:,}. Refused: 0. Database locked: {locked}.")
        for number, fifth in enumerate(np.array_split(samples, 5), 1):
            print(f"The worker in fifth {number} of the run: median {median(fifth):.0f} MB, peak {max(fifth):.0f} MB")
        print(f"The other {len(others)} processes: {sum(one.memory_info().rss for one in others) / 1e6:.0f} MB")
        print(f"CPU time for a photo: {each[0]:.0f} ms in the worker, {each[1]:.0f} ms in the others")
        stored = sum(path.stat().st_size for path in site.home.rglob("*") if path.is_file()) - sum(map(len, photos))
        print(f"Stored beside each original: {stored / len(photos) / 1000:.0f} kB")
        for name, path in SCENES.items():
            for megapixels in (12, 24, 100):
                photo, start = enlarged(path, megapixels), cpu_seconds([worker])
                peak = max(memory_during(worker, partial(client.send, photo)))
                spent = cpu_seconds([worker]) - start
                print(f"A {name} of {megapixels} megapixels: peak {peak:.0f} MB, {spent:.2f} CPU seconds")
    return 1 if locked else 0
