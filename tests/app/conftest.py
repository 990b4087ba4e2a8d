import pytest
from fastapi.testclient import TestClient
from sqlalchemy import func, select

from app.accounts import credentials
from app.accounts.models import CredentialKind, User
from app.datasets.models import Membership
from app.home import Home
from app.jobs.broker import Broker
from app.operations.backup import restore
from app.server import create_app
from app.settings import Settings
from ml.progress import silent


class Site:
    """The web app in this process, with no workers behind it."""

    def __init__(self, folder, **settings):
        self.home = Home.prepare(Settings(home=folder, **settings))
        self.app = create_app(self.home, Broker(self.home))

    def stranger(self):
        return TestClient(self.app, base_url="http://localhost:8000")

    def secret(self, role, kind=CredentialKind.TOKEN, datasets=(1,)):
        with self.home.write() as session:
            number = session.scalar(select(func.count(User.id)))
            session.add(user := User(name=f"{role} {number}", role=role))
            session.flush()
            session.add_all(Membership(user_id=user.id, dataset_id=each) for each in datasets)
            return credentials.issue(session, user, kind)

    def signed_in(self, role, datasets=(1,)):
        client = self.stranger()
        client.headers["Authorization"] = f"Bearer {self.secret(role, datasets=datasets)}"
        return client


@pytest.fixture
def site(trained):
    made = Site(trained.home)
    yield made
    made.home.engine.dispose()


@pytest.fixture
def client(site):
    return site.signed_in("administrator")


@pytest.fixture(params=["embedded", "team"])
def any_site(request, backup_file, tmp_path):
    """As `site`, in each mode."""
    settings = {}
    if request.param == "team":
        postgres, redis = request.getfixturevalue("team_servers")
        settings = {"database_url": postgres.new_database(), "broker_url": redis.url}
    made = Site(tmp_path / "restored", **settings)
    restore(made.home, backup_file, silent)
    yield made
    made.home.engine.dispose()
