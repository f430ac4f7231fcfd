"""`facemend benchmark pages`: how long the server takes over each page of a very large gallery."""

import argparse
import os
import statistics
import tempfile
import time
from typing import TYPE_CHECKING

import django

if TYPE_CHECKING:
    from django.test import Client

LIMIT_MS = 200


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="facemend benchmark pages", description=__doc__)
    parser.add_argument("--people", type=int, default=10_000)
    parser.add_argument("--results", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--database", metavar="URL", help="an empty PostgreSQL database to fill, instead of SQLite")
    arguments = parser.parse_args(argv)
    if arguments.people < 5 or arguments.results < 2 or arguments.repeats < 1:
        parser.error("it takes at least 5 people, 2 results and 1 repeat")
    # Nothing of the user's own installation may be touched.
    for name in [name for name in os.environ if name.startswith(("FACEMEND_", "DATABASE_URL", "REDIS_URL"))]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(FACEMEND_HOME=home, DATABASE_URL=arguments.database or "")
        os.environ["DJANGO_SETTINGS_MODULE"] = "webapp.settings"
        django.setup()
        return _run(arguments.people, arguments.results, arguments.repeats)


def _run(people: int, results: int, repeats: int) -> int:
    from django.contrib.auth.models import User
    from django.core.management import call_command
    from django.db import connection
    from django.test import Client
    from django.urls import reverse

    from webapp.galleries.crowd import fill

    if connection.introspection.table_names():
        raise SystemExit("This database is not empty, so it was left alone.")
    call_command("migrate", verbosity=0)
    owner = User.objects.create_user("benchmark")
    pages = {"a plain form": reverse("password"), **fill(owner, people, results)}
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")  # as the server does by itself while a gallery grows
    client = Client(headers={"host": "localhost"})
    client.force_login(owner)
    print(f"{people:,} people and {results:,} results on {connection.display_name}; the median of {repeats}\n")
    print("| Page | ms | Times a plain form | CPU ms | Queries |\n|---|--:|--:|--:|--:|")
    times: dict[str, float] = {}
    for name, url in pages.items():
        times[name], cpu, queries = _measure(client, url, repeats)
        ratio = times[name] / times["a plain form"]
        print(f"| {name} | {times[name]:.0f} | {ratio:.1f} | {cpu:.0f} | {queries} |", flush=True)
    slow = [name for name, milliseconds in times.items() if milliseconds >= LIMIT_MS]
    print(f"\nPages that take {LIMIT_MS} ms or more: {'; '.join(slow) or 'none'}.")
    return 0


def _measure(client: "Client", url: str, repeats: int) -> tuple[float, float, int]:
    """The median time, this process's mean CPU time, and the number of queries."""
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    with CaptureQueriesContext(connection) as queries:
        if (status := client.get(url).status_code) != 200:
            raise SystemExit(f"{url} answered with {status}.")
    count, times, cpu = len(queries), [], time.process_time()
    for _ in range(repeats):
        start = time.perf_counter()
        client.get(url)
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times), 1000 * (time.process_time() - cpu) / repeats, count
