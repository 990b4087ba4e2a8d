"""Automatic masks, the black box and sweeps, as real processes."""

import shutil
import signal
import subprocess

import numpy as np
import pytest
from PIL import Image

from ml.backbones import hub_weights
from ml.settings import BACKBONES
from tests import drawn
from tests.running import Commands, Server, wait_for

TINY_BLACK_BOX = ["--set=encoder.size=64", "--set=main.epochs=2"]


def test_training_makes_the_missing_masks_and_keeps_the_given(trained, tmp_path):
    folder = drawn.collection(tmp_path / "few masks")
    for number in range(3, 16):
        (folder / f"masks/mel_{number}_segmentation.png").unlink()
    trained.json("import", folder, "--name", "few")

    summary = trained.json("train", "few", "--set=main.epochs=2")["summary"]

    assert (summary["automatic_masks"], summary["without_mask"]) == (13, 0)
    assert all(each["in_lesion"] for each in trained.json("prototypes", 2))
    checked = trained.json("segment", "few", "--check")
    assert (checked["learnt_from"], checked["masks"]) == (3 + 12, 3 + 7)
    assert checked["dice"] > 0.9


def test_a_black_box_from_a_weights_file_needs_no_hub(trained, collection, tmp_path):
    offline = Commands(trained.home, HF_HUB_CACHE=str(tmp_path / "hub"), HF_HUB_OFFLINE="1")
    file = shutil.copy(hub_weights(BACKBONES["resnet18"]), tmp_path / "mine.bin")
    image = collection / "images/mel_18.png"
    training = ["train", "drawn", "--recipe=black-box", *TINY_BLACK_BOX, "--weights"]
    assert "not a whole safetensors file" in offline.error(*training, image)

    report = offline.json(*training, file)
    file.unlink()
    (told,) = offline.json("explain", report["run"], image)

    assert [each["images"] for each in report["evaluations"]] == [36, 9, 12]
    assert (told["evidence"], sum(told["probabilities"].values())) == ([], pytest.approx(1))
    assert "is a black box" in offline.error("prototypes", report["run"])


def test_a_new_image_is_outlined_and_evidence_outside_it_warns(trained, collection, tmp_path):
    lesion, small = collection / "images/mel_18.png", tmp_path / "small.png"
    skin = np.random.default_rng(0).normal((225, 180, 160), 8, (90, 120, 3))
    picture = Image.fromarray(skin.clip(0, 255).astype(np.uint8))
    picture.paste(Image.open(lesion).resize((28, 21), Image.Resampling.NEAREST), (46, 35))
    picture.save(small)
    usual, mostly_skin = trained.json("explain", 1, lesion, small)
    assert (usual["evidence_outside"] < 0.1, usual["warning"]) == (True, None)
    assert "outside the lesion's outline" in mostly_skin["warning"]


@pytest.mark.slow
def test_ctrl_c_pauses_a_sweep_and_it_goes_on_to_a_comparison(trained, tmp_path):
    other = drawn.collection(tmp_path / "other", counts=[("test", 5)], start=10)
    trained.json("import", other, "--name", "other")
    with trained.start(
        *("sweep", "drawn", "--classes=mel,nv", "--objectives=lp,lp+lr", "--on=other"),
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stderr if "epoch" in line)
        process.send_signal(signal.SIGINT)
        assert "sweep --resume 1" in process.stderr.read()

    sweep = trained.json("sweep", "--resume", 1)
    table = trained.json("compare", 1, "--sweep", 1, "--out", tmp_path / "out")

    assert (sweep["state"], sweep["chosen"]) == ("done", [2, 3])
    assert [row["objective"] for row in table["rows"]] == ["L_P + L_M", "L_P", "L_P + L_R"]
    assert [row["settings"]["valid set"] for row in table["rows"]] == [None, None, 1]
    external = [row["cells"][2] for row in table["rows"]]
    assert (external[0], external[1]["images"]) == (None, 6)
    assert "Left out of other: 4 among the model's training images." in table["notes"]
    assert len(list((tmp_path / "out").iterdir())) == 7


def test_a_running_member_gives_way_to_a_single_job_and_to_a_pause(trained):
    plan = {"dataset": "drawn", "classes": ["mel", "nv"], "objectives": ["lp"]}
    with Server(trained) as server:
        member = server.post("/sweeps", plan | {"settings": {"main.epochs": 1000}})["job"]
        server.job_when(member, lambda job: job["curves"])

        single = server.post("/runs/1/evaluations", {"dataset": "drawn", "split": "all"})

        assert server.ended(single["job"])["state"] == "done"
        epochs = len(server.get(f"/jobs/{member}")["curves"])
        server.job_when(member, lambda job: len(job["curves"]) > epochs + 1)
        server.post("/sweeps/1/pause")
        assert wait_for(lambda: server.get(f"/jobs/{member}")["state"] == "queued")
        assert server.get("/sweeps/1")["state"] == "paused"
