import pytest
from playwright.sync_api import expect

from ml.images import lesion_shares, read_mask
from ml.notebook import Explainer
from tests.running import Server
from tests.system.browsing import ready

SMALL = [
    "encoder.blocks=3",
    "close_ups.size=84",
    "close_ups.epochs=1",
    "close_ups.least_steps=8",
    "main.epochs=2",
]


@pytest.mark.slow
def test_best_trains_shows_what_it_saw_and_explains_alike_elsewhere(
    page, trained, collection, tmp_path
):
    options = [
        "--classes=mel,nv",
        "--recipe=best",
        "--no-mask-loss",
        *(f"--set={each}" for each in SMALL),
    ]
    run, image = trained.json("train", "drawn", *options)["run"], collection / "images/mel_18.png"
    with Server(trained) as server:
        page.goto(server.link)
        page.goto(f"{server.url}/runs/{run}/results")
        ready(page.locator("[type=file]")).set_input_files(image)
        expect(page.locator("#shown img")).to_have_js_property("naturalWidth", 300)
        told = server.get("/uploads/1")
        asked = server.get(f"/runs/{run}/review/patches")["items"]
        (tmp_path / "model.zip").write_bytes(server.api.get(f"/runs/{run}/bundle").content)

    assert (told["prediction"], told["warning"]) == ("mel", None)
    for each in asked:
        mask = read_mask(collection / "masks" / each["image"].replace(".", "_segmentation."))
        assert lesion_shares(mask, 16)[each["cell"]] > 0
    assert any(each["prototype"] is None for each in asked)
    elsewhere = Explainer(tmp_path / "model.zip").explain(image)
    assert elsewhere.points == pytest.approx(told["points"], abs=1e-3)
