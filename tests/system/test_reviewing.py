"""Reviews in Chromium, through the real broker and workers."""

import io
import re
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

from ml.images import lesion_shares, read_image, read_mask
from tests.running import Commands, Server, wait_for
from tests.system.browsing import click, ready


def open_review(page, server, path=""):
    page.goto(server.link)
    page.evaluate("localStorage.introduced = 'yes'")
    page.goto(f"{server.url}/runs/1/review{path}")
    return page


def on_screen(page):
    return page.locator("#stage[aria-busy=false]").get_attribute("data-place")


def press(page, keys):
    """Decide with each key in turn, and give the places that were decided."""
    places = []
    for key in keys:
        places.append(on_screen(page))
        page.keyboard.press(key)
    return places


def saved(server, count):
    def standing():
        return server.get("/datasets/1/decisions")["standing"]

    wait_for(lambda: len(standing()) == count, 30)
    return {
        f"{each['image_id']} {round(16 * (16 * each['box'][1] + each['box'][0]))}": each["verdict"]
        for each in standing()
    }


@pytest.mark.slow
def test_a_whole_round_by_keyboard_alone(page, tmp_path, collection, trained):
    commands = Commands(tmp_path / "home")
    shutil.copytree(trained.home / "cache", commands.home / "cache")
    commands.json("import", collection, "--name", "drawn")
    commands.json(
        "train", "drawn", "--classes", "mel,nv", "--no-mask-loss", "--set", "batch_size=6"
    )
    with Server(commands) as server:
        page.goto(server.link)
        page.goto(f"{server.url}/runs/1/review")
        expect(page.get_by_role("dialog")).to_contain_text("Your job, in one minute")
        page.keyboard.press("k")  # Behind the introduction, it must do nothing.
        page.keyboard.press("Enter")

        verdicts = {}
        for _ in range(50):
            place = on_screen(page)
            name = page.locator("#image-name").inner_text().partition(".")[0]
            shares = lesion_shares(read_mask(collection / f"masks/{name}_segmentation.png"), 16)
            verdicts[place] = "keep" if shares[int(place.split()[1])] >= 0.25 else "discard"
            page.keyboard.press("k" if verdicts[place] == "keep" else "1")
        (slip,) = press(page, "2")
        saved(server, 51)
        page.reload()
        page.keyboard.press("u")
        expect(page.locator("#stage")).to_have_attribute("data-place", slip)

        assert saved(server, 50) == verdicts
        expect(page.locator("#advice")).to_contain_text("worth training again now")
        expect(page.locator(".ignored img")).to_have_count(4)
        page.keyboard.press("Shift+?")
        expect(page.get_by_role("dialog")).to_be_visible()
        page.keyboard.press("Escape")
        page.keyboard.press("t")

        expect(page.locator("#sentence")).to_contain_text("After 50 decisions")
        expect(page.locator("[data-heat]").last).to_have_attribute("src", re.compile("evidence"))
        expect(page.locator("#chain tbody tr")).to_have_count(2)
        outside = server.get("/runs/2/changes")["figures"]["evidence_outside"]
        assert outside["after"]["value"] < min(0.1, outside["before"]["value"])
        assert not [
            each for each in server.get("/runs/2/review/patches")["items"] if each["verdict"]
        ]


def test_two_tabs_share_one_review(page, trained):
    with Server(trained) as server:
        first, second = open_review(page, server), open_review(page.context.new_page(), server)
        assert on_screen(first) == on_screen(second)

        verdicts = {}
        for tab, other, key, verdict in [
            (first, second, "k", "keep"),
            (second, first, "s", "skip"),
        ] * 3:
            (place,) = press(tab, key)
            verdicts[place] = verdict
            expect(other.locator("#stage")).not_to_have_attribute("data-place", place)
        assert saved(server, 6) == verdicts

        first.keyboard.press("u")
        del verdicts[place]
        assert saved(server, 5) == verdicts
        expect(second.locator("#prototypes [data-standing=skip]")).to_have_count(2)


def test_no_decision_is_lost_when_the_server_stops_or_the_tab_closes(page, trained):
    with Server(trained) as server:
        before = press(open_review(page, server), "kk")
        saved(server, 2)
        page.wait_for_load_state("networkidle")
        page.wait_for_timeout(1500)  # For the next pictures to load.
    during = press(page, "1s")
    page.keyboard.press("u")
    expect(page.locator("#save-error")).to_contain_text("not saved yet")

    port = server.url.rpartition(":")[2]
    with Server(trained, port) as server:
        expect(page.locator("#save-error")).to_be_hidden()
        # Three stand before the skip is sent, and again after its undo.
        wait_for(lambda: '"url"' not in page.evaluate("Object.values(localStorage).join()"), 30)
        expected = dict.fromkeys(before, "keep") | {during[0]: "discard"}
        assert saved(server, 3) == expected
    (last,) = press(page, "k")
    expect(page.locator("#save-error")).to_be_visible()
    later = page.context.new_page()
    page.close()

    with Server(trained, port) as server:
        later.goto(f"{server.url}/runs/1/review")
        assert saved(server, 4) == expected | {last: "keep"}
        expect(later.locator("#stage")).not_to_have_attribute("data-place", last)


