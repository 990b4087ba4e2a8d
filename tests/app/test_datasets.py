"""Changing, checking, exporting and deleting a data set."""

import io

import pytest
from PIL import Image as Pillow
from sqlalchemy import func, select

from app.accounts.service import owner
from app.database import Table
from app.datasets import service as datasets
from app.datasets.importing import service as imports
from app.datasets.importing.apply import stage, store
from app.datasets.importing.sources import Source
from app.datasets.models import Dataset
from app.experiments.advancing import advance_all
from app.runs import inputs
from app.runs.choices import Choices
from ml.errors import InputError
from ml.progress import silent
from tests import drawn
from tests.app.sources import folder_of, plan_of, reasons_in

API = "/api/v1/datasets/1"


def bring_in(home, path, *, into=None, **options):
    with home.write() as session:
        earlier, revision = imports.earlier_images(session, into)
        plan = plan_of(path, earlier, **options).model_copy(update={"revision": revision})
        stage(home, Source(path=path), plan, staging := home.folder / "staging-1", silent)
        dataset = session.get(Dataset, into) if into else datasets.create(session, path.name, 1)
        store(home, session, plan, staging, dataset)
    return plan


def images_in(client, dataset=1):
    pages = ({"page": n, **shown} for n in (1, 2) for shown in ({}, {"split": "excluded"}))
    found = (client.get(f"/api/v1/datasets/{dataset}/images", params=p).json() for p in pages)
    return {image["name"]: image for page in found for image in page["items"]}


def next_run(site):
    with site.home.write() as session:
        choices = Choices(
            dataset=1, classes=["mel", "nv"], settings={"head.prototypes_per_class": 2}
        )
        frozen = inputs.gather(session, owner(session), session.get(Dataset, 1), choices)
    return {image.name: image for image in frozen.images}


def test_edits_reach_the_next_run_and_leave_an_earlier_one_alone(site, client):
    images = images_in(client)
    relabelled, excluded = images["mel_15.png"]["id"], images["nv_15.png"]["id"]
    paths = "runs/1/prototypes", "evaluations/3/images", f"evaluations/3/images/{relabelled}"

    def earlier_run():
        answers = [client.get(f"/api/v1/{path}").raise_for_status().json() for path in paths]
        asked = client.post("/api/v1/runs/1/evaluations", json={"dataset": 1}).json()
        return answers, asked | {"outdated": None}, client.get(f"/{paths[2]}").text

    before = earlier_run()
    client.patch(f"{API}/images/{relabelled}", json={"label": "Nevus"}).raise_for_status()
    client.patch(f"{API}/images/{excluded}", json={"excluded": True}).raise_for_status()
    merged = client.put(f"{API}/labels", json={"bcc": "Melanoma"}).json()
    client.post(f"{API}/split", json={"val": 30, "test": 30, "seed": 1}).raise_for_status()

    assert (merged["classes"], merged["excluded"]) == ({"mel": 37, "nv": 19}, 1)
    frozen = next_run(site)
    assert "nv_15.png" not in frozen
    assert (frozen["mel_15.png"].label, frozen["bcc_0.png"].label) == (1, 0)
    assert sum(image.split == "train" for image in frozen.values()) in range(21, 25)
    assert images_in(client)["mel_15.png"]["first_label"] == "mel"
    assert earlier_run() == before
    assert client.get("/runs/1/review").status_code == 200


def test_a_sweep_pauses_when_its_data_set_changes(site, client):
    plan = {"dataset": 1, "classes": ["mel", "nv"], "objectives": ["lp"], "seeds": [0, 1]}
    client.post("/api/v1/sweeps", json=plan).raise_for_status()
    client.patch(f"{API}/images/1", json={"excluded": True})
    client.post(f"/api/v1/jobs/{client.get('/api/v1/runs/2').json()['job']}/cancel")

    advance_all(site.home)

    sweep = client.get("/api/v1/sweeps/1").json()
    assert (sweep["state"], "has changed" in sweep["obstacle"]) == ("paused", True)
    assert client.post("/api/v1/sweeps/1/resume").json()["obstacle"] is None


def test_a_leak_is_reported_and_only_its_training_copy_is_left_out(site, client, tmp_path):
    mirrored = drawn.lesion("mel", 15)[0].transpose(Pillow.Transpose.FLIP_LEFT_RIGHT)
    drawn.save(mirrored, tmp_path / "more/near.bmp")
    drawn.save(drawn.lesion("nv", 0)[0], tmp_path / "more/copy.png")
    table = "image,dx,split,lesion_id\nnear,mel,train,\ncopy,df,train,\nsame,nv,train,lesion_nv_12"
    bring_in(site.home, folder_of(tmp_path / "more", ["same.png"], table), into=1)

    findings = {each["kind"]: each for each in client.get(f"{API}/health").json()}

    def groups(kind):
        return sorted([image["name"] for image in group] for group in findings[kind]["groups"])

    assert groups("leak") == [["mel_15.png", "near.bmp"], ["nv_12.png", "same.png"]]
    assert groups("near-duplicate") == [["mel_15.png", "near.bmp"]]
    assert groups("duplicate") == groups("conflict") == [["nv_0.png", "copy.png"]]
    assert (findings["tiny-class"]["count"], findings["no-mask"]["count"]) == (1, 3)
    assert {"mel_15.png", "nv_12.png", "near.bmp", "same.png"} - next_run(site).keys() == {
        "near.bmp",
        "same.png",
    }


