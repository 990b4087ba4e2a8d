"""The whole loop in Chromium, on real images, through the real broker and workers."""

import base64
import csv
import re
import zipfile

import pytest
from playwright.sync_api import expect

from tests.running import Commands, Server
from tests.system.browsing import click, ready

PER_CLASS = {"train": 24, "val": 6, "test": 6}
DROP = """([content, name]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.fromBase64(content)], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.fixture
def subset(real_data, tmp_path):
    source = real_data / "ham10000"
    with (source / "metadata.csv").open() as table:
        rows = list(csv.DictReader(table))
    lines = ["image_id,dx,lesion_id,split"]
    with zipfile.ZipFile(tmp_path / "moles.zip", "w") as archive:
        for class_name in ("mel", "nv"):
            for split, count in PER_CLASS.items():
                for row in [r for r in rows if (r["dx"], r["split"]) == (class_name, split)][
                    :count
                ]:
                    name = row["image_id"]
                    for file in (f"images/{name}.jpg", f"masks/{name}_segmentation.png"):
                        archive.write(source / file, file)
                    lines.append(f"{name},{class_name},{row['lesion_id']},{split}")
        archive.writestr("images/broken.jpg", "not a picture")
        archive.writestr("metadata.csv", "\n".join(lines))
    return tmp_path / "moles.zip"


def import_zip(page, subset):
    click(page, "Import images", "link")
    ready(page.locator("#zone")).locator("#files").set_input_files(subset)
    click(page, "Upload and check")
    expect(page.get_by_text("Found 72 images and 72 masks")).to_be_visible()
    expect(page.get_by_role("row", name="broken.jpg")).to_contain_text("not an image")
    click(page, "Import 72 images")
    expect(page.get_by_role("heading", name="moles", exact=True)).to_be_visible()
    ready(page.get_by_label("Split")).select_option("test")
    expect(page.locator(".gallery img")).to_have_count(12)


def train(page):
    click(page, "Train on this data set", "link")
    ready(page.get_by_label("nevus")).uncheck()
    expect(page.get_by_role("alert")).to_contain_text("at least two classes")
    page.get_by_label("nevus").check()
    page.get_by_text("Advanced").click()
    expect(page.get_by_role("status")).to_contain_text("Ready to train on 48 images")
    page.get_by_label("Batch size").fill("8")
    click(page, "Start training")
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    expect(page.get_by_text("18 of the 18 whose image has a mask")).to_be_visible()
    expect(page.locator("#curves canvas")).to_have_count(2)


def review(page):
    click(page, "Review the prototypes", "link")
    expect(
        page.get_by_role("dialog").get_by_alt_text("Inside the lesion, enlarged")
    ).to_be_visible()
    click(page, "Start reviewing")
    for name in ("Keep K", "ruler or marker", "Skip S"):
        page.locator("#stage[aria-busy=false]").get_by_role("button", name=name).click()
    page.get_by_alt_text("Prototype 10", exact=True).click()
    page.keyboard.press("ArrowDown")
    expect(page.locator("#title")).to_have_text("Patch 1 near prototype 10")
    page.locator("#stage[aria-busy=false]").get_by_role("button", name="Keep K").click()
    click(page, "Train again with my decisions")
    expect(page.locator("#sentence")).to_contain_text("After 3 decisions")
    click(page, "Overview", "link")
    expect(page.get_by_role("heading", name="valid set 1: 2 kept and 1 discarded")).to_be_visible()
    expect(page.locator("#examples")).to_contain_text("ruler or marker")
    expect(page.get_by_role("link", name="Review the prototypes")).to_be_visible()
    expect(page.locator("#curves")).to_contain_text("remembering")


def check_explanation(page):
    expect(page.get_by_text("This is no diagnosis")).to_be_visible()
    for side in ("for", "against"):
        expect(page.locator(f".side.{side}").first).to_be_visible()
    expect(page.locator("[data-heat]").first).to_have_attribute("src", re.compile("prototype="))
    page.get_by_text("Show the other").click()
    expect(page.locator(".evidence:visible")).to_have_count(18)

    def numbers(selector):
        return [float(text.replace("−", "-")) for text in page.locator(selector).all_inner_texts()]

    totals = numbers("#totals tfoot tr:first-child td")
    shown = numbers(".evidence strong")
    assert [sum(shown[0::2]), sum(shown[1::2])] == pytest.approx(totals, abs=0.1)
    expect(page.locator(".call")).to_contain_text("melanoma" if totals[0] > totals[1] else "nevus")


def test_import_train_review_retrain_and_explain(page, subset, real_data, tmp_path):
    with Server(Commands(tmp_path / "home", PROTOLOUPE_PRELOAD="true")) as server:
        page.goto(server.link)
        import_zip(page, subset)
        train(page)
        review(page)
        assert all("float" in each["device"] for each in server.get("/jobs")["workers"])

        click(page, "Results", "link")
        ready(page.get_by_role("combobox", name="Labelled")).select_option("mel")
        expect(page.locator(".gallery a")).to_have_count(6)
        ready(page.locator(".gallery a").first).click()
        check_explanation(page)

        new = (real_data / "isic2017/images/ISIC_0000002.jpg").read_bytes()
        page.evaluate(DROP, [base64.b64encode(new).decode(), "new mole.jpg"])
        expect(page.get_by_text("new mole.jpg")).to_be_visible()
        check_explanation(page)

        page.locator("#pointable").click()
        page.locator(".pick").first.click()
        click(page, "hair or bubble")
        expect(page.locator(".pick[data-standing=discard]")).to_have_count(1)