def test_the_grid_pointing_and_a_what_if(page, trained):
    with Server(trained) as server:
        open_review(page, server, "/grid")
        for key in ("ArrowRight", "Space", "ArrowRight", "Space", "3"):
            page.keyboard.press(key)
        assert set(saved(server, 2).values()) == {"discard"}
        with page.expect_navigation():
            page.keyboard.type("ak")
        saved(server, 24)
        ready(page.get_by_label("Show")).focus()
        page.keyboard.press("ArrowDown")
        expect(page.locator("select:open")).to_have_value("queue")
        page.keyboard.press("Escape")
        page.get_by_label("Show").select_option("discard")
        expect(page.locator(".pick[data-standing=discard]")).to_have_count(2)

        image = server.get("/datasets/1/images?class=mel&split=train")["items"][0]["id"]
        page.goto(f"{server.url}/datasets/1/images/{image}")
        page.locator("#pointable").click(position={"x": 2, "y": 2})
        page.keyboard.press("ArrowRight")
        page.keyboard.press("k")
        assert saved(server, 25)[f"{image} 1"] == "keep"

        page.goto(f"{server.url}/runs/1/what-if")
        page.locator("[data-prototype='18'] input").uncheck()
        page.locator("[data-prototype='1'] button").click()
        page.locator("dialog .tile:visible").first.click()
        expect(page.locator("#outcome")).to_have_attribute("aria-busy", "false")
        promised = page.locator("[data-figure=evidence_outside] td").nth(1).inner_text()
        click(page, "Save as a run")
        expect(page.locator("#sentence")).to_contain_text("With the edited prototypes")
        expect(page.locator("#figures tbody tr strong").nth(1)).to_have_text(promised)
        prototypes = server.get("/runs/2/prototypes")
        assert (len(prototypes), prototypes[0]["image_id"], prototypes[0]["cell"]) == (17, image, 1)


def test_a_training_image_is_its_own_most_similar_and_a_test_image_is_offered_others(trained):
    with Server(trained) as server:
        training, test = (
            server.get(f"/datasets/1/images?class=nv&split={split}")["items"]
            for split in ("train", "test")
        )
        itself = server.get(f"/runs/1/images/{training[0]['id']}/similar?cell=77")[0]
        assert (itself["image_id"], itself["cell"]) == (training[0]["id"], 77)
        offered = server.get(f"/runs/1/images/{test[0]['id']}/similar?cell=136")
        assert len({each["image_id"] for each in offered} & {each["id"] for each in training}) == 8


@pytest.mark.slow
def test_a_practice_set_needs_no_masks_and_says_everywhere_what_it_is(page, tmp_path, collection):
    commands, labels = Commands(tmp_path / "home"), collection / "metadata.csv"
    commands.json("import", collection / "images", "--name", "<b>bare</b>", "--labels", labels)
    with Server(commands) as server:
        page.goto(server.link)
        click(page, "<b>bare</b>", "link")
        ready(page.locator("#choose-marked")).select_option("nv")
        click(page, "Make a practice set")
        expect(page.get_by_role("link", name="Review the prototypes")).to_be_visible()

        for path in ("", "/review", "/review/grid", "/what-if", "/changes", "/results"):
            page.goto(f"{server.url}/runs/1{path}")
            expect(page.locator(".practice")).to_contain_text("training images of nevus")
        run = server.get("/runs/1")
        assert (run["dataset"], run["practice"]) == ("Practice 1: <b>bare</b>", "nv")

        def carriers(split):
            images = server.get(f"/datasets/2/images?split={split}")["items"]
            return {each["class"] for each in images if has_marker(server, each["id"])}

        assert (carriers("train"), carriers("val")) == ({"nv"}, {"bcc"})
    assert "has a mask for the rule" in commands.error("review", 1, "--by-masks")


def has_marker(server, image_id):
    content = server.api.get(f"/datasets/2/images/{image_id}/picture").content
    red, _, blue = np.asarray(read_image(io.BytesIO(content)), dtype=int).T
    return (blue - red > 150).any()
