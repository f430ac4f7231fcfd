"""`facemend serve` as its operator meets it."""

import signal
import subprocess
import sys

from tests.e2e.faults import DEMO, PHOTOS, is_alive
from tests.servers import Installation
from webapp.ops.benchmarks.workload import upload
from webapp.ops.trial import Client, unique, until


def test_idle_workers_killed_then_twenty_clients_at_once_then_ctrl_c(tmp_path):
    with Installation(tmp_path / "home", workers=2) as site:
        subprocess.run([sys.executable, "-m", "webapp.ops.probe", f"{site.url}/healthz"], check=True)
        client = Client(site, "Crowd")
        client.send((DEMO / "gallery/Alder_Demo/front.jpg").read_bytes(), person="Alder Demo")
        for worker in site.worker_processes():
            worker.kill()
        batch = client.start_batch()
        upload(client, batch, [unique(PHOTOS[1].read_bytes()) for _ in range(40)], clients=20)
        assert client.finish(batch, 300)["done"] == 40
        assert "FAIL" not in site.run("doctor")

        family = site.running()
        site.processes[0].send_signal(signal.SIGINT)
        assert site.processes[0].wait(60) == 0
        until(lambda: not any(map(is_alive, family)), what="every process to end")

    output = site.log.read_text()
    assert not [word for word in ("Traceback", "locked", "Alder") if word in output], output
    assert not [path for path in site.home.rglob("*") if path.stat().st_mode & 0o077]
