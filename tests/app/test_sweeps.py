"""Sweeps with no worker: the tests end each job themselves."""

import os
from collections import Counter

import pytest
from sqlalchemy import update

from app.datasets.models import Image
from app.experiments.advancing import advance_all
from app.experiments.plans import GRIDS, Plan
from app.jobs import heartbeat
from app.jobs import service as jobs
from app.jobs.attempts import claim_next
from app.jobs.models import Queue
from app.runs import evaluations
from app.runs.models import Run

PLAN = {"dataset": "drawn", "classes": ["mel", "nv"]}


def finish_next(site, validation, test=0.5):
    """End the next run with these balanced accuracies, or with None as a failure."""
    attempt = claim_next(site.home, Queue.TRAIN)
    if validation is None:
        attempt.fail("It broke.")
    else:
        with attempt.finishing() as session:
            run = session.query(Run).filter_by(job_id=attempt.job_id).one()
            for split, figure in (("val", validation), ("test", test)):
                evaluation = evaluations.new(run, run.dataset, split, run.job, {})
                evaluation.metrics = {"balanced_accuracy": figure, "auc": 0.5}
                session.add(evaluation)
    advance_all(site.home)


def test_the_papers_grid_has_its_second_stage_on_the_ten_best():
    members = Plan(dataset=1, **GRIDS["paper"]).members()
    runs = Counter(each.objective for each in members)
    assert runs == {"black-box": 5, "lp": 5 * 39, "lp+lm": 5 * 39, "lp+lr": 5 * 10}
    assert max(each.top_k or 0 for each in members if each.backbone == "vgg16") == 196


@pytest.mark.parametrize(
    ("plan", "cause"),
    [
        ({"objectives": ["lp+lr"]}, "lp+lr builds on lp"),
        ({"objectives": []}, "at least one objective"),
        ({"backbones": ["resnet18"], "top_ks": [3, 65]}, "With resnet18 and lp: head.top_k is 65"),
        ({"settings": {"head.depth": 8}}, "takes head.depth from its depths"),
        ({"settings": {"epochs": 8}}, "no setting “epochs”"),
        ({"others": ["drawn"]}, "no other images"),
        ({"seeds": list(range(100)), "top_ks": list(range(1, 100))}, "at most 5,000 runs"),
    ],
)
def test_a_plan_that_would_fail_is_refused_before_it_starts(client, plan, cause):
    assert cause in client.post("/api/v1/sweeps", json=PLAN | plan).json()["detail"]
    assert client.get("/api/v1/sweeps").json() == []


def test_the_forecast_counts_runs_and_grows_with_them(client):
    one, three = (
        client.post("/api/v1/sweeps/check", json=PLAN | {"recipe": "paper", "seeds": seeds}).json()
        for seeds in ([0, 0], [0, 1, 2])
    )
    assert (one["runs"], three["runs"]) == (3, 9)
    assert three["seconds"] == pytest.approx(3 * one["seconds"])


def test_the_first_forecast_allows_for_workers_without_bfloat16(site, client):
    seconds = []
    with heartbeat.beating(site.home, Queue.TRAIN):
        for device in ("cpu, bfloat16", "cpu, float32"):
            heartbeat.tell_device(site.home, os.getpid(), device)
            seconds.append(client.post("/api/v1/sweeps/check", json=PLAN).json()["seconds"])
    assert seconds[1] == pytest.approx(3.3 * seconds[0])


def test_it_outlives_a_failure_and_builds_on_the_best_by_validation_alone(site, client):
    kept = {"image_id": 20, "box": [0.4, 0.4, 0.5, 0.5], "verdict": "keep"}
    client.post("/api/v1/datasets/1/decisions", json={"decisions": [kept]}).raise_for_status()
    valid_set = client.post("/api/v1/datasets/1/valid-sets").json()["id"]
    plan = {"objectives": ["lp", "lp+lr"], "top_ks": [1, 2, 3, 4], "best": 2}
    client.post("/api/v1/sweeps", json=PLAN | plan | {"valid_set": valid_set})

    for figures in [(0.6, 0.99), (None,), (0.8, 0.1), (0.7, 0.2), (0.5, 0.9), (0.9, 0.1)]:
        finish_next(site, *figures)

    sweep = client.get("/api/v1/sweeps/1").json()
    assert (sweep["state"], sweep["done"], sweep["failed"]) == ("done", 5, 1)
    assert [each["top_k"] for each in sweep["members"][4:]] == [3, 4]
    assert sweep["chosen"] == [sweep["members"][at]["run"] for at in (2, 5)]
    assert client.get(f"/api/v1/runs/{sweep['chosen'][1]}").json()["summary"]["kept"] == 1
    assert "It broke." in client.get("/sweeps/1").text

    client.post("/api/v1/sweeps/1/retry")
    finish_next(site, 0.95)
    again = client.get("/api/v1/sweeps/1").json()
    assert (again["state"], again["failed"]) == ("done", 0)
    assert again["chosen"][0] == again["members"][1]["run"]


def test_a_single_job_goes_first_and_a_paused_sweep_not_at_all(site, client):
    def next_job():
        with site.home.read() as session:
            return (job := jobs.next_in(session, Queue.TRAIN)) and job.id

    member = client.post("/api/v1/sweeps", json=PLAN).json()["job"]
    single = client.post("/api/v1/runs", json=PLAN).json()["job"]
    assert next_job() == single
    client.post(f"/api/v1/jobs/{single}/cancel")
    assert client.post("/api/v1/sweeps/1/pause").json()["state"] == "paused"
    advance_all(site.home)
    assert next_job() is None
    client.post("/api/v1/sweeps/1/resume")
    assert next_job() == member


def test_masks_that_fail_pause_the_sweep_and_are_tried_again(site, client):
    with site.home.write() as session:
        session.execute(update(Image).values(original_mask=None, mask_digest=None))
    first = client.post("/api/v1/sweeps", json=PLAN).json()["job"]
    finish_next(site, None)
    stopped = client.get("/api/v1/sweeps/1").json()
    assert (stopped["state"], stopped["obstacle"], stopped["failed"]) == ("paused", "It broke.", 0)
    assert client.post("/api/v1/sweeps/1/resume").json()["job"] == first + 1
    assert claim_next(site.home, Queue.TRAIN).kind == "segment"
