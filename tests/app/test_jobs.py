from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from app.database import now
from app.jobs import service
from app.jobs.attempts import AttemptOverError, claim_next
from app.jobs.broker import Broker
from app.jobs.models import Job, Queue
from app.jobs.reaper import reap


@pytest.fixture
def broker(home):
    made = Broker(home)
    made.make_afresh()
    return made


def add(home, **options):
    with home.write() as session:
        return service.add(session, "any", {}, **options).id


def status(home, job_id):
    with home.read() as session:
        return service.status(session, session.get_one(Job, job_id))


def expire_lease(home, job_id):
    with home.write() as session:
        session.get_one(Job, job_id).lease_ends_at = now() - timedelta(seconds=1)


def test_racing_workers_claim_each_job_once(home):
    ids = [add(home) for _ in range(10)]
    with ThreadPoolExecutor(8) as pool:
        attempts = list(pool.map(lambda _: claim_next(home, Queue.TRAIN), range(20)))
    assert sorted(attempt.job_id for attempt in attempts if attempt) == ids


def test_a_job_knows_its_place_in_its_own_queue(home):
    ids = [add(home), add(home, queue=Queue.INTERACTIVE), add(home), add(home)]
    claim_next(home, Queue.TRAIN)
    assert [status(home, each).place_in_queue for each in ids] == [None, 1, 2, 3]


def test_a_stale_attempt_changes_nothing(home, broker):
    job_id = add(home)
    stale = claim_next(home, Queue.TRAIN)
    expire_lease(home, job_id)
    reap(home, broker)
    fresh = claim_next(home, Queue.TRAIN)

    stale.fail("too late")
    with pytest.raises(AttemptOverError), stale.finishing():
        pass
    assert status(home, job_id).state == "running"
    with fresh.finishing():
        pass
    assert status(home, job_id).state == "done"


def test_a_job_is_requeued_three_times_and_then_fails(home, broker):
    job_id, states = add(home), []
    while claim_next(home, Queue.TRAIN):
        expire_lease(home, job_id)
        reap(home, broker)
        states.append(status(home, job_id).state)
    assert states == ["queued", "queued", "queued", "failed"]


def test_a_job_past_its_deadline_fails_and_is_not_tried_again(home, broker):
    job_id = add(home, queue=Queue.INTERACTIVE, patience=timedelta(seconds=-1))
    reap(home, broker)
    assert "in time" in status(home, job_id).error
    assert claim_next(home, Queue.INTERACTIVE) is None


def test_the_reaper_keeps_one_message_in_each_queue_with_waiting_jobs(home, broker):
    add(home), add(home, queue=Queue.INTERACTIVE)
    claim_next(home, Queue.TRAIN)
    reap(home, broker)
    reap(home, broker)
    assert [broker.unread(queue) for queue in Queue] == [0, 1]


def test_a_cancelled_job_cannot_finish(home):
    job_id = add(home)
    attempt = claim_next(home, Queue.TRAIN)
    with home.write() as session:
        service.cancel(session.get_one(Job, job_id))
    with pytest.raises(AttemptOverError), attempt.finishing():
        pass
