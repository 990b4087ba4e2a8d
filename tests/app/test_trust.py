import numpy as np
import pytest
from sqlalchemy import select

from app.datasets.models import Image
from app.feedback.models import ValidSet
from app.runs.evaluations import Arrays
from app.trust import gaps, reviewers
from app.trust.groups import groups_of
from app.trust.sets import _figures

RUN = "/api/v1/runs/1"


def test_an_operating_point_is_a_run_that_pays_the_price_it_was_quoted(client):
    wanted = {"class": "Melanoma", "recall": 0.3}
    price = client.get(f"{RUN}/operating-point", params=wanted).json()
    run = client.post(f"{RUN}/operating-point", json=wanted).json()

    assert (price["caught"], price["after"]["recall"]["mel"]) == (-2, 1 / 3)
    assert (run["parent"], run["state"]) == (1, "done")
    _, val, _ = client.get("/api/v1/runs/2/evaluations").json()
    assert val["confusion"] == price["after"]["confusion"]
    image = client.get("/api/v1/evaluations/2/images").json()["items"][0]["image_id"]
    before, after = (
        client.get(f"/api/v1/evaluations/{each}/images/{image}").json() for each in (2, val["id"])
    )
    assert after["offset"] == {"mel": price["offset"], "nv": 0}
    assert after["points"]["mel"] == pytest.approx(before["points"]["mel"] + price["offset"])
    assert "Offset, set to catch 30%" in client.get(f"/evaluations/{val['id']}/images/{image}").text
    for path in ("", "/review", "/changes", "/what-if", "/trust"):
        assert client.get(f"/runs/2{path}").status_code == 200, path
    assert len(client.get("/api/v1/comparison?run=1&run=2").json()["rows"]) == 2

    decision = {"image_id": 20, "box": [0, 0, 0.1, 0.1], "verdict": "keep"}
    client.post("/api/v1/datasets/1/decisions", json={"decisions": [decision]}).raise_for_status()
    next_round = client.post("/api/v1/runs/2/retrain").json()
    assert next_round["summary"]["operating_point"] == {"class_name": "mel", "recall": 0.3}


@pytest.mark.parametrize(
    ("wanted", "cause"),
    [
        ({"class": "bcc", "recall": 0.9}, "no class “bcc”"),
        ({"class": "mel", "recall": 95}, "recall"),
    ],
)
def test_an_impossible_operating_point_is_refused(client, wanted, cause):
    assert cause in client.post(f"{RUN}/operating-point", json=wanted).json()["detail"]
    assert len(client.get("/api/v1/runs").json()) == 1


def test_columns_become_groups_unless_they_say_nothing():
    rows = [
        {
            "sex": ["Male", "male ", "female", ""][number % 4],
            "age": f"{number},5" if number > 3 else "unknown",
            "case_id": str(number),
            "note": f"seen {number}",
            "malignant": str(number % 3 == 0),
        }
        for number in range(84)
    ]
    groups = groups_of(rows, (np.arange(84) % 3 == 0).astype(int))
    assert {name: sorted(map(len, each.values())) for name, each in groups.items()} == {
        "sex": [21, 21, 42],
        "age": [19, 20, 20, 21],
    }
    assert groups["age"]["under 24.5"].tolist() == list(range(4, 24))


@pytest.mark.parametrize("handicap", [0, 2])
def test_a_gap_between_groups_is_called_real_only_if_it_is(handicap):
    called = []
    for seed in range(6):
        chance = np.random.default_rng(seed)
        labels, sites = chance.integers(2, size=400), chance.integers(8, size=400)
        points = chance.normal(size=(400, 2))
        points[np.arange(400), labels] += 2 - handicap * (sites == 0)
        arrays = Arrays(None, None, labels, np.arange(400), points, np.full(400, np.nan))
        groups = {
            str(n): _figures(["a", "b"], arrays, np.flatnonzero(sites == n)) for n in range(8)
        }
        gap, is_real = gaps.clearest({"site": groups})
        called.append(is_real and gap.worse[1])
    assert called == ["0" if handicap else False] * 6


def test_the_report_leaves_out_the_training_images_and_prints_alone(site, client):
    with site.home.write() as session:
        for image in session.scalars(select(Image)):
            image.credit = "A <b>clinic</b>"

    report = client.get(f"{RUN}/trust").json()
    printed = client.get(f"{RUN}/trust.html").text

    assert [(each["split"], each["images"]) for each in report["sets"]] == [("test", 8), ("val", 6)]
    assert report["sets"][0]["auc"]["value"] == client.get("/api/v1/evaluations/3").json()["auc"]
    assert (report["calibrated"], report["probes"]) == (True, None)
    assert "dark skin" in printed
    assert "A &lt;b&gt;clinic" in printed
    assert 'src="/' not in printed
    assert 'href="/' not in printed


def test_reviewers_are_counted_as_they_stood_when_the_valid_set_was_made(site, client):
    images = client.get("/api/v1/datasets/1/images?split=train").json()["items"]

    def decide(who, number, verdict):
        decision = {"image_id": images[number]["id"], "box": [0, 0, 0.1, 0.1], "verdict": verdict}
        decision["reason"] = "hair" if verdict == "discard" else None
        who.post("/api/v1/datasets/1/decisions", json={"decisions": [decision]}).raise_for_status()

    for number, verdict in [(0, "discard"), (0, "keep"), (1, "keep"), (2, "discard")]:
        decide(client, number, verdict)
    decide(site.signed_in("reviewer"), 0, "discard")
    client.post("/api/v1/datasets/1/valid-sets").raise_for_status()
    decide(client, 1, "discard")

    with site.home.read() as session:
        (only,) = reviewers.behind(session, session.get(ValidSet, 1))
    assert (only.name, only.kept, only.discarded) == ("administrator 1", 2, 1)
