"""A real server with a real worker, and Chromium to drive it."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.servers import Installation, Redis, program
from webapp.ops.trial import QUIET_CHROMIUM

FAKE_CAMERA = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A new installation on the embedded stack, shared by a module's tests. It has no account yet."""
    with Installation(tmp_path_factory.mktemp("site") / "home") as installation:
        yield installation


@pytest.fixture(params=["embedded", "redis"])
def site_on_each_broker(request, tmp_path):
    """A new installation for one test, which runs on the embedded broker and again on Redis with two workers."""
    if request.param == "embedded":
        with Installation(tmp_path / "home") as installation:
            yield installation
    else:
        with Redis() as redis, Installation(tmp_path / "home", workers=2, env={"REDIS_URL": redis.url}) as installation:
            yield installation


@pytest.fixture(scope="module")
def browser():
    """By the module, because Django refuses to touch a database while Playwright's event loop runs."""
    chromium = program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET_CHROMIUM + FAKE_CAMERA)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """A page in a new profile. An uncaught exception or a console error, in `page.errors`, fails the test."""
    with browser.new_context() as context:
        page = context.new_page()
        page.errors = []
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        yield page
        assert not page.errors
