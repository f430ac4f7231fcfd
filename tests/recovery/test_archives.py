import io
import unicodedata
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recovery.archives import ArchiveError, is_archive, read_archive


class Unflagged(zipfile.ZipInfo):
    """A name written as macOS and Windows write theirs: in `encoding`, with no flag that says so."""

    encoding = "utf-8"

    def _encodeFilenameFlags(self):
        return self.filename.encode(self.encoding), self.flag_bits


class Dos(Unflagged):
    encoding = "cp437"


def archive_of(*names, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in names:
            archive.writestr(name, b"content" * 20, method)
    return buffer


def paths(archive):
    return [str(member.path) for member in read_archive(archive)]


def test_a_zip_from_macos():
    zoe = unicodedata.normalize("NFD", "Zoë")
    names = ["People/", f"People/{zoe}/", f"People/{zoe}/1.jpg", "People/李娜/1.jpg", "People/.DS_Store"]
    archive = archive_of(*map(Unflagged, [*names, f"__MACOSX/People/{zoe}/._1.jpg"]))
    assert is_archive(archive)
    assert paths(archive) == ["Zoë/1.jpg", "李娜/1.jpg"]


def test_a_zip_from_windows():
    names = ["People\\", "People\\José\\1.JPG", "People\\José\\Thumbs.db", "People\\desktop.ini"]
    assert paths(archive_of(*map(Dos, names), "People/Ада/1.jpg")) == ["José/1.JPG", "Ада/1.jpg"]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["Ada/1.jpg", "Ada/2.jpg"], ["Ada/1.jpg", "Ada/2.jpg"]),
        (["Export/People/Ada/1.jpg"], ["Ada/1.jpg"]),
        (["People/Ada/1.jpg", "People/notes.txt"], ["Ada/1.jpg", "notes.txt"]),
        (["Ada/2020/1.jpg", "Bo/1.jpg"], ["Ada/2020/1.jpg", "Bo/1.jpg"]),
        (["../../a.jpg", "/b.jpg", "C:\\c.jpg", "..\\d.jpg"], ["a.jpg", "b.jpg", "c.jpg", "d.jpg"]),
    ],
)
def test_paths(names, expected):
    assert paths(archive_of(*names)) == expected


def test_a_reader_can_ask_for_some_files_only():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name in ("Export/Ada/1.jpg", "Export/list.json"):
            archive.writestr(name, name)
    (member,) = read_archive(file, only=lambda path: str(path) == "list.json")
    assert member.data == b"Export/list.json"


def test_one_bad_file_spoils_no_other():
    buffer = archive_of("damaged.jpg", "good.jpg", method=zipfile.ZIP_STORED)
    with zipfile.ZipFile(buffer, "a") as archive:
        archive.writestr("locked.jpg", b"secret")
        archive.getinfo("locked.jpg").flag_bits |= 1
        archive.writestr("lying.jpg", bytes(10_000_000), zipfile.ZIP_DEFLATED)
        archive.getinfo("lying.jpg").file_size = 10
    members = list(read_archive(io.BytesIO(buffer.getvalue().replace(b"content", b"CONTENT", 1))))
    assert [member.data for member in members] == [None, b"content" * 20, None, None]
    assert ["damaged" in members[0].problem, "password" in members[2].problem, "damaged" in members[3].problem] == [
        True
    ] * 3


def test_half_an_archive_is_refused():
    with pytest.raises(ArchiveError, match="incomplete"):
        paths(io.BytesIO(archive_of("1.jpg", "2.jpg").getvalue()[:150]))


PIECES = st.sampled_from(["..", ".", "/", "\\", "C:", "//", "~", "a", "é", "e\u0301", " "]) | st.text(max_size=3)


@settings(max_examples=300)
@given(st.lists(st.lists(PIECES, min_size=1, max_size=7).map("".join).filter(bool), max_size=4, unique=True))
@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_no_name_leads_out_of_the_archive(names):
    for member in read_archive(archive_of(*(zipfile.ZipInfo(f"{name}x") for name in names if "\0" not in name))):
        assert member.path.parts and not member.path.is_absolute() and ".." not in member.path.parts
        assert "\\" not in str(member.path) and unicodedata.is_normalized("NFC", str(member.path))


@settings(max_examples=500)
@given(st.lists(st.tuples(st.integers(0, 1000), st.integers(0, 255)), min_size=1, max_size=5))
def test_a_damaged_archive_gives_sound_files_problems_or_an_archive_error(changes):
    data = bytearray(archive_of("Ada/1.jpg", "Zoë/2.jpg").getvalue())
    for place, value in changes:
        data[place % len(data)] = value
    try:
        members = list(read_archive(io.BytesIO(data)))
    except ArchiveError as error:
        assert str(error).endswith(".")
    else:
        assert all(member.data == b"content" * 20 or member.problem for member in members)
