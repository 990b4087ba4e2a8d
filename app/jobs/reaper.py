from sqlalchemy import select

from app.home import Home
from app.jobs import service
from app.jobs.broker import Broker
from app.jobs.models import UNFINISHED, Job, Queue, State


def reap(home: Home, broker: Broker) -> None:
    """Take back the jobs of dead workers, and wake each queue that has work and an idle worker."""
    broker.mend()
    with home.write() as session:
        jobs = session.scalars(select(Job).where(Job.state.in_(UNFINISHED))).all()
        for job in jobs:
            service.reclaim_if_abandoned(job)
    for queue in {Queue(job.queue) for job in jobs if job.state == State.QUEUED and not job.held}:
        # A message stays unread only while no worker is idle, and then one is enough.
        if not broker.unread(queue):
            broker.wake(queue)
