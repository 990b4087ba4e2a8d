"""Discovery, the atlas, annotation and names, from the command to an explanation."""

import csv
import io

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests import drawn
from tests.running import Server
from tests.system.browsing import click, ready

MEL = {"class": "mel"}


def marked_collection(folder):
    """Every melanoma has a blue corner."""
    drawn.collection(folder, counts=(("train", 10), ("val", 2), ("test", 3)))
    for file in folder.glob("images/mel_*"):
        image = Image.open(file)
        image.paste((30, 60, 220), (0, 0, 13, 13))
        image.save(file)
    return folder


def test_a_discovery_finds_a_marker_and_one_click_discards_it(page, trained, tmp_path):
    trained.json("import", marked_collection(tmp_path / "marked"), "--name", "marked")
    assert "no encoder “vgg”" in trained.error("discover", "marked", "--encoder=vgg")
    found = trained.json("discover", "marked", "--set=most_tiles=60")
    assert found["tiles"] == {"mel": 60, "nv": 60}
    assert (found["mean_recall"], found["figures"]["scored_images"]) == (
        {"elbow": 1, "compactness": 1},
        6,
    )

    with Server(trained) as server:
        page.goto(server.link)
        page.goto(f"{server.url}/discoveries/1/bias")
        expect(page.locator(".cluster").first).to_contain_text(
            "100% of melanoma images, and 0% of others"
        )
        click(page, "Discard")
        expect(page.get_by_text("Discarded")).to_have_count(1)
        standing = server.get("/datasets/2/decisions")["standing"]
        assert [(each["verdict"], each["box"][:2]) for each in standing] == [
            ("discard", [0, 0])
        ] * 7
        assert all(int(each["image"][4:-4]) < 10 for each in standing)


@pytest.mark.slow
def test_a_named_cluster_survives_a_change_of_k_and_names_a_prototype(page, trained):
    term = "=<i>veil</i>"
    with Server(trained) as server:
        page.goto(server.link)
        page.goto(f"{server.url}/datasets/1")
        click(page, "Discover patterns", "link")
        click(page, "Start discovering")
        ready(page.get_by_role("combobox", name="Diagnosis")).select_option("mel")
        page.wait_for_url("**class=mel*")
        page.get_by_role("slider").fill("2")
        expect(page.locator(".cluster")).to_have_count(2)
        click(page, "Cluster 1", "link")
        ready(page.get_by_label("Pattern 2")).fill("structureless, black")
        page.get_by_label("Term from the literature").fill(term)
        click(page, "Save, and next")
        expect(page.get_by_role("heading", name="Cluster 2 of 2")).to_be_visible()
        ready(page.locator(".seven a").first).click()
        expect(page.locator(".covered a:target")).to_have_count(1)

        for k in (1, 9, 40):
            clusters = server.api.get("/discoveries/1/clusters", params=MEL | {"k": k}).json()
            assert [note["name"] for each in clusters for note in each["annotations"]] == [term]
            assert all(
                len({t["image_id"] for t in c["tiles"]}) == len(c["tiles"]) for c in clusters
            )
        table = csv.DictReader(io.StringIO(server.api.get("/discoveries/1/annotations.csv").text))
        assert [(e["diagnosis"], e["pattern_1"], e["term"]) for e in table if e["term"]] == [
            ("mel", "structureless, black", f"'{term}")
        ]
        click(page, "Figures", "link")
        expect(page.locator(".curves figure")).to_have_count(4)
        click(page, "Table and print", "link")
        expect(page.locator("#totals")).to_contain_text("1 with one description")

        # The whole class as one cluster, so that its prototypes are near enough.
        whole = {"params": MEL | {"k": 1}, "json": {"term": term}}
        server.api.put("/discoveries/1/clusters/1/annotation", **whole).raise_for_status()
        suggested = list(map(int, server.get("/runs/1/suggestions")))
        assert 1 <= max(suggested) <= 9
        page.goto(f"{server.url}/runs/1/names")
        ready(page.locator(".naming .primary").first).click()
        expect(page.get_by_text("✓ Confirmed")).to_have_count(1)
        image = server.get("/evaluations/3/images")["items"][0]["image_id"]
        page.goto(f"{server.url}/evaluations/3/images/{image}")
        expect(page.locator("figcaption em")).to_have_text(term)
