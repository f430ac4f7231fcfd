"""Each test has a gallery of its own, on one server."""

import json
import shutil

import pytest
from PIL import Image
from playwright.sync_api import expect

from recovery.images import load_photo
from tests.e2e.pages import steps
from tests.e2e.pages.steps import DEMO, accessible, choose, click, download, drag, enrol, folder, hand_over, sees

PROBES = DEMO / "probes"


@pytest.fixture(scope="module")
def cookies(site, browser):
    with browser.new_context() as context:
        steps.create_owner(context.new_page(), site)
        return context.cookies()


@pytest.fixture
def page(page, cookies):
    page.context.add_cookies(cookies)
    return page


@pytest.fixture
def gallery(page, site, request):
    return steps.create_gallery(page, site, request.node.name)


def test_enrolling(page, gallery, tmp_path):
    accessible(page)
    files = {"Alder/1.jpg": "gallery/Alder_Demo/front.jpg", "李/group.jpg": "group.jpg"}
    files |= {f"Alder/broken {number}.jpg": b"no picture" for number in range(110)}
    page.get_by_label("Choose a folder").set_input_files(folder(tmp_path / "many", files))
    expect(page.get_by_role("status")).to_have_text("Finished 112 files")
    accessible(page)
    click(page, "Pick the face")
    sees(page, "Which one is 李?")
    accessible(page)
    page.keyboard.press("2")
    expect(page.locator(".tile", has_text="李")).to_be_visible()

    click(page, "Enroll more")
    zipped = folder(tmp_path / "zipped", {"Team/Birch/1.jpg": "gallery/Birch_Demo/front.jpg"})
    choose(page, shutil.make_archive(zipped, "zip", zipped))
    expect(page.locator(".tile")).to_contain_text("Birch")

    click(page, "Enroll more")
    hand_over(page, "paste", DEMO / "gallery/Alder_Demo/front.jpg")
    page.get_by_label("Name").fill("Twin")
    page.keyboard.press("Enter")
    sees(page, "The same photo is enrolled for someone else")

    click(page, "Twin")
    click(page, "Use the camera")
    click(page, "Take the photo")
    sees(page, "No face was found")

    click(page, "People")
    page.get_by_label("Search people").fill("twi")
    expect(page.locator(".people li")).to_have_count(1)
    page.locator(".people a").click()
    accessible(page)
    click(page, "Merge")
    page.get_by_label("Search people").fill("ald")
    page.keyboard.press("Enter")
    click(page, "Merge")
    sees(page, "The two are one person now")

    click(page, "People")
    click(page, "Import details")
    (tmp_path / "people.csv").write_text("Name;Id;Consent\r\nAlder;007;Signed\r\n;;No name\r\n")
    page.get_by_label("CSV file").set_input_files(tmp_path / "people.csv")
    click(page, "Import")
    sees(page, "neither a name nor an id")
    accessible(page)
    click(page, "See the people")
    expect(page.locator(".people b")).to_have_text(["Alder", "Birch", "李"])
    accessible(page)


def test_analysing_and_correcting(page, gallery, tmp_path):
    enrol(page, tmp_path / "people", "Birch", "Iris")
    click(page, "Analyse photos")
    Image.new("RGB", (300, 200), "teal").save(tmp_path / "wall.png")
    choose(page, PROBES / "Iris_Demo/iris-lost.png", PROBES / "Birch_Demo/birch-bare.jpg", tmp_path / "wall.png")
    sees(page, "Finished")
    sees(page, "No face was found")
    accessible(page)
    page.get_by_label("Hidden share").select_option("none")
    expect(page.locator(".tile")).to_have_count(1)
    assert [face["photo"] for face in json.loads(download(page, "JSON"))["results"]] == ["birch-bare.jpg"]
    page.get_by_label("Hidden share").select_option("")
    page.get_by_title("iris-lost.png").click()

    accessible(page)
    for label, layer in {"Triangle mask": "triangles", "Residual mask": "residual", "Region": "compared"}.items():
        expect(page.locator(f".layer-{layer}")).to_be_hidden()
        page.get_by_role("checkbox", name=label).check()
        expect(page.locator(f".layer-{layer}")).to_be_visible()
    page.get_by_role("slider").press("Home")
    expect(page.locator("before-after")).to_have_css("--split", "0%")
    assert load_photo(download(page, "Restored photo")).reconstruction
    first_mask = load_photo(download(page, "Mask")).pixels > 0

    click(page, "Edit the mask")
    drag(page, page.locator("canvas"), (0.3, 0.38), (0.7, 0.38))
    click(page, "Run again")
    sees(page, "Mask painted")
    painted = load_photo(download(page, "Mask")).pixels > 0
    assert painted[first_mask].all()
    assert painted.sum() > 1.1 * first_mask.sum()
    click(page, "Turn right")
    sees(page, "Turned by 90°")
    page.get_by_role("link", name="First analysis").click()
    sees(page, "This is an earlier run")
    click(page, "Report")
    sees(page, "SHA-256")
    accessible(page)

    click(page, "Back")
    click(page, "Next photo")
    sees(page, "draw a box round it")
    click(page, "Add a missed face")
    drag(page, page.locator("svg.whole"), (0.4, 0.3), (0.6, 0.7))
    click(page, "Run with this box")
    expect(page.locator(".layer-landmarks circle")).to_have_count(68)


