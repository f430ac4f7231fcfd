"""The moments and the bad files that a test from outside cannot arrange."""

import io
import json
import shutil
import sqlite3
import zipfile
from contextlib import closing

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from tests.webapp.api.programs import BIRCH, STRANGER, portrait
from webapp.errors import Refusal
from webapp.ops.trial import zipped
from webapp.photos.models import Photo
from webapp.transfer import backup, restoring

if connection.vendor != "sqlite":

    def test_another_database_is_refused(tmp_path):
        for command in ("backup", "restore"):
            with pytest.raises(CommandError, match="their own tools"):
                call_command(command, tmp_path / "backup.zip")

else:

    def test_photos_that_come_and_go_between_the_steps(program, monkeypatch, media, tmp_path):
        early, late = (program("POST /analyse", file=photo)["id"] for photo in (BIRCH, STRANGER))
        folders = {photo.pk: photo.folder for photo in Photo.objects.all()}
        link, freeze = backup._link, backup._freeze

        def link_then_change(holding, staging):
            links = link(holding, staging)
            if holding.folders[0] == folders[early]:
                program(f"DELETE /photos/{early}", status=204)
                program("POST /enroll", file=portrait("Alder"), person="Alder")
            return links

        def freeze_then_delete(staging):
            links = freeze(staging)
            program(f"DELETE /photos/{late}", status=204)
            return links

        monkeypatch.setattr(backup, "_link", link_then_change)
        monkeypatch.setattr(backup, "_freeze", freeze_then_delete)
        file = io.BytesIO()
        assert backup.write_backup(file, actor="test") == 2
        with zipfile.ZipFile(file) as archive:
            originals = [archive.read(name) for name in archive.namelist() if name.endswith("/original")]
            assert originals == [STRANGER, portrait("Alder")] and folders[early] not in str(archive.namelist())
            with closing(sqlite3.connect(archive.extract(backup.DATABASE, tmp_path))) as database:
                assert database.execute("SELECT id FROM photos_photo").fetchall() == [(late,), (late + 1,)]
        assert {path.name for path in media()} == {"original", "face.jpg"}

    def test_what_is_no_usable_backup_says_why(tmp_path):
        def made(database, format=1):
            return zipped({"backup.json": json.dumps({"format": format, "created": ""}), "facemend.sqlite3": database})

        with closing(sqlite3.connect(":memory:")) as later:
            later.execute("CREATE TABLE django_migrations AS SELECT 'photos' AS app, '9999_later' AS name")
            cases = [
                (BIRCH, "facemend recover"),
                (zipped({"facemend.json": b"{}"}), "facemend import"),
                (made(b"")[:-30], "damaged"),
                (made(b"no database" * 100), "damaged"),
                (made(b"", format=2), "newer release"),
                (made(later.serialize()), "newer release"),
            ]
        for content, words in cases:
            (tmp_path / "file").write_bytes(content)
            with pytest.raises(CommandError, match=words):
                call_command("restore", tmp_path / "file", "--replace")

    def test_an_installation_is_replaced_only_on_request_and_by_a_sound_backup(program, media, tmp_path):
        program("POST /analyse", file=BIRCH)
        call_command("backup", file := tmp_path / "backup.zip")
        before, content = media(), bytearray(file.read_bytes())
        with pytest.raises(CommandError, match="Add --replace"):
            call_command("restore", file)
        content[content.index(BIRCH[:1000]) + 500] ^= 1
        file.write_bytes(content)
        with pytest.raises(CommandError, match="damaged"):
            call_command("restore", file, "--replace")
        assert media() == before and program("GET /photos")["count"] == 1

    def test_a_swap_that_fails_half_way_is_undone(program, media, monkeypatch, tmp_path):
        program("POST /analyse", file=BIRCH)
        call_command("backup", tmp_path / "backup.zip")
        program("POST /analyse", file=STRANGER)
        before, move = media(), shutil.move

        def move_all_but_the_database(source, target):
            if source.parent.name.startswith("restoring-") and source.name == backup.DATABASE:
                raise Refusal("The disk failed.")
            move(source, target)

        monkeypatch.setattr(restoring.shutil, "move", move_all_but_the_database)
        with pytest.raises(CommandError, match="disk failed"):
            call_command("restore", tmp_path / "backup.zip", "--replace")
        assert media() == before and program("GET /photos")["count"] == 2
