"""Masks, sweeps and comparisons in Chromium."""

import io
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

from ml.images import read_mask
from tests import drawn
from tests.running import Server
from tests.system.browsing import click, ready


def test_masks_are_made_judged_and_mended_by_mouse_and_touch(page, trained, tmp_path):
    folder = drawn.collection(tmp_path / "bare", counts=[("train", 2)])
    shutil.rmtree(folder / "masks")
    trained.json("import", folder, "--name", "bare")
    with Server(trained) as server:
        page.goto(server.link)
        page.goto(f"{server.url}/datasets/2")
        click(page, "Make and check masks", "link")
        click(page, "Make the 4 missing masks")
        expect(page.get_by_text("0 given, 4 automatic, 0 missing")).to_be_visible()
        click(page, "Reject")
        expect(page.get_by_role("button", name="Reject", pressed=True)).to_have_count(1)
        page.get_by_role("link", name="Mend", exact=True).last.click()
        box = ready(page.locator("canvas[data-ready]")).bounding_box()
        address = page.url.removeprefix(server.url)
        before = read_mask(io.BytesIO(server.api.get(address).content))

        def at(x, y):
            return {"x": box["x"] + x / 120 * box["width"], "y": box["y"] + y / 90 * box["height"]}

        page.mouse.click(**at(110, 80))
        page.keyboard.press("z")
        page.mouse.move(**at(6, 6))
        page.mouse.down()
        page.mouse.move(**at(30, 6))
        page.mouse.up()
        page.keyboard.press("e")
        screen = page.context.new_cdp_session(page)
        for kind, points in (("Start", [at(55, 45)]), ("Move", [at(65, 45)]), ("End", [])):
            screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        with page.expect_navigation():
            click(page, "Save")

        after = read_mask(io.BytesIO(server.api.get(address).content))
        places = (6, 18), (45, 60), (80, 110)
        assert [before[place] for place in places] == [False, True, False]
        assert [after[place] for place in places] == [True, False, False]
        assert np.mean(before != after) < 0.06
        assert server.get("/datasets/2/masks?show=rejected")["total"] == 1

        # Its images are the run's own, so the answer shows that the button reached the API.
        for path in ("/runs/1/results", "/comparison?run=1"):
            page.goto(server.url + path)
            click(page, "Evaluate")
            expect(page.get_by_role("alert")).to_contain_text("among the model's training images")


@pytest.mark.slow
def test_a_sweep_from_its_form_to_an_exported_table(page, trained, collection):
    with Server(trained) as server:
        page.goto(server.link)
        click(page, "Run a sweep", "link")
        click(page, "Fill in the paper's grid")
        expect(page.get_by_role("status")).to_contain_text("445 runs, in roughly")
        page.goto(page.url)
        ready(page.get_by_label("black box")).check()
        for objective in ("L_P + L_R", "L_P Prototypes"):
            page.get_by_label(objective).uncheck()
        page.get_by_label("ResNet-18").first.check()
        page.get_by_label("basal cell carcinoma").uncheck()
        page.get_by_text("Advanced", exact=True).click()
        page.get_by_label("Settings").fill("main.epochs=2 encoder.size=128")
        click(page, "Start the sweep")

        expect(page.get_by_text("Done: 2 of 2 runs finished")).to_be_visible()
        click(page, "Compare the chosen runs", "link")
        expect(page.locator("#figures tbody th")).to_contain_text(["black box", "L_P + L_M"])
        expect(page.locator("#settings")).to_contain_text("encoder.frozen")
        expect(page.locator(".strip img")).to_have_count(18)
        with page.expect_download() as download:
            click(page, "LaTeX", "link")
        assert r"ResNet-18, L\_P + L\_M" in download.value.path().read_text()

        page.goto(f"{server.url}/runs/2/results")
        ready(page.locator("[type=file]")).set_input_files(collection / "images/nv_18.png")
        expect(page.locator(".call")).to_be_visible()
        expect(page.get_by_text("it gives an answer, and no reasons")).to_be_visible()
