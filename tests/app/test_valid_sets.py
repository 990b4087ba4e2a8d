import json
import re

import pytest

from ml.grid import Grid
from tests.app.deciding import DATASET, decide, patches, place


@pytest.fixture
def exported(client):
    items = patches(client)
    decide(client, items[:3], "keep")
    decide(client, items[3:5], "discard", "ruler")
    client.post(f"{DATASET}/valid-sets")
    return client.get("/api/v1/valid-sets/1/export").json()


def send(client, content):
    content = content if isinstance(content, bytes) else json.dumps(content).encode()
    return client.post(f"{DATASET}/valid-sets/import", files={"file": ("set.json", content)}).json()


def examples(client, valid_set):
    return client.get(f"/api/v1/valid-sets/{valid_set}/examples").json()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_export_comes_back_the_same_though_its_images_were_renamed(client, exported, encoding):
    for example in exported["examples"]:
        example["image"] = "renamed é.png"
    made = send(client, json.dumps(exported, ensure_ascii=False).encode(encoding))
    assert (made["made_by"], made["notes"]) == (["people"], [])
    assert examples(client, made["id"]) == examples(client, 1)


def test_commands_export_and_import(trained, client, exported, tmp_path):
    (tmp_path / "set.json").write_text(trained.run("valid-set", "export", 1).stdout)
    made = trained.json("valid-set", "import", "drawn", tmp_path / "set.json")
    assert client.get(f"/api/v1/valid-sets/{made['id']}/export").json() == exported


def test_examples_on_held_out_or_other_images_are_left_out_and_counted(client, exported):
    held_out = client.get(f"{DATASET}/images", params={"split": "test"}).json()["items"][0]
    first, second, third = exported["examples"][:3]
    first |= {"image": held_out["name"], "sha256": None}
    second["sha256"] = "0" * 64
    del third["sha256"]

    made = send(client, exported)

    assert made["kept"] + made["discarded"] == 3
    assert made["notes"] == [
        "Left out: 1 example on a validation or test image.",
        "Left out: 1 example whose image is not in this data set.",
    ]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"image,box", "cannot be read as JSON"),
        (b"[" * 200_000, "cannot be read as JSON"),
        (b"[]", "not a valid set"),
        (b'{"format": 2, "examples": []}', "format"),
        (b" " * (2**23 + 1), "at most 8 MB"),
    ],
    ids=["table", "nested", "list", "later format", "huge"],
)
def test_a_file_that_is_no_valid_set_is_refused(client, content, words):
    assert words in send(client, content)["detail"]


def test_a_file_that_contradicts_itself_stores_nothing(client, exported):
    exported["examples"].append(exported["examples"][0] | {"verdict": "discard", "reason": "hair"})
    assert "two different things" in send(client, exported)["detail"]
    assert len(client.get(f"{DATASET}/valid-sets").json()) == 1


def test_a_review_builds_on_the_imported_set_that_its_run_was_given(
    trained, site, client, exported
):
    imported = send(client, exported)["id"]
    options = "--classes", "mel,nv", "--set", "main.epochs=1", "--valid-set", imported
    run, reviewer = trained.json("train", "drawn", *options)["run"], site.signed_in("reviewer")
    given = examples(client, imported)
    assert not set(map(place, given)) & set(map(place, patches(reviewer, run)))

    decide(reviewer, given[:1], "discard", "hair")
    decide(reviewer, patches(reviewer, run)[:2], "keep")
    later = reviewer.post(f"/api/v1/runs/{run}/retrain").json()["choices"]["valid_set"]

    found = client.get(f"/api/v1/valid-sets/{later}/against/{imported}").json()
    assert [len(found[name]) for name in ("added", "removed", "changed")] == [2, 0, 1]
    assert found["same"] == 4
    assert "Decided otherwise: 1" in client.get(f"/valid-sets/{later}?against={imported}").text


def test_a_long_valid_set_is_shown_page_by_page(client):
    grid, images = Grid(16), {each["image_id"] for each in patches(client)}
    places = [{"image_id": image, "box": grid.box(cell)} for image in images for cell in range(40)]
    decide(client, places[:150], "keep").raise_for_status()
    client.post(f"{DATASET}/valid-sets")

    pages = (client.get("/valid-sets/1", params={"page": page}).text for page in (1, 2))
    first, second = (re.findall(r"/patches/(\d+)/picture", text) for text in pages)

    assert (len(first), len(second)) == (120, 30)
    assert set(map(int, first + second)) == {each["patch"] for each in examples(client, 1)}
