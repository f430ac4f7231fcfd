"""`facemend backup` and `restore`, on real installations."""

import sqlite3
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.servers import Installation
from tests.webapp.api.programs import BIRCH, DEMO, LOST_DATA
from webapp.ops.trial import Client, unique

PASSING = {"jobs_worker", "jobs_tally", "sqlite_sequence"}


def rows(home):
    with closing(sqlite3.connect(home / "facemend.sqlite3")) as database:
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        return {table: database.execute(f"SELECT * FROM {table}").fetchall() for table in tables - PASSING}


def files(home):
    paths = [home / "secret_key", *(home / "media").rglob("*")]
    return {path.relative_to(home).as_posix(): path.read_bytes() for path in paths if path.is_file()}


@pytest.fixture(scope="module")
def program(site):
    program = Client(site, "Club")
    program.enroll(sorted(DEMO.glob("gallery/[AB]*/*.jpg")))
    program.send(LOST_DATA)
    return program


def test_backup_then_restore_gives_the_same_rows_and_files(site, program, tmp_path):
    backup, copy = tmp_path / "backup.zip", Installation(tmp_path / "copy")
    site.run("backup", str(backup))
    copy.run("restore", str(backup))
    assert rows(copy.home) == rows(site.home) and len(rows(copy.home)["photos_enrolment"]) == 6
    assert files(copy.home) == files(site.home) and len(files(copy.home)) > 12
    assert not [path for path in (backup, *copy.home.rglob("*")) if path.stat().st_mode & 0o077]
    with copy:
        program.site = copy
        try:
            assert program.send(BIRCH)["faces"][0]["person"]["name"] == "Birch Demo"
            with pytest.raises(RuntimeError, match="already running"):
                copy.run("restore", str(backup), "--replace")
        finally:
            program.site = site

    assert files(copy.home) != files(site.home)
    copy.run("restore", str(backup), "--replace")
    assert rows(copy.home) == rows(site.home) and files(copy.home) == files(site.home)
    assert not list(copy.home.glob("re*-*"))


def test_a_backup_is_whole_while_photos_come_and_go(site, program, tmp_path):
    photos = []
    with ThreadPoolExecutor() as pool:
        backing_up = pool.submit(site.run, "backup", str(tmp_path / "backup.zip"))
        while not backing_up.done():
            photos.append(program.send(unique(BIRCH))["id"])
            if len(photos) > 3:
                program.call("DELETE", f"/photos/{photos.pop(0)}")
        backing_up.result()
    with zipfile.ZipFile(tmp_path / "backup.zip") as archive:
        names = {name.removeprefix("media/") for name in archive.namelist() if name.startswith("media/")}
        database = archive.extract("facemend.sqlite3", tmp_path)
    with closing(sqlite3.connect(database)) as database:
        uuids = [uuid for (uuid,) in database.execute("SELECT uuid FROM photos_photo WHERE NOT is_archive")]
        runs = [folder for (folder,) in database.execute("SELECT folder FROM photos_run")]
    folders = [f"photos/{uuid[:2]}/{uuid}" for uuid in uuids]
    assert names >= {f"{folder}/original" for folder in folders} | {f"{folder}/preview.jpg" for folder in runs}
    assert {name.rpartition("/")[0] for name in names} == {*folders, *runs}
    assert not list(site.home.glob("media/backup-*"))