def test_restoring_and_comparing_need_no_gallery(page, site):
    page.goto(f"{site.url}/restore/")
    hand_over(page, "drop", PROBES / "Gorse_Demo/gorse-lost.png")
    sees(page, "missing from the file")
    expect(page.locator("before-after")).to_be_visible()
    click(page, "Compare")
    page.get_by_label("First photo").set_input_files(DEMO / "gallery/Birch_Demo/front.jpg")
    hand_over(page, "paste", PROBES / "Birch_Demo/birch-bare.jpg")
    accessible(page)
    page.get_by_role("button", name="Compare").click()
    sees(page, "Very likely the same person")
    accessible(page)


def test_reviewing(page, gallery, tmp_path):
    enrol(page, tmp_path / "people", "Birch", "Cedar")
    click(page, "Analyse photos")
    Image.open(DEMO / "strangers/stranger-bare.jpg").rotate(4).save(tmp_path / "again.jpg")
    choose(page, PROBES / "Birch_Demo/birch-bare.jpg")
    sees(page, "What is hidden")

    page.goto(f"{gallery}review/")
    sees(page, "Birch?")
    accessible(page)
    for keys, said in (("y", "Confirmed as Birch"), ("n", "Not Birch"), ("s", "Marked as a stranger")):
        page.keyboard.press(keys)
        sees(page, said)
        page.keyboard.press("u")
        sees(page, "Undone")
    page.keyboard.press("p")
    page.keyboard.type("ced\n")
    sees(page, "Confirmed as Cedar")
    sees(page, "Nothing to review")
    page.keyboard.press("u")
    sees(page, "Undone")
    click(page, "Person by person")
    sees(page, "Which of these are Birch?")
    accessible(page)
    page.get_by_role("checkbox").check()
    page.keyboard.press("y")
    sees(page, "Confirmed 1 face as Birch")

    click(page, "Photos")
    choose(page, DEMO / "strangers/stranger-bare.jpg", tmp_path / "again.jpg", DEMO / "gallery/Hazel_Demo/front.jpg")
    sees(page, "Finished")
    click(page, "Unknown")
    expect(page.locator(".ticks li")).to_have_count(2)
    accessible(page)
    page.get_by_label("Name").fill("Rowan")
    click(page, "Name them")
    sees(page, "Confirmed 2 faces as Rowan")
    click(page, "Review them")
    page.keyboard.press("e")
    page.keyboard.type("Hazel\n")
    sees(page, "Enrolled as Hazel")
    click(page, "Match again")
    sees(page, "matched against everyone")
    click(page, "People")
    page.get_by_role("link", name="Rowan").click()
    expect(page.locator("a.tile")).to_have_count(2)
    assert download(page, "CSV").count(b'"confirmed","Rowan"') == 2


def test_members_the_log_and_deletion(page, gallery, site, browser, tmp_path):
    stored = set((site.home / "media").rglob("*.*"))
    enrol(page, tmp_path / "people", "Birch", "Cedar")
    page.goto(f"{site.url}/accounts/")
    page.get_by_label("User name").fill("vera")
    click(page, "Create account")
    link = page.locator("#link").inner_text()
    click(page, "Done")
    accessible(page)
    with browser.new_context() as context:
        other = context.new_page()
        other.goto(link)
        accessible(other)
        other.get_by_label("New password").fill(steps.PASSWORD)
        other.get_by_label("Repeat it").fill(steps.PASSWORD)
        click(other, "Set password")
        sees(other, "Load the demo")
        assert other.goto(gallery).status == 404
        page.goto(f"{gallery}members/")
        click(page, "Add member")
        sees(page, "Saved vera")
        accessible(page)
        other.goto(gallery)
        expect(other.locator(".people li")).to_have_count(2)
        expect(other.get_by_role("link", name="Enroll people")).to_have_count(0)

    click(page, "People")
    page.get_by_role("link", name="Cedar").click()
    click(page, "Delete")
    click(page, "Delete person")
    expect(page.locator(".people b")).to_have_text(["Birch"])
    page.goto(f"{gallery}audit/")
    sees(page, "Deleted a person")
    accessible(page)
    click(page, "General")
    accessible(page)
    click(page, "Delete gallery")
    sees(page, "This cannot be undone")
    click(page, "Delete gallery")
    sees(page, "The gallery is deleted")
    accessible(page)
    assert set((site.home / "media").rglob("*.*")) == stored
