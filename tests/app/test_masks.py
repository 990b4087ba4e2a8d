import io

import numpy as np
import pytest
from PIL import Image as Picture
from sqlalchemy import update

from app.datasets import service as datasets
from app.datasets.models import Image
from app.masks import segmenting
from app.runs import service as runs
from tests import drawn

MASK = "/api/v1/datasets/1/images/1/mask"


def square():
    mask = Picture.new("L", drawn.SIZE)
    mask.paste(255, (10, 10, 40, 40))
    return mask


def mend(client, mask, address=MASK):
    return client.put(address, files={"file": ("mask.png", drawn.encoded(mask))})


def current(client):
    return np.asarray(Picture.open(io.BytesIO(client.get(MASK).content)))


def frozen_masks(site, run_id):
    with site.home.read() as session:
        frozen = runs.inputs_of(site.home, session.get_one(runs.Run, run_id))
    return {image.id: image.mask_digest for image in frozen.images}


def test_mending_keeps_the_given_mask_to_go_back_to(client):
    given = current(client)
    mended = mend(client, square()).json()
    assert (mended["origin"], mended["mended"], mended["verdict"]) == ("given", True, "accepted")
    assert np.array_equal(current(client), np.asarray(square()) > 0)
    assert client.post(f"{MASK}/restore").json()["mended"] is False
    assert np.array_equal(current(client), given)


def test_a_rejected_mask_reaches_no_later_run_and_changes_no_earlier_one(site, client):
    earlier = frozen_masks(site, 1)
    image_id = next(iter(earlier))
    verdict = f"/api/v1/datasets/1/images/{image_id}/mask/verdict"
    assert not client.post(verdict, json={"verdict": "rejected"}).json()["in_use"]

    later = client.post("/api/v1/runs", json={"dataset": 1, "classes": ["mel", "nv"]}).json()

    assert frozen_masks(site, later["id"]) == earlier | {image_id: None}
    assert (later["summary"]["without_mask"], later["summary"]["masks_to_make"]) == (1, 0)
    assert frozen_masks(site, 1) == earlier
    assert client.post(verdict, json={"verdict": None}).json()["in_use"]


@pytest.mark.parametrize(
    ("mask", "cause"),
    [(Picture.new("L", drawn.SIZE), "it is empty"), (square().resize((50, 90)), "another shape")],
)
def test_an_unusable_mended_mask_is_refused(client, mask, cause):
    given = current(client)
    assert cause in mend(client, mask).json()["detail"]
    assert np.array_equal(current(client), given)


def test_doubtful_masks_come_first_until_they_are_checked(trained, client, tmp_path):
    folder = drawn.collection(tmp_path / "odd", counts=[("train", 3)])
    drawn.save(Picture.new("L", drawn.SIZE, 255), folder / "masks/nv_1_segmentation.png")
    trained.json("import", folder, "--name", "odd")

    def listed(show):
        return client.get("/api/v1/datasets/2/masks", params={"show": show}).json()["items"]

    first = listed("unchecked")[0]
    assert (first["image"], first["flaws"]) == ("nv_1.png", ["whole image"])
    assert listed("doubtful") == [first]
    address = f"/api/v1/datasets/2/images/{first['image_id']}/mask/verdict"
    client.post(address, json={"verdict": "accepted"})
    assert (listed("doubtful"), len(listed("unchecked")), len(listed("accepted"))) == ([], 5, 1)


def test_only_drawn_masks_of_training_images_teach_the_head(site):
    with site.home.write() as session:
        for name, change in {
            "mel_0.png": {"lesion": "lesion_mel_18"},
            "mel_1.png": {"mask_origin": "automatic"},
            "mel_2.png": {"mask_digest": None},
        }.items():
            session.execute(update(Image).filter_by(name=name).values(change))
        teachers = segmenting.teachers(datasets.images_of(session, datasets.find(session, 1)))
    names = {each.name for each in teachers if each.name.startswith("mel")}
    assert names == {f"mel_{number}.png" for number in range(3, 12)}


def test_a_mended_mask_that_fills_the_picture_is_kept_as_drawn(client):
    mask = Picture.new("L", drawn.SIZE, 255)
    mask.paste(0, (50, 40, 70, 50))
    mend(client, mask)
    assert np.array_equal(current(client), np.asarray(mask) > 0)


def test_a_run_is_pictured_with_the_masks_that_it_had(client):
    prototype, picture = (
        client.get("/api/v1/runs/1/prototypes").json()[0],
        "/api/v1/runs/1/prototypes/1/picture",
    )
    before = client.get(picture).content
    mend(
        client, square(), f"/api/v1/datasets/1/images/{prototype['image_id']}/mask"
    ).raise_for_status()
    assert client.get(picture).content == before
