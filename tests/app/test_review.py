import pytest

from app.feedback.decisions import patch_at

RUN = "/api/v1/runs/1"


@pytest.fixture
def prototypes(client):
    return client.get(f"{RUN}/prototypes").json()


def decide(client, patch, verdict, reason=None):
    body = {"patch": patch["patch"], "verdict": verdict, "reason": reason}
    return client.post(f"{RUN}/review/decisions", json=body)


def verdicts(response):
    return {int(patch): each["verdict"] for patch, each in response.json()["decisions"].items()}


def test_undo_walks_back_through_every_decision(client, prototypes):
    first, second = prototypes[:2]
    history = [
        {},
        verdicts(decide(client, first, "keep")),
        verdicts(decide(client, second, "skip")),
    ]
    decide(client, first, "discard", "ruler")
    assert verdicts(decide(client, first, "discard", "ruler")) == {
        first["patch"]: "discard",
        second["patch"]: "skip",
    }
    for earlier in reversed(history):
        assert verdicts(client.post(f"{RUN}/review/undo")) == earlier
    assert "nothing to undo" in client.post(f"{RUN}/review/undo").json()["detail"]


def test_people_do_not_see_or_undo_each_others_decisions(site, client, prototypes):
    decide(client, prototypes[0], "keep")
    other = site.signed_in("reviewer")
    assert verdicts(other.get(f"{RUN}/review")) == {}
    assert other.post(f"{RUN}/review/undo").status_code == 400


def test_a_discard_needs_a_reason(client, prototypes):
    assert "needs a reason" in decide(client, prototypes[0], "discard").json()["detail"]


def test_retraining_freezes_the_decisions_and_says_which_it_uses(client, prototypes):
    assert "at least one" in client.post(f"{RUN}/retrain").json()["detail"]
    kept, nearby, dropped = prototypes[0], prototypes[-1]["nearest"][0], prototypes[1]
    decide(client, kept, "keep")
    decide(client, prototypes[2], "skip")
    decide(client, dropped, "discard", "hair")
    assert decide(client, nearby, "keep").json()["kept"] == {"mel": 1, "nv": 1}

    run = client.post(f"{RUN}/retrain").json()
    decide(client, kept, "discard", "blurred")

    assert run["choices"]["settings"] == {"batch_size": "6"}
    used = client.get(f"/api/v1/runs/{run['id']}/examples").json()
    assert {each["patch"]: each["verdict"] for each in used} == {
        kept["patch"]: "keep",
        nearby["patch"]: "keep",
        dropped["patch"]: "discard",
    }
    assert client.get(f"/api/v1/valid-sets/{run['choices']['valid_set']}/examples").json() == used

    narrower = {
        "dataset": "drawn",
        "classes": ["nv", "bcc"],
        "valid_set": run["choices"]["valid_set"],
    }
    summary = client.post("/api/v1/runs/check", json=narrower).json()["summary"]
    assert (summary["kept"], summary["discarded"]) == (1, 0)


def test_boxes_are_one_patch_when_either_holds_the_others_centre(site):
    with site.home.write() as session:
        small = patch_at(session, 1, (0.0, 0.0, 0.05, 0.05))
        assert patch_at(session, 1, (0.0, 0.0, 0.14, 0.14)) is small
        assert patch_at(session, 1, (0.05, 0.0, 0.1, 0.05)) is not small
        assert patch_at(session, 2, small.box) is not small
