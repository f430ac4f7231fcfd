import json
import shutil
import sqlite3

import pytest
from PIL import Image

from recovery import identify as engine
from recovery.commands import evaluate, identify
from recovery.evaluation.rates import Trial, cmc, det, rates
from recovery.identify import cache, folders
from recovery.images import load_photo, save_photo

pytestmark = pytest.mark.usefixtures("home")


@pytest.fixture
def people(demo, tmp_path):
    for name in ("Alder", "Birch", "Cedar"):
        (tmp_path / "people" / f"{name}_Demo").mkdir(parents=True)
        shutil.copy(demo / f"gallery/{name}_Demo/front.jpg", tmp_path / "people" / f"{name}_Demo")
    return tmp_path / "people"


@pytest.fixture
def described(monkeypatch):
    """The gallery photos that were opened."""
    paths = []
    monkeypatch.setattr(folders, "load_photo", lambda path: paths.append(path) or load_photo(path))
    return paths


def load(folder):
    return folders.load_gallery(folder, engine.load_descriptor())


def stored(home):
    database = sqlite3.connect(home / "cache" / cache.FILE)
    (count,) = database.execute("SELECT count(*) FROM features").fetchone()
    database.close()
    return count


@pytest.mark.parametrize("method", ["default", "paper"])
def test_json_has_a_line_for_each_photo_and_goes_on_past_bad_ones(people, demo, tmp_path, capsys, method):
    (tmp_path / "text.jpg").write_text("no picture")
    Image.new("RGB", (90, 90), "white").save(tmp_path / "wall.png")
    photos = [str(path) for path in (tmp_path / "text.jpg", tmp_path / "wall.png", tmp_path / "gone.jpg")]
    photos.append(str(demo / "probes/Birch_Demo/birch-bare.jpg"))
    assert identify.main(["--gallery", str(people), *photos, "--json", "--method", method]) == 0
    text, wall, gone, birch = lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [line["photo"] for line in lines] == photos
    assert set(text) == set(gone) == {"photo", "error"}
    assert wall["faces"] == []
    (face,) = birch["faces"]
    assert len(face["landmarks"]) == 68
    assert face["candidates"][0]["name"] == "Birch Demo"
    assert face["candidates"][0]["photos"] == [str(people / "Birch_Demo/front.jpg")]


def test_plain_output_names_the_person_and_fails_only_if_every_photo_does(people, capsys):
    assert identify.main(["--gallery", str(people), str(people / "Cedar_Demo")]) == 0
    assert "front.jpg: Cedar Demo (match" in capsys.readouterr().out
    assert identify.main(["--gallery", str(people), "gone\x1b.jpg"]) == 1
    assert "gone?.jpg: This file cannot be read" in capsys.readouterr().err


@pytest.mark.parametrize(("folder", "cause"), [("gone", "is not a folder"), ("people/Alder_Demo", "has no subfolder")])
def test_a_wrong_gallery_folder_is_refused_with_the_cause(people, capsys, folder, cause):
    with pytest.raises(SystemExit, match="2"):
        identify.main(["--gallery", str(people.parent / folder), str(people)])
    assert cause in capsys.readouterr().err


def test_what_cannot_be_enrolled_as_it_is_gets_a_note_on_every_run(people, demo):
    shutil.copy(demo / "group.jpg", people / "Alder_Demo")
    shutil.copy(demo / "group.jpg", people / "loose.jpg")
    (people / "Birch_Demo/empty.jpg").touch()
    (people / "Birch_Demo/._front.jpg").write_text("left by macOS")
    save_photo(load_photo(people / "Cedar_Demo/front.jpg").pixels, people / "Cedar_Demo/a.png", reconstruction=True)
    for _ in range(2):
        gallery, notes = load(people)
        assert len(gallery) == 4
        for note, words in zip(
            notes, ["no person's subfolder", "faces, the", "is empty", "reconstruction"], strict=True
        ):
            assert words in note


def test_folder_names_that_differ_in_spelling_only_are_one_person():
    assert {folders.person_name(name) for name in ("Zoë_Li", "Zoe\u0308 Li", " Zoë  Li")} == {"Zoë Li"}


def test_features_are_cached_by_content(people, demo, described):
    load(people)
    moved = people.rename(people.with_name("moved"))
    (moved / "Alder_Demo").rename(moved / "Renamed")
    shutil.copy(demo / "gallery/Birch_Demo/left.jpg", moved / "Birch_Demo/front.jpg")
    assert "Renamed" in load(moved)[0].names
    assert described[3:] == [moved / "Birch_Demo/front.jpg"]


def test_features_of_deleted_photos_are_erased(people, home):
    load(people)
    assert stored(home) == 3
    shutil.rmtree(people / "Alder_Demo")
    load(people)
    assert stored(home) == 2
    assert b"Alder" not in (home / "cache" / cache.FILE).read_bytes()


def test_a_damaged_cache_is_started_anew(people, home):
    (home / "cache").mkdir(parents=True)
    (home / "cache" / cache.FILE).write_bytes(b"not a database" * 100)
    assert len(load(people)[0]) == stored(home) == 3


def test_evaluate_gives_each_condition_its_figures_and_draws_both_plots(crops, tmp_path, capsys):
    for person, pictures in enumerate(crops):
        places = [f"gallery/P_{person}"] * 3 * (person < 10) + [f"probes/{one}/p {person}" for one in ("day", "night")]
        for number, place in enumerate(places):
            (tmp_path / place).mkdir(parents=True, exist_ok=True)
            save_photo(pictures[number], tmp_path / place / f"{number}.png")
    options = ["--gallery", str(tmp_path / "gallery"), "--cropped", "--json", "--out", str(tmp_path / "out")]
    assert evaluate.main([*options, str(tmp_path / "probes")]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert list(figures) == ["day", "night"]
    assert figures["day"].items() >= {"enrolled": 10, "strangers": 2, "rank1": 100, "tpir_at_1pct": None}.items()
    assert [Image.open(path).size for path in (tmp_path / "out").iterdir()] == [(960, 660)] * 2
    evaluate.main([*options, str(tmp_path / "probes/day")])
    assert json.loads(capsys.readouterr().out) == {"all": figures["day"]}


def test_rates_and_curves_count_as_defined():
    known = [Trial(True, True, 1, 5, True), Trial(True, True, 1, 0.5, False), Trial(True, True, 2, 3, True)]
    trials = [*known, Trial.of("Ada", True, {"error": ""})]
    trials += [Trial(False, True, float("inf"), score / 100, score == 199) for score in range(200)]
    expected = {"rank1": 50, "tpir_at_1pct": 25, "named_right": 25, "named_wrong": 25, "strangers_named": 0.5}
    assert rates(trials).items() >= expected.items()
    assert cmc(trials)[:3].tolist() == [0.5, 0.75, 0.75]
    strangers, missed = det(trials)
    assert (strangers[0], missed[0], strangers[-1], missed[-1]) == (0.005, 0.75, 1, 0.5)
