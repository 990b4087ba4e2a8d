import os
import shutil
from pathlib import Path

import filelock
import pytest
from hypothesis import settings

from app.home import Home
from app.settings import Settings
from tests import drawn
from tests.running import Commands
from tests.servers import Postgres, Redis, program

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--fuzz-examples", type=int, default=3, help="For each operation of the API.")


def require(found, reason):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def real_data():
    default = Path(__file__).parents[2] / "shared/data"
    folder = Path(os.environ.get("PROTOLOUPE_TEST_DATA", default)).resolve()
    require((folder / "ham10000").is_dir(), f"no real images in {folder}: set PROTOLOUPE_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def chromium_path():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    require(path, "no chromium on the PATH")
    return path


@pytest.fixture
def home(tmp_path):
    opened = Home.prepare(Settings(home=tmp_path / "home"))
    yield opened
    opened.engine.dispose()


@pytest.fixture(scope="session")
def collection(tmp_path_factory):
    return drawn.collection(tmp_path_factory.mktemp("collection") / "drawn", ("mel", "nv", "bcc"))


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """Gives the path that `make` has filled, in whichever of the tests' processes asked first."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def path_of(name, make):
        with filelock.FileLock(shared / f"{name}.lock"):
            if not (shared / name).exists():
                make(draft := tmp_path_factory.mktemp("draft") / name)
                draft.rename(shared / name)
        return shared / name

    return path_of


@pytest.fixture(scope="session")
def _trained_folder(made_once, collection):
    def train(home):
        Commands(home).json("import", collection, "--name", "drawn")
        Commands(home).json("train", "drawn", "--classes", "mel,nv", "--set", "batch_size=6")

    return made_once("trained", train)


@pytest.fixture
def trained(_trained_folder, tmp_path):
    """An installation with the data set "drawn" and run 1, moved to a folder of this test's own."""
    return Commands(shutil.copytree(_trained_folder, tmp_path / "moved home"))


@pytest.fixture(scope="session")
def backup_file(_trained_folder, tmp_path_factory):
    file = tmp_path_factory.mktemp("backup") / "trained.tar"
    Commands(shutil.copytree(_trained_folder, file.with_name("home"))).json("backup", file)
    return file


@pytest.fixture(scope="session")
def server_programs():
    require(program("initdb") and program("redis-server"), "no PostgreSQL or no Redis")


@pytest.fixture(scope="session")
def team_servers(server_programs):
    with Postgres() as postgres, Redis() as redis:
        yield postgres, redis
