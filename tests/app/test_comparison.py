import csv
import io
import statistics
import uuid
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image as Picture
from sqlalchemy import update

from app.datasets.models import Dataset, Image
from app.experiments.figures import Seeds, figures_of
from app.runs import evaluations
from app.runs import service as runs
from app.runs.evaluations import Arrays
from ml import uncertainty
from tests import drawn

IMAGES = 60
LABELS, LESIONS = np.arange(IMAGES) // 2 % 2, np.arange(IMAGES) // 2


def predictions(seed, skill, rows=slice(None)):
    points = np.random.default_rng(seed).normal(size=(IMAGES, 2)) + skill * np.eye(2)[LABELS]
    columns = np.arange(IMAGES), LABELS, LESIONS, points, np.full(IMAGES, np.nan)
    return Arrays(uuid.uuid4(), *(column[rows] for column in columns))


def plain_accuracy(arrays, counts):
    rows = np.repeat(np.arange(len(counts)), counts.astype(int))
    called, truth = arrays.points[rows].argmax(1), arrays.labels[rows]
    return statistics.mean((called[truth == label] == label).mean() for label in (0, 1))


def test_figures_agree_with_a_plain_bootstrap_over_lesions():
    seeds, baseline = [predictions(seed, 1.5) for seed in (1, 2, 3)], predictions(4, 0.3)
    draws = uncertainty.resamples(LESIONS)
    ours = np.array([[plain_accuracy(each, counts) for counts in draws] for each in seeds])
    gains = ours.mean(0) - [plain_accuracy(baseline, counts) for counts in draws]

    figure = figures_of(Seeds("ab", seeds), Seeds("ab", [baseline]))["balanced_accuracy"]

    assert (draws[:, ::2] == draws[:, 1::2]).all()
    assert figure.mean == pytest.approx(statistics.mean(ours[:, 0]))
    assert figure.spread == pytest.approx(statistics.stdev(ours[:, 0]))
    assert [figure.low, figure.high] == pytest.approx(np.percentile(ours.mean(0), [2.5, 97.5]))
    expected = [gains[0], *np.percentile(gains, [2.5, 97.5])]
    assert list(vars(figure.difference).values()) == pytest.approx(expected)


def test_a_difference_is_paired_by_class_name_on_the_images_that_both_have():
    fewer = predictions(1, 1, slice(14, None))
    turned = replace(fewer, labels=1 - fewer.labels, points=fewer.points[:, ::-1])
    figures = figures_of(Seeds("ab", [predictions(1, 1)]), Seeds("ba", [turned]))
    assert {value for each in figures.values() for value in vars(each.difference).values()} == {0}
    assert figures["recall_a"].high > figures["recall_a"].low


def test_an_external_image_that_the_run_trained_on_is_left_out(site, trained, tmp_path):
    other = drawn.collection(tmp_path / "other", counts=[("test", 4)], start=50)
    trained.json("import", other, "--name", "other")
    with site.home.write() as session:
        digest = session.get_one(Image, 20).digest
        for name, change in {
            "mel_50.png": {"digest": digest},
            "mel_51.png": {"lesion": "lesion_mel_3"},
            "mel_52.png": {"lesion": "lesion_mel_18"},
        }.items():
            session.execute(update(Image).filter_by(name=name).values(change))
        run, dataset = runs.finished(session, 1), session.get_one(Dataset, 2)
        images, left_out = evaluations.choose_images(site.home, session, run, dataset, "all")
    assert [each.name for each in images if each.label == 0] == ["mel_52.png", "mel_53.png"]
    assert list(left_out.values()) == [1, 1]


def test_exports_hold_the_tables_figures_and_keep_names_as_text(site, client):
    name = r"=1+1 $x$ 50% \input{a}_&"
    with site.home.write() as session:
        session.execute(update(Dataset).values(name=name))
        session.execute(update(Image).values(name="@SUM(A1)"))

    def export(file):
        return client.get(f"/api/v1/comparison/{file}", params={"run": 1}).raise_for_status()

    def lines(file):
        return list(csv.DictReader(io.StringIO(export(file).text)))

    test = client.get("/api/v1/evaluations/3").json()
    table = {each["figure"]: each for each in lines("table.csv") if each["split"] == "test"}
    for figure in ("balanced_accuracy", "auc", "evidence_outside"):
        assert float(table[figure]["mean"]) == pytest.approx(test[figure])
    assert table["auc"]["dataset"] == f"'{name}"

    images = lines("predictions.csv")
    assert [each["split"] for each in images] == ["val"] * 6 + ["test"] * 8
    assert {each["image"] for each in images} == {"'@SUM(A1)"}
    assert all(float(each[f"probability_{each['label']}"]) > 0.5 for each in images)

    assert r"=1+1 \$x\$ 50\% \textbackslash{}input\{a\}\_\&, test" in export("table.tex").text
    assert export("table.pdf").content.startswith(b"%PDF")
    assert Picture.open(io.BytesIO(export("prototypes.png").content)).width > 2000


def test_no_runs_or_unfinished_ones_are_refused(client):
    client.post("/api/v1/runs", json={"dataset": 1})
    assert "Choose from 1 to 200 runs" in client.get("/comparison").text
    assert "Run 2 has no model" in client.get("/api/v1/comparison?run=1&run=2").json()["detail"]
