"""What the service adds to the library's time, on the embedded stack. Run it on an idle machine."""

import random
import secrets
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from importlib.util import find_spec
from statistics import mean, median
from typing import Any

import recovery
from recovery.parallel import use_one_thread
from webapp.ops.benchmarks.workload import Workload, installation, parser, upload
from webapp.ops.trial import FACEMEND, QUIET_CHROMIUM, Client, Installation, zipped

SINGLE_PHOTOS = 20
UPLOADERS = 2  # as many as the upload page uses


def seconds(action: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    action(*arguments, **options)
    return time.perf_counter() - start


def show(work: str, figure: str, against: str = "") -> None:
    print(f"{work:<48}{figure:>14}   {against}".rstrip(), flush=True)


def library_times(workload: Workload) -> list[float]:
    """For each photo, the work that a worker does too: find, identify and restore."""
    use_one_thread()
    people = recovery.enroll()
    for path in workload.gallery:
        try:
            people.add(path.parent.name, path)
        except recovery.PhotoError:
            continue
    print(f"Descriptor: {people.descriptor.name}. Gallery: {len(people.gallery)} photos.\n")

    def analyse(photo: bytes) -> object:
        return recovery.analyse(photo, people).restoration

    for photo in workload.photos(4):
        analyse(photo)
    return [seconds(analyse, photo) for photo in workload.probes]


def call_times(client: Client, photos: Iterable[bytes]) -> list[float]:
    """The pauses keep a call from falling into step with the worker."""
    times, pauses = [], random.Random(0)
    for photo in photos:
        time.sleep(pauses.uniform(0.05, 0.15))
        times.append(seconds(client.send, photo))
    return times


def browser_times(site: Installation, gallery: int, photos: Iterable[bytes]) -> list[float]:
    """From choosing a file to seeing the ranked people."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET_CHROMIUM).new_page()
        page.goto(site.setup_link())
        password = secrets.token_hex()
        for name, value in {"username": "owner", "password1": password, "password2": password}.items():
            page.fill(f"[name={name}]", value)
        page.press("[name=password2]", "Enter")
        page.wait_for_url(f"{site.url}/")

        def upload_one(photo: bytes) -> None:
            page.set_input_files("[name=files]", {"name": "photo.jpg", "mimeType": "image/jpeg", "buffer": photo})
            page.wait_for_function("() => document.querySelector('.candidates')")

        times = []
        for photo in photos:
            page.goto(f"{site.url}/galleries/{gallery}/photos/")
            time.sleep(0.2)
            times.append(seconds(upload_one, photo))
        return times


def batch_rate(client: Client, photos: list[bytes]) -> float:
    """Photos a second, from the first byte sent to the last result stored."""
    batch = client.start_batch()
    taken = seconds(upload, client, batch, photos, UPLOADERS) + seconds(client.finish, batch, every=0.5)
    return len(photos) / taken


def calls_during_import(client: Client, workload: Workload, count: int) -> tuple[list[float], list[float]]:
    """The times of calls while the one worker unpacks a ZIP, and while it works through the photos."""
    archive = zipped({f"{number}.jpg": photo for number, photo in enumerate(workload.photos(count))})
    batch = client.start_batch()
    unpacking = client.send(archive, batch=batch)
    first = call_times(client, workload.photos(SINGLE_PHOTOS))
    while client.call("GET", f"/photos/{unpacking['id']}?wait=60")["state"] in ("queued", "running"):
        pass
    second = call_times(client, workload.photos(SINGLE_PHOTOS))
    client.call("POST", f"/batches/{batch['id']}/cancel")
    return first, second


def main(argv: list[str]) -> None:
    options = parser("web", __doc__, photos=1000).parse_args(argv)
    workload, count = Workload(options.sets), options.photos
    library = library_times(workload)
    single, rate = median(library[:SINGLE_PHOTOS]), 1 / mean(library)

    def latency(work: str, times: list[float], base: float, name: str) -> None:
        show(work, f"{1000 * median(times):.0f} ms", f"{1000 * (median(times) - base):+.0f} ms on {name}")

    helps = [seconds(subprocess.run, [*FACEMEND, "--help"], capture_output=True, check=True) for _ in range(5)]
    show("facemend --help", f"{median(helps):.2f} s")
    show("Library, one photo", f"{1000 * single:.0f} ms")
    show("Library, one core", f"{rate:.1f} /s")
    with tempfile.TemporaryDirectory() as folder:
        site = installation(folder)
        try:
            show("facemend serve ready, first start", f"{seconds(site.start):.1f} s")
            client = Client(site, "Benchmark")
            client.enroll(workload.gallery)
            call_times(client, workload.photos(4))
            idle = call_times(client, workload.photos(SINGLE_PHOTOS))
            latency("API, upload to result", idle, single, "the library")
            if find_spec("playwright") and shutil.which("chromium"):
                times = browser_times(site, client.call("GET", "/gallery")["id"], workload.photos(SINGLE_PHOTOS))
                latency("Browser, upload to result", times, single, "the library")
            else:
                show("Browser, upload to result", "not run", "needs Playwright and Chromium")
            one = batch_rate(client, workload.photos(count))
            show(f"Batch of {count:,}, one worker", f"{one:.1f} /s", f"{one / rate:.0%} of the library")
            site.stop()
            site.workers = 2
            site.start()
            two = batch_rate(client, workload.photos(count))
            show(f"Batch of {count:,}, two workers", f"{two:.1f} /s", f"{two / one:.2f} times one")
            site.stop()
            site.workers = 1
            show("facemend serve ready, later start", f"{seconds(site.start):.1f} s")
            phases = calls_during_import(client, workload, 10 * count)
            for phase, times in zip(("is unpacked", "is analysed"), phases, strict=True):
                work = f"API call while a ZIP of {10 * count:,} {phase}"
                latency(work, times, median(idle), f"idle; a bulk photo takes {1000 / one:.0f} ms")
        finally:
            site.stop()
