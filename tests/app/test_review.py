import numpy as np
import pytest

from app.datasets.models import Split
from app.review.sentence import Figure, sentence
from app.runs import service as runs
from app.runs.models import Run
from ml.uncertainty import Estimate
from tests.app.deciding import DATASET, RUN, decide, patches, place, standing

SKIN = [0.0, 0.0, 0.0625, 0.0625]


def progress(client):
    return client.get(f"{RUN}/review").json()


def test_prototypes_come_first_by_how_far_they_sway_the_points(client):
    leads = {number: [] for number in range(1, 19)}
    for item in client.get("/api/v1/evaluations/1/images").json()["items"]:
        for each in client.get(f"/api/v1/evaluations/1/images/{item['image_id']}").json()[
            "evidence"
        ]:
            leads[each["prototype"]].append(each["points"]["mel"] - each["points"]["nv"])
    by_sway = sorted(leads, key=lambda number: -np.std(leads[number]))
    assert [item["prototype"] for item in patches(client)] == [*by_sway, *[None] * 6]


def test_the_queue_never_repeats_and_says_when_to_train_again(client):
    seen = []
    for verdict in ("keep", "skip", "keep", "keep"):
        assert not progress(client)["worth_retraining"]
        batch = patches(client)
        decide(client, batch, verdict)
        seen += batch
    assert len(set(map(place, seen))) == len(seen) == 96
    training = client.get(f"{DATASET}/images", params={"split": "train"}).json()["items"]
    assert {item["image_id"] for item in seen} <= {image["id"] for image in training}
    assert progress(client)["worth_retraining"]
    assert sum(progress(client)["kept"].values()) == patches_total(client, "keep") == 72


def patches_total(client, show):
    return client.get(f"{RUN}/review/patches", params={"show": show}).json()["total"]


def test_patches_that_a_page_holds_are_not_offered_again(client):
    held = patches(client)[16:21]
    numbers = [number for item in held for number in (item["image_id"], item["cell"])]
    assert not set(map(place, held)) & set(map(place, patches(client, held=numbers)))


def test_a_decision_under_a_coarser_backbone_covers_the_prototype_inside_it(client):
    first = patches(client)[0]
    left, top = (min(edge, 0.85) for edge in first["box"][:2])
    decide(client, [first | {"box": [left, top, left + 1 / 7, top + 1 / 7]}], "discard", "ruler")
    assert place(first) not in map(place, patches(client))


@pytest.mark.parametrize(
    ("reason", "spreads"),
    [("not_lesion", True), ("corner", True), ("blurred", False), ("duplicate", False)],
)
def test_only_a_reason_that_means_not_lesion_spreads(site, client, reason, spreads):
    decide(client, [item | {"box": SKIN} for item in patches(client)[:3]], "discard", reason)

    assert bool(progress(client)["ignored"]) == spreads
    run_id = client.post(f"{RUN}/retrain").json()["id"]
    with site.home.read() as session:
        samples = runs.inputs_of(site.home, session.get(Run, run_id)).samples(
            site.home, Split.TRAIN
        )
    assert sum(len(sample.discarded) for sample in samples) == 3
    assert sum(len(sample.not_lesion) for sample in samples) == 3 * spreads


def test_retraining_freezes_the_decisions_and_says_which_it_uses(client):
    assert "at least one" in client.post(f"{RUN}/retrain").json()["detail"]
    kept, dropped, skipped = patches(client, **{"class": "mel"})[:3]
    other = patches(client, **{"class": "nv"})[0]
    decide(client, [kept, other], "keep")
    decide(client, [skipped], "skip")
    decide(client, [dropped], "discard", "hair")
    assert progress(client)["kept"] == {"mel": 1, "nv": 1}

    run = client.post(f"{RUN}/retrain").json()
    decide(client, [kept], "discard", "blurred")

    assert (run["parent"], run["choices"]["settings"]) == (1, {"batch_size": "6"})
    used = client.get(f"/api/v1/runs/{run['id']}/examples").json()
    assert {place(each): each["verdict"] for each in used} == {
        place(kept): "keep",
        place(other): "keep",
        place(dropped): "discard",
    }
    assert client.get(f"/api/v1/valid-sets/{run['choices']['valid_set']}/examples").json() == used

    narrower = {"dataset": "drawn", "classes": ["nv", "bcc"], "valid_set": "mine"}
    summary = client.post("/api/v1/runs", json=narrower).json()["summary"]
    assert (summary["kept"], summary["discarded"]) == (1, 0)


def test_the_rule_adds_to_its_own_decisions_and_mixes_with_mine_only_when_asked(trained, site):
    owner = site.stranger()
    owner.headers["Authorization"] = f"Bearer {trained.json('user', 'token')['token']}"
    mine = patches(owner)[0]
    decide(owner, [mine], "discard", "blurred")

    def review(*options):
        made = trained.json("review", 1, "--by-masks", *options)
        examples = owner.get(f"/api/v1/valid-sets/{made['valid_set']}/examples").json()
        assert made["kept"] + made["discarded"] == len(examples)
        return {place(each): each["reason"] for each in examples}

    first, second = review("--decisions", 18), review("--decisions", 7)
    careless = review("--decisions", 18, "--wrong", 0.5)
    mixed = review("--decisions", 1, "--with-mine")

    assert first == {place(each): None for each in trained.json("prototypes", 1)}
    assert len(second) == 25
    assert first.items() < second.items()
    assert list(careless.values()).count("not_lesion") == len(careless) / 2 == 9
    assert (len(mixed), mixed[place(mine)]) == (26, "blurred")
    assert standing(owner) == {place(mine): "discard"}
    made_by = [each["made_by"] for each in trained.json("valid-set", "list", "drawn")]
    assert made_by == [["people", "rule"], ["rule"], ["rule"], ["rule"]]
    assert "--by-masks" in trained.error("review", 1)


@pytest.mark.parametrize(
    ("edits", "words"),
    [
        ({"off": list(range(1, 10))}, "“mel” needs at least one"),
        ({"off": [19]}, "no prototype 19"),
        ({"off": [1, 1]}, "only once"),
        ({"swaps": [{"prototype": 1, "image_id": 1, "cell": 0}]}, "that you have kept"),
        ({}, "at least one prototype first"),
    ],
)
def test_a_what_if_that_cannot_be_is_refused(client, edits, words):
    assert words in client.post(f"{RUN}/what-if/save", json=edits).json()["detail"]


@pytest.mark.parametrize(
    ("after", "change", "words"),
    [
        (0.9, (0.05, 0.15), "accuracy rose from 80% to 90%."),
        (0.7, (-0.15, -0.05), "accuracy fell from 80% to 70%."),
        (0.83, (-0.01, 0.07), "accuracy went from 80% to 83%, which may be chance."),
    ],
)
def test_the_sentence_claims_a_change_only_beyond_its_uncertainty(after, change, words):
    accuracy = Figure(
        before=Estimate(0.8, 0, 1),
        after=Estimate(after, 0, 1),
        change=Estimate(after - 0.8, *change),
    )
    said = sentence("After all", {"balanced_accuracy": accuracy}, (0.5, 0.02))
    assert said.endswith(f"on what was discarded went from 50% to 2%, and {words}")
