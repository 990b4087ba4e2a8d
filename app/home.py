"""One installation: its folder, its database and its cache."""

import contextlib
import copy
import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from filelock import FileLock
from sqlalchemy import inspect, text
from sqlalchemy.engine import URL, make_url
from sqlalchemy.orm import Session, sessionmaker
lazy import alembic.command
lazy import alembic.config
lazy import alembic.util

from app.database import Viewer, create_engine
from app.settings import PACKAGE_ROOT, Settings
from ml.cache import Cache
from ml.errors import InputError
from ml.files import write_whole
from ml.samples import File

DATABASE_FILE = "protoloupe.sqlite3"


class Home:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.folder = settings.home
        self.cache = Cache(self.folder / "cache")
        embedded = URL.create("sqlite", database=str(self.folder / DATABASE_FILE))
        self.engine = create_engine(make_url(settings.database_url or embedded))
        self._writing_engine = self.engine.execution_options(writing=True)
        self._viewer: Viewer | None = None
        self._readers = sessionmaker(self.engine)
        self._writers = sessionmaker(self._writing_engine, expire_on_commit=False)

    @classmethod
    def prepare(cls, settings: Settings) -> Self:
        """Open an installation, making it or bringing it up to date first."""
        # Medical images are not for the machine's other accounts.
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        home = cls(settings)
        with FileLock(home.folder / "migration.lock"):
            if not home._is_up_to_date():
                home._migrate()
        return home

    def _migrate(self) -> None:
        with self._writing_engine.begin() as connection:
            config = alembic.config.Config(attributes={"connection": connection})
            location = str(PACKAGE_ROOT / "migrations").replace("%", "%%")
            config.set_main_option("script_location", location)
            try:
                alembic.command.upgrade(config, "head")
            except alembic.util.CommandError as error:
                raise InputError("A later Protoloupe made this database. Upgrade.") from error

    def _is_up_to_date(self) -> bool:
        """Without Alembic, whose import would slow every command."""
        newest = max(file.name for file in PACKAGE_ROOT.glob("migrations/versions/[0-9]*.py"))
        with self.engine.connect() as connection:
            if not inspect(connection).has_table("alembic_version"):
                return False
            revision = connection.scalar(text("SELECT version_num FROM alembic_version"))
        return newest.startswith(f"{revision}_")

    def seen_by(self, viewer: Viewer) -> Self:
        """The same installation, with only what this person may see."""
        narrowed = copy.copy(self)
        narrowed._viewer = viewer
        return narrowed

    def read(self) -> Session:
        return self._readers(info={"viewer": self._viewer})

    @contextlib.contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction that commits when its block ends. Other writers wait, so keep it short."""
        with self._writers(info={"viewer": self._viewer}) as session, session.begin():
            yield session

    def stored_file(self, digest: str) -> Path:
        """Where the image or mask with this content hash lies."""
        return self.folder / "files" / digest[:2] / digest

    def file(self, digest: str) -> File:
        return File(self.stored_file(digest), digest)

    def store(self, content: bytes) -> str:
        """Keep a file by its content hash, which is returned."""
        digest = hashlib.sha256(content).hexdigest()
        write_whole(self.stored_file(digest), content)
        return digest
