import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_page(browser):
    """Opens a file in a fresh profile, offline. Any error or request of the page fails the test."""
    contexts, faults = [], []

    def open_page(path, **device):
        contexts.append(browser.new_context(offline=True, **device))
        tab = contexts[-1].new_page()
        tab.on("pageerror", faults.append)
        tab.on("console", lambda said: said.type == "error" and faults.append(said.text))
        tab.on("request", lambda asked: asked.url.startswith("http") and faults.append(asked.url))
        tab.goto(path.as_uri())
        return tab

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
