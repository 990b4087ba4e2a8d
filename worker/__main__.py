"""A Celery worker for one queue: `python -P -m worker QUEUE [--end-with-parent]`."""

import os
import signal
import socket
import sys

from app.home import Home
from app.jobs import processes
from app.jobs.models import Queue
from app.settings import Settings
from worker.tasks import make_celery, preload

queue = Queue(sys.argv[1])
if "--end-with-parent" in sys.argv:
    processes.when_parent_ends(lambda: os.kill(os.getpid(), signal.SIGTERM))
if queue is Queue.INTERACTIVE:
    preload()
make_celery(Home(Settings())).worker_main(
    [
        "--quiet",
        "worker",
        f"--queues={queue}",
        f"--hostname={queue}-{os.getpid()}@{socket.gethostname()}",
        "--without-gossip",
        "--without-mingle",
        "--without-heartbeat",
    ]
)
