from playwright.sync_api import expect

from tests.e2e.pages.steps import DEMO, choose, click, create_gallery, create_owner, enrol, sees


def test_from_setup_to_a_result(site_on_each_broker, page, tmp_path):
    create_owner(page, site_on_each_broker)
    create_gallery(page, site_on_each_broker, "Staff")
    enrol(page, tmp_path / "people", "Alder", "Birch", "Cedar")
    click(page, "Analyse photos")
    page.evaluate("window.neverReloaded = true")
    (tmp_path / "notes.jpg").write_text("no picture")
    choose(page, DEMO / "probes/Alder_Demo/alder-mask.jpg", tmp_path / "notes.jpg")
    sees(page, "Finished")
    assert page.evaluate("window.neverReloaded")
    expect(page.locator(".files li")).to_contain_text("notes.jpg")

    page.locator("a.tile").click()
    expect(page.locator(".candidates li")).to_have_count(3)
    expect(page.locator(".candidates li").first).to_contain_text("Alder")
    expect(page.locator(".layer-landmarks circle")).to_have_count(68)
    expect(page.locator(".layer-mask")).to_be_visible()
    sees(page, "An estimate, not evidence")
    assert page.get_by_alt_text("hidden part estimated").evaluate(
        "image => image.decode().then(() => image.naturalWidth)"
    )

    picture = page.get_by_alt_text("The face as photographed").evaluate("image => image.src")
    page.get_by_label("Account: owner").click()
    click(page, "Sign out")
    sees(page, "Forgot your password?")
    assert page.request.get(picture, max_redirects=0).status == 302
