import io
import resource
import struct
import subprocess
import sys
import zipfile
import zlib
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image

from recovery import images
from recovery.images import PhotoError, check_photo, encode_photo, find_photos, load_photo
from tests.recovery.photo_files import COLOUR, GREY, oriented, saved, wide_gamut

PORTRAIT = Image.open(Path(images.__file__).parent / "demo/gallery/Birch_Demo/front.jpg").resize((160, 192))
KINDS = COLOUR | GREY


@cache
def file_of(kind):
    return KINDS[kind](PORTRAIT)


def difference(pixels, image):
    return np.abs(pixels.astype(int) - np.asarray(image.convert("RGB"))).mean()


def png_header(width, height):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(bytes(100_000)))


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_file_gives_the_upright_srgb_picture(kind):
    photo = load_photo(file_of(kind))
    assert photo.pixels.dtype == np.uint8 and photo.pixels.flags.c_contiguous
    assert difference(photo.pixels, PORTRAIT.convert("L") if kind in GREY else PORTRAIT) < 3.5
    assert photo.grey == (kind in GREY)
    assert photo.lost is None or (kind == "no end marker" and photo.lost.mean() < 0.1)
    assert check_photo(file_of(kind)).startswith("image/")


def test_a_wide_gamut_profile_is_applied():
    vivid = Image.new("RGB", (32, 32), (200, 40, 30))
    data = wide_gamut(vivid)
    assert difference(np.asarray(Image.open(io.BytesIO(data))), vivid) > 15
    assert difference(load_photo(data).pixels, vivid) < 3


@pytest.mark.parametrize("orientation", range(1, 9))
def test_strips_and_transparency_turn_with_the_picture(orientation, monkeypatch):
    monkeypatch.setattr(images, "STRIP_PIXELS", 5000)
    rgba = np.array(PORTRAIT.convert("RGBA"))
    rgba[10:50, 20:40, 3] = 0
    photo = load_photo(oriented(Image.fromarray(rgba), orientation, "PNG"))
    assert np.array_equal(photo.lost, rgba[..., 3] == 0)
    assert np.array_equal(photo.pixels, rgba[..., :3] * ~photo.lost[..., None])


