from app.jobs import heartbeat, logs
from app.jobs.attempts import claim_next
from app.jobs.models import Queue
from tests.running import Commands
from tests.servers import free_port


def test_the_jobs_page_says_when_no_worker_is_alive(any_site):
    client = any_site.signed_in("researcher")
    job = client.post("/api/v1/runs", json={"dataset": 1}).json()["job"]
    assert "No <code>train</code> worker is alive" in client.get("/jobs").text
    assert "none is alive" in client.get(f"/jobs/{job}/progress").text
    with heartbeat.beating(any_site.home, Queue.TRAIN):
        assert client.get("/api/v1/jobs").json()["unserved"] == ["interactive"]
        assert "number 1 in the queue" in client.get(f"/jobs/{job}/progress").text


def test_a_failed_job_shows_its_log_and_is_tried_again(any_site):
    client = any_site.signed_in("researcher")
    job = client.post("/api/v1/runs", json={"dataset": 1}).json()["job"]
    assert client.post(f"/api/v1/jobs/{job}/retry").status_code == 400
    claim_next(any_site.home, Queue.TRAIN).fail("It broke.")
    logs.note(any_site.home, job, "<b>why</b>")
    assert "&lt;b&gt;why" in client.get(f"/jobs/{job}").text

    again = client.post(f"/api/v1/jobs/{job}/retry").json()

    assert (again["state"], again["error"]) == ("queued", None)
    assert claim_next(any_site.home, Queue.TRAIN).number == 2


def test_the_doctor_names_each_part_that_fails(tmp_path):
    nowhere = f"127.0.0.1:{free_port()}"
    commands = Commands(
        tmp_path,
        PROTOLOUPE_DATABASE_URL=f"postgresql://a:hidden@{nowhere}/b",
        PROTOLOUPE_BROKER_URL=f"redis://{nowhere}",
        PROTOLOUPE_DEVICE="cpu",
        HF_HUB_CACHE=str(tmp_path / "hub"),
        HF_HUB_OFFLINE="1",
    )
    result = commands.run("doctor")
    lines = {line.split()[1]: line.split()[0] for line in result.stdout.splitlines()}
    failing = {name for name, verdict in lines.items() if verdict == "FAIL"} - {"disk:"}
    assert failing == {"database:", "broker:", "workers:", "weights:"}
    assert (result.returncode, lines["device:"]) == (1, "ok")
    assert "hidden" not in result.stdout
    assert "database cannot be used" in commands.error("user", "list")
