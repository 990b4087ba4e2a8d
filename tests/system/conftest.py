import pytest
from playwright.sync_api import expect, sync_playwright


@pytest.fixture
def page(chromium_path):
    """Its context opens further tabs. A script's error, in any of them, fails the test."""
    expect.set_options(timeout=120_000)
    problems = []

    def listen(said):
        # The browser also logs a refused choice, and a server that a test has stopped.
        expected = ("status of 400", "net::ERR_", "Failed to fetch")
        if said.type == "error" and not any(words in said.text for words in expected):
            problems.append(said.text)

    with sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=chromium_path).new_context()
        context.on("weberror", lambda failure: problems.append(failure.error))
        context.on("console", listen)
        context.on("dialog", lambda dialog: dialog.accept())
        yield context.new_page()
    assert problems == []
