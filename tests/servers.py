"""A PostgreSQL and a Redis that a test owns."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg

from tests.running import descendants, is_running, wait_for


def program(name):
    packaged = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return shutil.which(name) or (packaged and str(packaged[-1]))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def kill_with_children(process):
    doomed = [process.pid, *descendants(process.pid)]
    for pid in doomed:
        subprocess.run(["kill", "-KILL", str(pid)], capture_output=True)
    process.wait()
    wait_for(lambda: not any(map(is_running, doomed)))


class Postgres:
    def __init__(self, parent=None):
        self.folder, self.port = Path(tempfile.mkdtemp(dir=parent)), free_port()
        # It refuses to run as root.
        self._as = {"user": "nobody", "cwd": "/"} if os.geteuid() == 0 else {}
        if self._as:
            shutil.chown(self.folder, "nobody")
        command = [program("initdb"), "-N", "-U", "protoloupe", "-A", "trust", "-E", "UTF8"]
        subprocess.run([*command, self.folder], check=True, capture_output=True, **self._as)
        self.process = None

    def start(self):
        command = [program("postgres"), "-D", self.folder, "-p", str(self.port), "-k", ""]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL, **self._as)

    def _url(self, name):
        return f"postgresql://protoloupe@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        def connect():
            try:
                return psycopg.connect(self._url("postgres"), autocommit=True)
            except psycopg.OperationalError:
                return None

        with wait_for(connect) as connection:
            connection.execute(f"CREATE DATABASE {(name := f'd{uuid.uuid4().hex}')}")
        return self._url(name)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()
        shutil.rmtree(self.folder)


class Redis:
    def __init__(self):
        self.port, self.process = free_port(), None
        self.url = f"redis://127.0.0.1:{self.port}"

    def start(self):
        command = ["redis-server", "--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