@pytest.mark.parametrize("kind", ["orientation 1", "orientation 6", "CMYK JPEG", "grey"])
@pytest.mark.parametrize("padding", [0, 4096])
def test_a_truncated_jpeg_marks_what_is_missing_and_keeps_the_rest(kind, padding):
    data = file_of(kind)
    whole, cut = load_photo(data), load_photo(data[: len(data) * 6 // 10] + bytes(padding))
    assert 0.25 < cut.lost.mean() < 0.7
    assert np.abs(cut.pixels.astype(int) - whole.pixels)[~cut.lost].max() <= 2


def test_a_truncated_progressive_jpeg_is_whole_but_coarser():
    data = file_of("progressive")
    photo = load_photo(data[: len(data) // 2])
    assert photo.lost is None and difference(photo.pixels, PORTRAIT) < 8


def test_every_kind_of_source_gives_the_same_pixels(tmp_path):
    data, path = saved(PORTRAIT, "PNG"), tmp_path / "wrong.JPG"
    path.write_bytes(data)
    for source in (path, str(path), data, io.BytesIO(data), PORTRAIT, np.asarray(PORTRAIT), load_photo(data)):
        assert np.array_equal(load_photo(source).pixels, PORTRAIT)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"", "empty"),
        (b"%PDF-1.7 and so on", "not a picture"),
        (saved(PORTRAIT, "EPS"), "not a picture"),
        (saved(PORTRAIT)[:200], "damaged"),
        (saved(PORTRAIT, "PNG")[:5000], "damaged"),
        (png_header(20_000, 13_000), "250 megapixels"),
        (png_header(100_000, 100_000), "250 megapixels"),
        (png_header(40_000, 10), "32,000 pixels"),
        ("no/such/file.jpg", "No such file"),
        (np.zeros((4, 4, 3)), "uint8"),
        (np.zeros((4, 4, 5), np.uint8), "shape"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_a_plain_message(source, message):
    with pytest.raises(PhotoError, match=message):
        load_photo(source)


@settings(max_examples=400)
@given(
    kind=st.sampled_from(sorted(KINDS)),
    changes=st.lists(st.tuples(st.integers(0, 700) | st.integers(0, 10**5), st.integers(0, 255)), max_size=6),
    kept=st.just(1.0) | st.floats(0, 1),
)
@pytest.mark.filterwarnings("ignore")
def test_a_damaged_file_gives_a_sound_photo_or_a_photo_error(kind, changes, kept):
    data = bytearray(file_of(kind))
    for place, value in changes:
        data[place % len(data)] = value
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(images, "MAX_PIXELS", 2_000_000)
        try:
            photo = load_photo(bytes(data[: int(kept * len(data))]))
        except PhotoError as error:
            assert str(error).endswith(".")
        else:
            assert photo.pixels.dtype == np.uint8 and photo.pixels.shape == (photo.height, photo.width, 3)
            assert photo.lost is None or photo.lost.shape == photo.pixels.shape[:2]


REFUSALS = """
import sys
from recovery.archives import ArchiveError, read_archive
from recovery.images import PhotoError, load_photo
for path in sys.argv[1:]:
    try:
        print([member.problem for member in read_archive(path)] if path.endswith("zip") else load_photo(path))
    except (ArchiveError, PhotoError) as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_input_past_the_limits_is_refused_within_400_mb_and_10_cpu_seconds(tmp_path):
    (tmp_path / "bomb.png").write_bytes(png_header(16_000, 16_000))
    with (tmp_path / "long.jpg").open("wb") as file:
        file.write(saved(PORTRAIT))
        file.truncate(5_000_000_000)
    for name, count, size in [("many", 100_001, 0), ("wide", 201, 100_000_000), ("one", 1, 100_000_001)]:
        with zipfile.ZipFile(tmp_path / f"{name}.zip", "w") as archive:
            archive.writestr("0.jpg", b"")
            for number in range(1, count):
                archive.filelist.append(entry := zipfile.ZipInfo(f"{number}.jpg"))
                entry.header_offset = entry.CRC = 0
            for entry in archive.filelist:
                entry.file_size = size

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (400_000_000, 400_000_000))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    expected = {"bomb.png": "250 megapixels", "long.jpg": "100 MB", "many.zip": "100,000 files"}
    expected |= {"wide.zip": "20 GB", "one.zip": "100 MB"}
    command = [sys.executable, "-c", REFUSALS, *(str(tmp_path / name) for name in expected)]
    lines = subprocess.run(command, preexec_fn=cap, check=True, capture_output=True, text=True).stdout.splitlines()
    assert all(limit in line for limit, line in zip(expected.values(), lines, strict=True)), lines


def test_folders_are_searched_by_extension_and_content_without_junk_or_loops(tmp_path):
    wanted = ["a/1.JPG", "a/b/no extension", "a/broken.png", "李/2.heic"]
    for name in [*wanted, "a/._1.JPG", "__MACOSX/a/1.JPG", "a/Thumbs.db", ".cache/3.jpg", "a/notes.txt"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(b"text" if name.endswith(("txt", "png")) else file_of("grey"))
    (tmp_path / "a/b/loop").symlink_to(tmp_path)
    assert find_photos([tmp_path, tmp_path / wanted[0]]) == [tmp_path / name for name in wanted]


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
def test_derived_pictures_carry_no_location_and_a_reconstruction_is_labelled(format):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitudeRef] = "N"
    pixels = load_photo(saved(PORTRAIT, exif=exif)).pixels
    plain, labelled = encode_photo(pixels, format, longest=96), encode_photo(pixels, format, reconstruction=True)
    assert not Image.open(io.BytesIO(plain)).getexif()
    assert load_photo(plain).pixels.shape == (96, 80, 3) and not load_photo(plain).reconstruction
    assert load_photo(labelled).reconstruction and b"compositeWithTrainedAlgorithmicMedia" in labelled
