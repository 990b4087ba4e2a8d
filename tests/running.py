"""The product as real processes."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import httpx2

COMMAND = str(Path(sys.executable).with_name("protoloupe"))


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.12)
    return value


def descendants(pid):
    """The command lines of a process's children and theirs, by process id."""
    listing = subprocess.check_output(["ps", "-A", "-ww", "-o", "pid=,ppid=,args="], text=True)
    rows = [line.split(None, 2) for line in listing.splitlines()]
    found, parents = {}, {pid}
    while new := {int(p): args for p, parent, args in rows if int(parent) in parents}:
        found |= new
        parents = set(new)
    return found


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


class Commands:
    def __init__(self, home, **environment):
        self.home = home
        # Loading PyTorch into workers that a test never uses would slow the test run.
        usual = {"PROTOLOUPE_HOME": str(home), "PROTOLOUPE_PRELOAD": "false"}
        self.environment = os.environ | usual | environment

    def run(self, *arguments, cwd=None):
        command = [COMMAND, *map(str, arguments)]
        return subprocess.run(
            command, env=self.environment, cwd=cwd, capture_output=True, text=True
        )

    def json(self, *arguments, cwd=None):
        result = self.run(*arguments, "--json", cwd=cwd)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def error(self, *arguments):
        result = self.run(*arguments)
        assert result.returncode != 0
        assert "Traceback" not in result.stderr
        return result.stderr

    def start(self, *arguments, **options):
        return subprocess.Popen(
            [COMMAND, *map(str, arguments)], env=self.environment, text=True, **options
        )


class Server:
    def __init__(self, commands, port=0):
        self.process = commands.start(
            "serve", "--port", port, "--no-browser", stdout=subprocess.PIPE
        )
        self.link = next(line.strip() for line in self.process.stdout if line.startswith("http"))
        self.url, token = re.fullmatch(r"(.+)/sign-in\?token=(.+)", self.link).groups()
        self.api = httpx2.Client(
            base_url=f"{self.url}/api/v1", headers={"Authorization": f"Bearer {token}"}, timeout=90
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.api.close()
        with self.process:
            self.process.terminate()

    def get(self, path):
        return self.api.get(path).raise_for_status().json()

    def post(self, path, body=None):
        response = self.api.post(path, json=body)
        assert response.is_success, response.text
        return response.json()

    def job_when(self, job_id, condition):
        return wait_for(lambda: condition(job := self.get(f"/jobs/{job_id}")) and job)

    def ended(self, job_id):
        return self.job_when(job_id, lambda job: job["state"] not in ("queued", "running"))

    def process_id(self, words):
        def find():
            return [pid for pid, args in descendants(self.process.pid).items() if words in args]

        return wait_for(find)[0]
