import random

import pytest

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


def test_a_later_decision_overrules_the_same_patch_of_another_size_and_no_other(client):
    image = patches(client)[0]["image_id"]
    coarse, first, second, outside = (
        {"image_id": image, "box": box}
        for box in (
            [0, 0, 0.14, 0.14],
            [0, 0, 0.05, 0.05],
            [0.05, 0, 0.1, 0.05],
            [0.2, 0, 0.25, 0.05],
        )
    )
    decide(client, [coarse, outside], "skip")
    decide(client, [first], "keep")
    decide(client, [second], "discard", "hair")
    apart = {place(outside): "skip", place(first): "keep", place(second): "discard"}
    assert standing(client) == apart

    decide(client, [coarse], "keep")
    assert standing(client) == {place(outside): "skip", place(coarse): "keep"}
    undo(client)
    assert standing(client) == apart
