import pytest
from fastapi.testclient import TestClient

from app.accounts import service as accounts
from app.accounts.models import CredentialKind, User
from app.home import Home
from app.jobs.broker import Broker
from app.server import create_app
from app.settings import Settings


class Site:
    """The web app in this process, with no workers behind it."""

    def __init__(self, folder):
        self.home = Home.prepare(Settings(home=folder))
        self.app = create_app(self.home, Broker(self.home))

    def stranger(self):
        return TestClient(self.app, base_url="http://localhost:8000")

    def secret(self, role, kind=CredentialKind.TOKEN):
        with self.home.write() as session:
            session.add(user := User(name=f"{role} {kind}", role=role))
            session.flush()
            return accounts.issue(session, user, kind)

    def signed_in(self, role):
        client = self.stranger()
        client.headers["Authorization"] = f"Bearer {self.secret(role)}"
        return client


@pytest.fixture
def site(trained):
    made = Site(trained.home)
    yield made
    made.home.engine.dispose()


@pytest.fixture
def client(site):
    return site.signed_in("administrator")
