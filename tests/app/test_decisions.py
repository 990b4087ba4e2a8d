import random

import pytest

from app.feedback.patches import patch_at
from tests.app.deciding import DATASET, decide, patches, place, standing, undo


def test_any_run_of_actions_repeats_and_undos_agrees_with_a_plain_stack(client):
    chance, places, states = random.Random(0), patches(client)[:4], [{}]
    for number in range(60):
        if len(states) > 1 and chance.random() < 0.4:
            action = undo(client).json()["action"]
            undo(client, action)
            states.pop()
        else:
            chosen, verdict = (
                chance.sample(places, chance.randint(1, 3)),
                chance.choice(["keep", "skip"]),
            )
            for _ in range(chance.randint(1, 2)):
                decide(client, chosen, verdict, action=f"number-{number}")
            states.append(states[-1] | dict.fromkeys(map(place, chosen), verdict))
        assert standing(client) == states[-1]
    assert len(client.get(f"{DATASET}/decisions").json()["history"]) == len(states) - 1


def test_an_action_that_arrives_again_late_neither_returns_nor_overrules(client):
    first, second = patches(client)[:2]
    decide(client, [first], "keep", action="undone")
    undo(client, "undone")
    decide(client, [second], "keep", action="overruled")
    decide(client, [second], "discard", "hair")

    decide(client, [first], "keep", action="undone")
    decide(client, [second], "keep", action="overruled")
    undo(client, "overruled")

    assert standing(client) == {place(second): "discard"}


def test_people_do_not_see_or_undo_each_others_decisions(site, client):
    decide(client, patches(client)[:1], "keep", action="mine")
    other = site.signed_in("reviewer")
    assert standing(other) == {}
    assert "nothing to undo" in undo(other).json()["detail"]
    undo(other, "mine")
    assert len(standing(client)) == 1


@pytest.mark.parametrize(
    ("change", "verdict", "words"),
    [
        ({}, "discard", "needs a reason"),
        ({"box": [0.5, 0.5, 0.4, 0.6]}, "keep", "each from 0 to 1"),
        ({"box": [0, 0, 1, 1]}, "keep", "at most half"),
        ({"image_id": 9999}, "keep", "no image 9999"),
    ],
)
def test_a_bad_decision_is_refused_with_all_of_its_action(client, change, verdict, words):
    first, second = patches(client)[:2]
    assert words in decide(client, [first, second | change], verdict).json()["detail"]
    assert standing(client) == {}


@pytest.mark.parametrize("split", ["val", "test"])
def test_a_held_out_image_takes_no_decision(client, split):
    image = client.get(f"{DATASET}/images", params={"split": split}).json()["items"][0]
    refused = decide(client, [{"image_id": image["id"], "box": [0, 0, 0.1, 0.1]}], "keep")
    assert "Only training images" in refused.json()["detail"]


def test_boxes_are_one_patch_when_either_holds_the_others_centre(site):
    with site.home.write() as session:
        small = patch_at(session, 1, (0.0, 0.0, 0.05, 0.05))
        assert patch_at(session, 1, (0.0, 0.0, 0.14, 0.14)) is small
        assert patch_at(session, 1, (0.05, 0.0, 0.1, 0.05)) is not small
        assert patch_at(session, 2, small.box) is not small