def test_added_images_follow_their_lesion_and_given_masks_stay(site, client, tmp_path):
    table = "image,dx,lesion_id\nnew,mel,lesion_mel_18\nmel_0,mel,"
    bring_in(site.home, folder_of(tmp_path / "more", ["new.png"], table), into=1)
    assert [images_in(client)["new.png"][key] for key in ("split", "has_mask")] == ["test", False]
    with pytest.raises(InputError, match="in the data set already"):
        bring_in(site.home, tmp_path / "more", into=1)

    folder_of(tmp_path, ["masks/new.png", "masks/mel_0.png"])
    plan = bring_in(site.home, tmp_path / "masks", into=1)

    assert images_in(client)["new.png"]["mask_origin"] == "given"
    assert "never overwritten" in reasons_in(plan)["mel_0.png"]

    held_out = folder_of(tmp_path / "held out", ["test/nv/x.png", "test/nv/y.png", "test/nv/z.png"])
    assert {image.split for image in bring_in(site.home, held_out, into=1).images} == {"test"}


def test_an_export_imports_again_unchanged(site, client, tmp_path):
    table = 'file,dx,attribution,note\nx/mel_0.png,"=1+1, ü",A clinic,-5\n'
    bring_in(site.home, folder_of(tmp_path / "more", ["x/mel_0.png"], table), into=1)
    client.patch(f"{API}/images/1", json={"label": "unknown", "excluded": True})
    client.put(f"{API}/labels", json={"bcc": "other"})
    client.post(f"{API}/images/2/mask/verdict", json={"verdict": "rejected"}).raise_for_status()
    (tmp_path / "out.zip").write_bytes(client.get(f"{API}/export").content)

    assert bring_in(site.home, tmp_path / "out.zip").skipped == []

    def described(session, number):
        images = datasets.images_of(session, session.get(Dataset, number), excluded_too=True)
        keys = "name digest split lesion credit excluded mask_digest original_mask mask_verdict"
        return sorted(
            repr([*map(vars(i).get, keys.split()), i.label.written, i.label.class_name, i.details])
            for i in images
        )

    with site.home.read() as session:
        assert described(session, 2) == described(session, 1)


def test_a_picture_for_the_browser_has_no_exif(site, client, tmp_path):
    exif = Pillow.Exif()
    exif[0x010E], exif[0x0112] = "a patient's name", 6
    (tmp_path / "in/mel").mkdir(parents=True)
    drawn.lesion()[0].save(tmp_path / "in/mel/a.jpg", exif=exif)
    bring_in(site.home, tmp_path / "in")
    content = client.get("/api/v1/datasets/2/images/58/picture").content
    shown = Pillow.open(io.BytesIO(content))
    assert shown.height > shown.width
    assert b"patient" not in content
    assert not shown.getexif()


def test_deleting_says_what_goes_and_leaves_nothing(site, client):
    decision = {"image_id": 1, "box": [0, 0, 0.1, 0.1], "verdict": "keep"}
    client.post(f"{API}/decisions", json={"decisions": [decision]}).raise_for_status()
    client.post(f"{API}/valid-sets", json={}).raise_for_status()
    client.post("/api/v1/runs/1/retrain")
    client.get(f"{API}/images/1/picture")
    stored = sum(file.stat().st_size for file in site.home.folder.glob("files/*/*"))
    digests = [file.name for file in site.home.folder.glob("files/*/*")]
    assert site.home.cache.made_from(digests)

    told = client.get(f"{API}/deletion").json()
    client.delete(f"{API}?with_runs=true").raise_for_status()

    assert (told["goes"]["image"], told["goes"]["decision"], told["runs"]) == (57, 1, [1])
    assert told["bytes"] == stored
    assert client.get(API).status_code == 404
    left = {
        p.relative_to(site.home.folder).parts[0]
        for p in site.home.folder.rglob("*/*")
        if p.is_file()
    }
    assert left <= {"cache", "logs"}
    assert sum(file.stat().st_size for file in site.home.folder.glob("cache/*/*")) < 10_000
    with site.home.read() as session:
        count = select(func.count()).select_from
        filled = {n for n, table in Table.metadata.tables.items() if session.scalar(count(table))}
    assert filled == {"users", "credentials", "jobs", "datasets", "memberships", "events"}


def test_a_run_and_shared_files_outlive_a_data_set(site, client, trained, collection, tmp_path):
    file = drawn.save(drawn.lesion("mel", 0)[0], tmp_path / "other/mel/a.png")
    bring_in(site.home, tmp_path / "other")

    assert "--yes" in trained.error("delete", "drawn")
    trained.json("delete", "drawn", "--yes")

    assert len(list(site.home.folder.glob("files/*/*"))) == 1
    assert trained.json("explain", 1, file)[0]["prediction"] == "mel"
    for path in ("/", "/runs/1", "/api/v1/runs/1/prototypes/1/picture"):
        assert client.get(path).status_code == 200
    assert "was deleted" in client.get("/runs/1/review").text
    assert len(bring_in(site.home, collection).images) == 57
    client.delete("/api/v1/runs/1").raise_for_status()
    assert not list(site.home.folder.glob("runs/*"))
