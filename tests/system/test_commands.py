import math
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest
from PIL import Image

from tests import drawn
from tests.running import Commands


def job_states(commands):
    with closing(sqlite3.connect(commands.home / "protoloupe.sqlite3")) as database:
        return [state for (state,) in database.execute("SELECT state FROM jobs ORDER BY id")]


def test_a_dry_run_reports_and_stores_nothing(collection, tmp_path):
    commands = Commands(tmp_path)
    report = commands.json("import", collection, "--name", "drawn", "--dry-run")
    assert (report["images"], report["masks"], report["skipped"]) == (57, 57, [])
    assert report["classes"] == {"bcc": 19, "mel": 19, "nv": 19}
    assert "none yet" in commands.error("train", "drawn")
    assert not (tmp_path / "files").exists()


def test_prototypes_find_themselves_with_no_cache_and_no_data_set(trained, collection, tmp_path):
    prototypes = trained.json("prototypes", 1)
    assert [each["class"] for each in prototypes] == ["mel"] * 9 + ["nv"] * 9
    assert all(each["in_lesion"] for each in prototypes)
    shutil.rmtree(trained.home / "cache")
    shutil.rmtree(trained.home / "files")
    # A user's own packages of these names must not be taken for ours.
    for name in ("app", "ml", "worker"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('shadowed')")

    files = [collection / "images" / each["image"] for each in prototypes]
    explained = trained.json("explain", 1, *files, cwd=tmp_path)

    assert [each["file"] for each in explained] == list(map(str, files))
    for prototype, told in zip(prototypes, explained, strict=True):
        evidence, points = told["evidence"], told["points"]
        assert {each["prototype"]: each["box"] for each in evidence}[prototype["id"]] == prototype[
            "box"
        ]
        assert evidence == sorted(evidence, key=lambda each: -each["similarity"])
        for name in ("mel", "nv"):
            earned = sum(each["points"][name] for each in evidence)
            assert points[name] == pytest.approx(earned + told["offset"][name])
        odds = math.exp(points["nv"] - points["mel"])
        assert told["probabilities"]["mel"] == pytest.approx(1 / (1 + odds))
    assert "no diagnosis" in trained.run("explain", 1, files[0]).stdout


def test_one_picture_gets_one_explanation_however_it_was_saved(trained, tmp_path):
    image, exif = drawn.lesion("mel", 99)[0], Image.Exif()
    exif[0x0112] = 6
    files = {
        "plain.png": drawn.encoded(image),
        "a.bmp": drawn.encoded(image, "BMP"),
        "a.tif": drawn.encoded(image, "TIFF"),
        "rgba.png": drawn.encoded(image.convert("RGBA")),
        "cmyk.tif": drawn.encoded(image.convert("CMYK"), "TIFF"),
        "deep.png": drawn.sixteen_bit_png(image),
        "turned.png": drawn.encoded(image.transpose(Image.Transpose.ROTATE_90), exif=exif),
        "misnamed.jpg": drawn.encoded(image, "WEBP", lossless=True),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    first, *others = trained.json("explain", 1, *files, cwd=tmp_path)
    assert [each | {"file": "plain.png"} for each in others] == [first] * 7


def test_evaluating_takes_the_test_split_or_all_that_is_fair_of_another_set(trained, tmp_path):
    assert trained.json("evaluate", 1, "drawn")["images"] == 8
    other = drawn.collection(tmp_path / "other", ("mel", "nv", "bcc"), [("", 5)], start=10)
    shutil.rmtree(other / "masks")
    trained.json("import", other, "--name", "other")

    report = trained.json("evaluate", 1, "other")

    assert (report["images"], report["auc"], report["evidence_outside"]) == (6, 1, None)
    assert sorted(report["left_out"].values()) == [4, 5]
    assert "Left out: 5 images" in trained.run("evaluate", 1, "other").stdout


def test_mistakes_name_their_cause(trained, tmp_path):
    (tmp_path / "notes.jpg").write_text("no picture")
    assert "notes.jpg cannot be explained" in trained.error("explain", 1, tmp_path / "notes.jpg")
    assert "absent.png" in trained.error("explain", 1, "absent.png")
    assert "no run 9" in trained.error("prototypes", 9)
    assert "not a zip" in trained.error("import", tmp_path / "notes.jpg", "--name", "x")
    assert "KEY=VALUE" in trained.error("train", "drawn", "--set", "epochs")
    assert "PROTOLOUPE_DEVICE" in Commands(trained.home, PROTOLOUPE_DEVICE="fast").error(
        "prototypes", 1
    )


def test_no_weights_and_no_network_says_what_to_do(trained, tmp_path):
    offline = Commands(trained.home, HF_HUB_CACHE=str(tmp_path / "hub"), HF_HUB_OFFLINE="1")
    assert "weights of ResNet-18 are not on this machine" in offline.error(
        "train", "drawn", "--recipe", "paper"
    )
    assert "its training is failed" in trained.error("prototypes", 2)
    assert not list(trained.home.glob("jobs/*"))


def test_ctrl_c_cancels_the_training(trained):
    with trained.start(
        *("train", "drawn", "--set", "main.epochs=1000"),
        stderr=subprocess.PIPE,
        # A suite started in the background hands down an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stderr if "epoch" in line)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode != 0
    assert job_states(trained) == ["done", "cancelled"]
