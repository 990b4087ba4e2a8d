"""A Celery worker for one queue: `python -P -m worker QUEUE [--end-with-parent]`."""

import os
import signal
import socket
import sys

from app.home import Home
from app.jobs import heartbeat, processes
from app.jobs.broker import poll_promptly
from app.jobs.models import Queue
from app.settings import Settings
from worker.tasks import make_celery

queue = Queue(sys.argv[1])
if "--end-with-parent" in sys.argv:
    processes.when_parent_ends(lambda: os.kill(os.getpid(), signal.SIGTERM))
poll_promptly(queue)
home = Home(Settings())
with heartbeat.beating(home, queue):
    make_celery(home, queue).worker_main(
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
