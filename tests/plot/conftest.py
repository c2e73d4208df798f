import os
import shutil

import matplotlib
import pytest
from matplotlib import pyplot
from playwright.sync_api import sync_playwright

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="package")
def browser():
    if not (path := shutil.which("chromium")):
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("chromium is not on PATH")
    offline = [
        "--disable-background-networking",
        "--disable-quic",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", *offline])


@pytest.fixture(params=[360, 1100], ids=["phone", "desktop"])
def visit(browser, tmp_path, request):
    """Opens HTML as a file, and checks afterwards that it raised nothing and loaded nothing."""
    page, file, requests, errors = browser.new_page(), tmp_path / "page.html", [], []
    page.set_viewport_size({"width": request.param, "height": 740})
    page.set_default_timeout(120_000)
    page.on("request", lambda sent: requests.append(sent.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))

    def visit(html):
        file.write_text(html, "utf-8")
        page.goto(file.as_uri())
        return page

    yield visit
    page.close()
    assert (set(requests), errors) == ({file.as_uri()}, [])
