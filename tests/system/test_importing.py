"""Bringing data in, and tending it, in Chromium."""

import shutil

import pytest
from playwright.sync_api import expect

from tests import drawn, fake_archive
from tests.running import Commands, Server
from tests.system.browsing import click, ready

FILES = 1100  # More than one request may hold.


@pytest.fixture(scope="module")
def archive():
    with fake_archive.serving(fake_archive.drawn_images(16)) as fake:
        yield fake


@pytest.fixture(scope="module")
def home_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def server(home_folder, archive):
    with Server(Commands(home_folder, PROTOLOUPE_ARCHIVE_URL=archive.url)) as running:
        yield running


def drop(page, *paths):
    ready(page.locator("#zone"))
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    browser = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 300, "data": data})


def test_a_dropped_folder_is_asked_about_imported_tended_and_deleted(
    page, server, home_folder, tmp_path
):
    folder, rows = tmp_path / "clinic", ["photo;first;second"]
    for name in ("mel", "nv"):
        drawn.save(drawn.lesion(name)[0], tmp_path / f"{name}.png")
    (folder / "deep").mkdir(parents=True)
    for number in range(FILES):
        name = ("mel", "nv")[number % 2]
        shutil.copy(tmp_path / f"{name}.png", folder / f"deep/p{number}.png")
        rows.append(f"p{number};<b>{name[0]};other")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    page.goto(server.link)
    click(page, "Import images", "link")

    drop(page, folder, tmp_path / "labels.csv")
    expect(page.get_by_role("status")).to_contain_text("1,101 files")
    page.get_by_label("Name for the data set").first.fill("clinic")
    click(page, "Upload and check")
    ready(page.get_by_role("radio", name="first")).check()
    click(page, "Use this column")
    expect(page.get_by_role("list", name="Samples").locator("img")).to_have_count(12)
    click(page, "Import 1,100 images")

    expect(page.get_by_text("Duplicates: 2 files")).to_be_visible()
    ready(page.get_by_text("Labels and their classes")).click()
    page.get_by_label("“<b>m”").fill("melanoma")
    click(page, "Save the classes")
    expect(page.get_by_role("row", name="melanoma")).to_contain_text("550")
    click(page, "Show them", "link")
    with page.expect_navigation():
        click(page, "Exclude")
    click(page, "clinic", "link")
    expect(page.get_by_role("link", name="1 excluded")).to_be_visible()
    click(page, "Delete…", "link")
    expect(page.get_by_text("1,100 images")).to_be_visible()
    click(page, "Delete it")
    expect(page.get_by_role("link", name="Get a starter set")).to_be_visible()
    assert not [*home_folder.glob("files/*/*"), *home_folder.glob("imports/*")]


def test_a_failed_or_cancelled_import_leaves_nothing(page, server, home_folder, tmp_path):
    (tmp_path / "broken.zip").write_text("not a zip")
    page.goto(server.link)
    click(page, "Import images", "link")
    drop(page, tmp_path / "broken.zip")
    click(page, "Upload and check")
    expect(page.get_by_role("alert").filter(has_text="broken.zip is not a zip")).to_be_visible()
    assert not list(home_folder.glob("imports/*"))

    with page.expect_navigation():  # Or the file may land on the page that is leaving.
        click(page, "Start again")
    page.route("**/files", lambda route: None)  # It never arrives.
    drop(page, tmp_path / "broken.zip")
    click(page, "Upload and check")
    click(page, "Cancel")
    expect(page.get_by_role("alert").filter(has_text="was cancelled")).to_be_visible()
    assert not list(home_folder.glob("imports/*"))


def test_the_starter_set_shows_its_size_and_keeps_its_credit(page, server):
    page.goto(server.link)
    click(page, "Get a starter set", "link")
    expect(page.get_by_role("status")).to_contain_text("32 images")
    click(page, "Download")
    click(page, "Import 32 images")
    expect(page.get_by_text("A clinic, a city, CC-BY-NC: 32 images")).to_be_visible()
    (dataset,) = server.get("/datasets")
    server.api.delete(f"/datasets/{dataset['id']}").raise_for_status()
