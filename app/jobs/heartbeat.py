"""Workers say in the database that they are alive."""

import contextlib
import os
import socket
import threading
from collections.abc import Iterator, Sequence
from datetime import timedelta

from sqlalchemy import delete, select, update
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from app.database import now
from app.home import Home
from app.jobs.models import Queue, Worker


def name_of(process: int) -> str:
    return f"{socket.gethostname()}:{process}"


def alive(session: Session) -> Sequence[Worker]:
    living = select(Worker).where(Worker.alive_until > now())
    return session.scalars(living.order_by(Worker.queue, Worker.name)).all()


def tell_device(home: Home, process: int, device: str) -> None:
    with contextlib.suppress(OperationalError), home.write() as session:
        session.execute(update(Worker).filter_by(name=name_of(process)).values(device=device))


@contextlib.contextmanager
def beating(home: Home, queue: Queue) -> Iterator[None]:
    name, seconds, stop = name_of(os.getpid()), home.settings.lease_seconds, threading.Event()

    def beat() -> None:
        with contextlib.suppress(OperationalError), home.write() as session:
            worker = session.scalar(select(Worker).filter_by(name=name)) or Worker(name=name)
            worker.host, worker.queue = socket.gethostname(), queue
            worker.seen_at, worker.alive_until = now(), now() + timedelta(seconds=seconds)
            session.add(worker)

    def keep_beating() -> None:
        while not stop.wait(seconds / 4):
            beat()

    beat()
    threading.Thread(target=keep_beating, daemon=True).start()
    try:
        yield
    finally:
        stop.set()
        with contextlib.suppress(OperationalError), home.write() as session:
            session.execute(delete(Worker).filter_by(name=name))
