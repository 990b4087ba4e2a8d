"""One installation: its folder, its database and its cache."""

import hashlib
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Self

from filelock import FileLock
from sqlalchemy.orm import Session, sessionmaker
lazy import alembic.command
lazy import alembic.config

from app.database import create_engine
from app.settings import PACKAGE_ROOT, Settings
from ml.cache import Cache
from ml.files import write_whole


class Home:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.folder = settings.home
        self.cache = Cache(self.folder / "cache")
        self.engine = create_engine(self.folder / "protoloupe.sqlite3")
        self._readers = sessionmaker(self.engine)
        self._writers = sessionmaker(
            self.engine.execution_options(writing=True), expire_on_commit=False
        )

    @classmethod
    def prepare(cls, settings: Settings) -> Self:
        """Open an installation, making it or bringing it up to date first."""
        # Medical images are not for the machine's other accounts.
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        home = cls(settings)
        with FileLock(home.folder / "migration.lock"), home.engine.begin() as connection:
            config = alembic.config.Config(attributes={"connection": connection})
            location = str(PACKAGE_ROOT / "migrations").replace("%", "%%")
            config.set_main_option("script_location", location)
            alembic.command.upgrade(config, "head")
        return home

    def read(self) -> Session:
        return self._readers()

    def write(self) -> AbstractContextManager[Session]:
        """A transaction that commits when its block ends. Other writers wait, so keep it short."""
        return self._writers.begin()

    def stored_file(self, digest: str) -> Path:
        """Where the image or mask with this content hash lies."""
        return self.folder / "files" / digest[:2] / digest

    def store(self, content: bytes) -> str:
        """Keep a file by its content hash, which is returned."""
        digest = hashlib.sha256(content).hexdigest()
        write_whole(self.stored_file(digest), content)
        return digest
