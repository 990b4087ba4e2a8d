"""A whole installation in either mode, whose processes come back as containers would."""

import contextlib
import subprocess
import threading
from pathlib import Path

import httpx2
import yaml

from tests.running import Commands, wait_for
from tests.servers import Postgres, Redis, free_port

COMPOSE = yaml.safe_load((Path(__file__).parents[1] / "docker-compose.yml").read_text())


class Service:
    def __init__(self, commands, name, port):
        """With the command that docker-compose.yml gives it, but on loopback."""
        here = {"0.0.0.0": "127.0.0.1", "8000": port}
        self.arguments = [here.get(each, each) for each in COMPOSE["services"][name]["command"][1:]]
        self.commands, self.process = commands, None

    def start(self):
        self.process = self.commands.start(*self.arguments, stdout=subprocess.DEVNULL)


class Stack(contextlib.ExitStack):
    """It is restored from `backup`, in `folder`."""

    def __init__(self, folder, backup, *, team, disk=None, **environment):
        super().__init__()
        self.team, self.parts, port = team, {}, free_port()
        self.pause, self._ending = threading.Lock(), threading.Event()
        if team:
            self.parts["database"] = self.enter_context(Postgres(disk))
            self.parts["broker"] = self.enter_context(Redis())
            environment["PROTOLOUPE_DATABASE_URL"] = self.parts["database"].new_database()
            environment["PROTOLOUPE_BROKER_URL"] = self.parts["broker"].url
        self.commands = Commands(folder, **environment)
        if team:
            assert self.commands.run(*Service(None, "migrate", port).arguments).returncode == 0
        self.commands.json("restore", backup)
        token = self.commands.json("user", "token")["token"]
        self.url = f"http://127.0.0.1:{port}"
        self.api = self.enter_context(self.client(token))
        for name in ("web", "interactive", "train") if team else ("web",):
            self.parts[name] = service = Service(self.commands, name, port)
            service.start()
            self.callback(self._stop, service)
        keeper = threading.Thread(target=self._keep_running)
        keeper.start()
        self.callback(keeper.join)
        self.callback(self._ending.set)

    def client(self, token):
        headers = {"Authorization": f"Bearer {token}"}
        return httpx2.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=90)

    def ask(self, method, path, body=None):
        """As a patient client would, until it is answered."""

        def attempt():
            with contextlib.suppress(httpx2.TransportError):
                response = self.api.request(method, path, json=body)
                assert response.status_code in (200, 201, 202, 503, 507), (path, response.text)
                return response if response.is_success else None

        return wait_for(attempt).json()

    def _keep_running(self):
        while not self._ending.wait(0.5):
            with self.pause:
                for part in self.parts.values():
                    if part.process.poll() is not None:
                        part.start()

    @staticmethod
    def _stop(service):
        service.process.terminate()
        try:
            service.process.wait(15)
        except subprocess.TimeoutExpired:
            service.process.kill()
            service.process.wait()
