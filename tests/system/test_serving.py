import os
import signal

import pytest

from tests.running import Commands, Server, descendants, is_running, wait_for

ENDLESS = {
    "dataset": "drawn",
    "classes": ["mel", "nv"],
    "settings": {"main.epochs": 1000, "least_steps": 2},
}


def past_epoch(server, job_id, epoch):
    return server.job_when(job_id, lambda job: len(job["curves"]) > epoch)


def test_an_upload_is_answered_during_training_and_cancelling_frees_the_queue(trained, collection):
    with Server(Commands(trained.home, PROTOLOUPE_PRELOAD="true")) as server:
        first = server.post("/runs", ENDLESS)["job"]
        second = server.post("/runs", ENDLESS | {"settings": {"main.epochs": 1}})["job"]
        past_epoch(server, first, 1)
        assert server.get(f"/jobs/{second}")["place_in_queue"] == 2

        item = server.get("/evaluations/3/images")["items"][0]
        content = (collection / "images" / item["image"]).read_bytes()
        uploaded = server.api.post(
            "/runs/1/explanations", files={"file": ("a.png", content)}
        ).json()
        evaluated = server.get(f"/evaluations/3/images/{item['image_id']}")
        assert uploaded["points"] == pytest.approx(evaluated["points"], abs=1e-3)

        training = server.process_id("worker.execute")
        server.post(f"/jobs/{first}/cancel")
        assert server.ended(first)["state"] == "cancelled"
        assert not is_running(training)
        assert server.ended(second)["state"] == "done"
        assert "already serving" in trained.error("serve", "--port", 0)


def test_training_goes_on_from_its_checkpoint_whatever_is_stopped(trained):
    commands = Commands(trained.home, PROTOLOUPE_LEASE_SECONDS="3")

    def expect_it_to_resume(server, reached):
        server.job_when(job_id, lambda job: job["phase"] == "Starting")
        resumed = past_epoch(server, job_id, 0)
        assert resumed["curves"][: len(reached["curves"])] == reached["curves"]
        return past_epoch(server, job_id, len(reached["curves"]))

    with Server(commands) as server:
        job_id = server.post("/runs", ENDLESS)["job"]
        reached = past_epoch(server, job_id, 20)
        for victim in ("worker.execute", "worker train"):
            training = server.process_id("worker.execute")
            os.kill(server.process_id(victim), signal.SIGKILL)
            reached = expect_it_to_resume(server, reached)
            assert not is_running(training)
        children = descendants(server.process.pid)
    assert not any(map(is_running, children))

    with Server(commands) as server:
        expect_it_to_resume(server, reached)
        children = descendants(server.process.pid)
        server.process.kill()
        wait_for(lambda: not any(map(is_running, children)), 20)


def test_a_further_worker_takes_the_job_that_would_wait_though_the_broker_was_made_afresh(trained):
    with trained.start("worker", "--queue", "train") as worker:
        try:
            wait_for((trained.home / "broker.sqlite3").exists)
            with Server(trained) as server:
                for job_id in [server.post("/runs", ENDLESS)["job"] for _ in range(2)]:
                    server.job_when(job_id, lambda job: job["state"] == "running")
                assert wait_for(lambda: descendants(worker.pid))
        finally:
            worker.terminate()
