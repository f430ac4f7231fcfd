import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import recovery
from recovery.commands.recover import main, name_outputs
from recovery.images import load_photo
from recovery.restore.dictionaries import SETTING, load_dictionaries
from recovery.training import dictionaries

DEMO = Path(recovery.__file__).parent / "demo"
BARE = DEMO / "probes/Birch_Demo/birch-bare.jpg"
LOST = DEMO / "probes/Iris_Demo/iris-lost.png"


@pytest.fixture(autouse=True)
def in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def recover(*arguments, out="out"):
    return main([*map(str, arguments), "--out", out])


def results(stem):
    return load_photo(f"out/{stem}.png"), np.asarray(Image.open(f"out/{stem}.mask.png")) > 127


def save_mask(size=(400, 480), colour="white"):
    mask = Image.new("RGB", size)
    mask.paste(colour, (160, 275, 240, 320))
    mask.save("mask.png")
    return np.asarray(mask).any(2)


@pytest.mark.parametrize("method", ["default", "paper"])
def test_lost_data_is_filled_at_full_size_and_labelled(method):
    assert recover(LOST, "--method", method) == 0
    (restored, mask), given = results("iris-lost"), load_photo(LOST)
    assert restored.reconstruction
    assert restored.lost is None
    assert mask[given.lost].all()
    assert restored.pixels[given.lost].mean() > 100


def test_a_found_mask_is_taken_off():
    recover(DEMO / "probes/Alder_Demo/alder-mask.jpg")
    restored, mask = results("alder-mask")
    red, _, blue = restored.pixels[270:330, 160:240].astype(int).transpose(2, 0, 1)
    assert mask[270:330, 160:240].all()
    assert (red > blue).mean() > 0.99


def test_a_truncated_jpeg_gets_its_chin_back():
    Path("cut.jpg").write_bytes(BARE.read_bytes()[: int(BARE.stat().st_size * 0.72)])
    assert load_photo("cut.jpg").lost[325, 200]
    recover("cut.jpg")
    restored, mask = results("cut")
    assert mask[325, 200]
    assert not restored.lost[325, 200]
    assert restored.lost[-1].all()


def test_bad_files_get_a_message_and_the_rest_go_on(capsys):
    Path("photos/deep").mkdir(parents=True)
    Path("photos/broken.jpg").write_text("no picture")
    Image.new("RGB", (90, 60), "teal").save("photos/deep/wall.png")
    shutil.copy(LOST, "photos/deep")
    recover("photos")
    said = capsys.readouterr()
    assert "broken.jpg: This is not a picture" in said.err
    assert "wall.png: No face" in said.out
    assert sorted(p.name for p in Path("out").iterdir()) == [
        "iris-lost.mask.png",
        "iris-lost.png",
        "wall.mask.png",
        "wall.png",
    ]
    assert not results("wall")[1].any()


def test_two_inputs_never_share_an_output():
    paths = map(Path, ["x/a.jpg", "y/a.jpg", "x/A.png", "x/a.mask.jpg", "x/a-2.jpg", "b.c.jpg"])
    names = [path.name for path in name_outputs(list(paths), Path("out"))]
    assert names == ["a.png", "a-3.png", "A-4.png", "a.mask-2.png", "a-2.png", "b.c.png"]


def test_only_an_earlier_result_is_overwritten():
    shutil.copy(LOST, "a.png")
    for _ in range(2):
        recover(".", out=".")
    recover(shutil.copy(BARE, "a.jpg"), out=".")
    assert Path("a.png").read_bytes() == LOST.read_bytes()
    assert sorted(path.name for path in Path().iterdir()) == ["a-2.mask.png", "a-2.png", "a.jpg", "a.png"]


@pytest.mark.parametrize(("method", "colour"), [("default", "white"), ("paper", "red")])
def test_a_given_mask_takes_the_place_of_ours(method, colour):
    given = save_mask(colour=colour)
    recover(BARE, "--mask", "mask.png", "--method", method)
    restored, mask = results("birch-bare")
    np.testing.assert_array_equal(mask, given)
    assert (restored.pixels != load_photo(BARE).pixels)[given].mean() > 0.5


def test_a_mask_of_another_size_is_refused(capsys):
    save_mask((480, 400))
    assert recover(BARE, "--mask", "mask.png") == 1
    assert "The mask is 480x400 pixels, and this photo is 400x480." in capsys.readouterr().err


def test_like_draws_on_the_person_s_photos(capsys):
    recover(LOST)
    alone = results("iris-lost")[0].pixels
    recover(LOST, "--like", DEMO / "gallery/Iris_Demo")
    assert "from the known person's photos" in capsys.readouterr().out
    assert (results("iris-lost")[0].pixels != alone).any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([BARE, "--like", "empty"], "no usable photo of a face"),
        ([BARE, "--mask", "black.png"], "marks nothing"),
        ([BARE, "--mask", "absent.png"], "absent.png: This file cannot be read"),
        (["empty"], "no photos in empty"),
    ],
)
def test_bad_arguments_stop_the_run_before_it_writes(arguments, message, capsys):
    Path("empty").mkdir()
    Image.new("L", (400, 480)).save("black.png")
    with pytest.raises(SystemExit, match="2"):
        recover(*arguments)
    assert message in capsys.readouterr().err
    assert not Path("out").exists()


def test_dictionaries_from_the_user_s_own_faces_are_used_once_selected(monkeypatch):
    recover(LOST, "--method", "paper")
    shipped = results("iris-lost")[0].pixels
    Path("faces").mkdir()
    for photo in DEMO.glob("gallery/*/front.jpg"):
        shutil.copy(photo, f"faces/{photo.parent.name}.jpg")
    assert dictionaries.main(["--faces", "faces", "--out", "own.npz"]) == 0
    monkeypatch.setenv(SETTING, "own.npz")
    assert len(load_dictionaries()) == 1

    recover(LOST, "--method", "paper")
    own, mask = results("iris-lost")
    assert (own.pixels != shipped).any()
    assert own.pixels[mask].mean() > 100


def test_too_few_faces_make_no_dictionaries(capsys):
    assert dictionaries.main(["--faces", str(BARE.parent)]) == 1
    assert "10 are needed" in capsys.readouterr().err
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("setting", "message"), [("absent", "cannot be read"), (BARE, "not a file that"), ("later.npz", "later version")]
)
def test_unusable_dictionaries_are_named(setting, message, monkeypatch, capsys):
    np.savez("later.npz", format=2)
    monkeypatch.setenv(SETTING, str(setting))
    with pytest.raises(SystemExit, match="2"):
        recover(BARE)
    assert message in capsys.readouterr().err
