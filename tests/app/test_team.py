import pytest

API = "/api/v1/datasets/1"
IMAGE = 20  # A training image of melanoma.


def decision(place, verdict):
    box = [place / 5, 0, place / 5 + 0.1, 0.1]
    reason = "ruler" if verdict == "d" else None
    return {"image_id": IMAGE, "box": box, "reason": reason} | {
        "verdict": {"k": "keep", "d": "discard", "s": "skip"}[verdict]
    }


@pytest.fixture
def reviewers(any_site):
    """Their votes on five places. The last has one voter."""
    clients = [any_site.signed_in("reviewer") for _ in range(3)]
    for client, votes in zip(clients, ("kkdkk", "kddds", "kdss"), strict=False):
        decisions = [decision(place, verdict) for place, verdict in enumerate(votes)]
        client.post(f"{API}/decisions", json={"decisions": decisions}).raise_for_status()
    return clients


def test_a_researcher_sees_agreement_settles_and_counts_the_votes(any_site, reviewers):
    researcher = any_site.signed_in("researcher")

    def valid_set(by):
        made = researcher.post(f"{API}/team/valid-sets", json={"by": by}).json()
        examples = researcher.get(f"/api/v1/valid-sets/{made['id']}/examples").json()
        return {round(each["box"][0] * 5): each["verdict"][0] for each in examples}

    team = researcher.get(f"{API}/team").json()
    first = next(each for each in team["people"] if each["name"] == "reviewer 1")
    assert (first["kept"], first["discarded"], team["shared"]) == (4, 1, 4)
    # Five of each verdict, and the differing pairs weigh 2 in each of two places.
    assert team["alpha"] == pytest.approx(1 - (4 / 10) / (50 / 90))
    assert [len(each["votes"]) for each in team["disputes"]["items"]] == [3, 2]
    assert valid_set("majority") == {0: "k", 1: "d", 2: "d", 4: "k"}
    assert valid_set("unanimity") == {0: "k", 2: "d"}
    assert valid_set(first["id"]) == dict(enumerate("kkdkk"))

    researcher.post(f"{API}/settlements", json=decision(1, "k")).raise_for_status()

    assert valid_set("majority")[1] == valid_set("unanimity")[1] == "k"
    assert researcher.get(f"{API}/team").json()["alpha"] == team["alpha"]
    assert "Settled" in researcher.get("/datasets/1/team").text


def test_reviewers_are_blind_to_one_another(any_site, reviewers):
    first, second, _ = reviewers
    researcher = any_site.signed_in("researcher")
    own = first.post("/api/v1/runs/1/retrain").json()
    joint = researcher.post(f"{API}/team/valid-sets", json={"by": "majority"}).json()["id"]
    choices = {"dataset": 1, "classes": ["mel", "nv"], "valid_set": joint}
    shared = researcher.post("/api/v1/runs", json=choices).json()["id"]

    valid_set = own["choices"]["valid_set"]
    for path in (f"runs/{own['id']}", f"valid-sets/{valid_set}/examples"):
        statuses = [c.get(f"/api/v1/{path}").status_code for c in (first, second, researcher)]
        assert statuses == [200, 404, 200]
    assert second.get(f"{API}/valid-sets").json() == []
    assert second.get(f"{API}/decisions?on_top_of={valid_set}").status_code == 404
    assert second.get(f"/api/v1/runs/{shared}/examples").json() == []
    assert "Given" not in second.get(f"/runs/{shared}").text
    assert [run["id"] for run in second.get("/api/v1/runs/1/chain").json()] == [1]
    assert second.post(f"/api/v1/jobs/{own['job']}/cancel").status_code == 403

    own_id = first.get("/api/v1/account").json()["id"]
    researcher.delete(f"{API}/members/{own_id}").raise_for_status()
    for path in (f"runs/{own['id']}", f"jobs/{own['job']}", "datasets/1/images/1/picture"):
        assert first.get(f"/api/v1/{path}").status_code == 404
