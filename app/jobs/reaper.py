from sqlalchemy import select

from app.home import Home
from app.jobs import service
from app.jobs.broker import Broker
from app.jobs.models import UNFINISHED, Job, Queue, State


def reap(home: Home, broker: Broker) -> None:
    """Take back the jobs of dead workers, and wake each queue that has work and an idle worker."""
    with home.write() as session:
        jobs = session.scalars(select(Job).where(Job.state.in_(UNFINISHED))).all()
        for job in jobs:
            service.reclaim_if_abandoned(job)
    waiting = {job.queue for job in jobs if job.state == State.QUEUED}
    busy = {job.queue for job in jobs if job.state == State.RUNNING and not job.foreground}
    for queue in waiting - busy:
        broker.wake(Queue(queue))
