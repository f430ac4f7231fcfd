"""What a user does in the browser, and the accessibility check."""

import base64
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

import recovery

DEMO = Path(recovery.__file__).parent / "demo"
PASSWORD = "correct horse 9"
HAND_OVER = """([kind, name, data]) => {
  const transfer = new DataTransfer();
  transfer.items.add(new File([Uint8Array.from(atob(data), (letter) => letter.charCodeAt(0))], name));
  const options = { bubbles: true, cancelable: true, dataTransfer: transfer, clipboardData: transfer };
  if (kind === "paste") document.body.dispatchEvent(new ClipboardEvent(kind, options));
  else for (const type of ["dragover", "drop"]) document.body.dispatchEvent(new DragEvent(type, options));
}"""


def accessible(page):
    """No serious finding by axe, in light or in dark, and nothing wider than a phone."""
    page.wait_for_load_state()
    findings = Axe().run(page).response["violations"]
    desktop = page.viewport_size
    page.emulate_media(color_scheme="dark", reduced_motion="reduce")
    page.set_viewport_size({"width": 360, "height": 740})
    findings += page.evaluate("axe.run({runOnly: ['color-contrast'], resultTypes: ['violations']})")["violations"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.emulate_media(color_scheme="light")
    page.set_viewport_size(desktop)
    serious = [found for found in findings if found["impact"] in ("serious", "critical")]
    assert not [(found["id"], [node["html"] for node in found["nodes"]]) for found in serious]


def click(page, name):
    """The first button or link with this name."""
    choices = page.get_by_role("button", name=name, exact=True).or_(page.get_by_role("link", name=name, exact=True))
    choices.first.click()
    page.wait_for_load_state()


def sees(page, text):
    expect(page.get_by_text(text).filter(visible=True).first).to_be_visible()


def create_owner(page, site):
    page.goto(site.setup_link())
    page.get_by_label("User name").fill("owner")
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Repeat it").fill(PASSWORD)
    click(page, "Create account")
    sees(page, "Load the demo")


def create_gallery(page, site, name):
    """Ends on its page for enrolling, and returns its address."""
    page.goto(f"{site.url}/galleries/new/")
    page.get_by_label("Name").fill(name)
    click(page, "Create gallery")
    page.wait_for_url("**/enroll/")
    return page.url.removesuffix("enroll/")


def choose(page, *files):
    page.get_by_label("Choose files").set_input_files(files)


def hand_over(page, kind, path):
    """`paste` or `drop` a file."""
    page.evaluate(HAND_OVER, [kind, path.name, base64.b64encode(path.read_bytes()).decode()])


def folder(root, files):
    """A folder made of {path: a demo file's path, or bytes}."""
    for name, source in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(source if isinstance(source, bytes) else (DEMO / source).read_bytes())
    return root


def enrol(page, root, *names):
    """Some of the demo's people, from the page for enrolling."""
    folder(root, {f"{name}/front.jpg": f"gallery/{name}_Demo/front.jpg" for name in names})
    page.get_by_label("Choose a folder").set_input_files(root)
    sees(page, "Finished")


def drag(page, element, start, end):
    """From and to fractions of the element's size."""
    element.scroll_into_view_if_needed()
    box = element.bounding_box()
    (x0, y0), (x1, y1) = ((box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in (start, end))
    page.mouse.move(x0, y0)
    page.mouse.down()
    page.mouse.move(x1, y1, steps=3)
    page.mouse.up()


def download(page, name):
    with page.expect_download() as pending:
        click(page, name)
    return pending.value.path().read_bytes()
