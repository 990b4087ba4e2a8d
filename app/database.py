"""The engine, and what every table shares."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, ClassVar

import pydantic_core
from sqlalchemy import JSON, Connection, DateTime, Dialect, Engine, MetaData, TypeDecorator, event
from sqlalchemy import create_engine as create_sqlalchemy_engine
from sqlalchemy.engine import URL
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from ml.errors import InputError

MAX_ID = 2**31 - 1
BUSY_TIMEOUT_SECONDS = 30
_WRITERS_LOCK = 0x70726F746F


class NotFoundError(InputError):
    pass


def now() -> datetime:
    return datetime.now(UTC)


class UtcTime(TypeDecorator[datetime]):
    """SQLite drops the time zone, so put it back."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=value.tzinfo or UTC)


@dataclass(frozen=True)
class Viewer:
    """The person for whom a session works. Commands and workers have none, and see everything."""

    user_id: int
    datasets: frozenset[int] | None
    """None is all of them, and all else."""
    is_blind: bool
    """To what other reviewers have decided."""

    def sees(self, dataset_id: int | None) -> bool:
        return self.datasets is None or dataset_id in self.datasets


class Table(DeclarativeBase):
    # Named constraints, because a migration on SQLite cannot alter an unnamed one.
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        datetime: UtcTime,
        dict[str, Any]: JSON(none_as_null=True),
        list[str]: JSON,
    }

    noun: ClassVar[str] = "record"
    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)

    @property
    def is_gone(self) -> bool:
        return False

    def is_visible_to(self, viewer: Viewer) -> bool:
        """A row of no data set is for administrators, unless its table says otherwise."""
        return viewer.sees(getattr(self, "dataset_id", None))


class Dated:
    created_at: Mapped[datetime] = mapped_column(default=now)


def viewer_of(session: Session) -> Viewer | None:
    return session.info.get("viewer")


def visible[Row: Table](session: Session, rows: Iterable[Row]) -> list[Row]:
    viewer = viewer_of(session)
    sees_all = viewer is None or viewer.datasets is None
    return [row for row in rows if sees_all or (viewer and row.is_visible_to(viewer))]


def fetch[Row: Table](
    session: Session, table: type[Row], row_id: int, *, gone_too: bool = False
) -> Row:
    """Every id from outside comes through here. What may not be seen does not exist."""
    row = session.get(table, row_id) if 0 < row_id <= MAX_ID else None
    if row is None or (row.is_gone and not gone_too) or not visible(session, [row]):
        raise NotFoundError(f"There is no {table.noun} {row_id}.")
    return row


def create_engine(url: URL) -> Engine:
    """Readers see one moment, and writers take turns, in either database."""
    return _sqlite(url) if url.get_backend_name() == "sqlite" else _postgresql(url)


def _as_json(value: object) -> str:
    return pydantic_core.to_json(value, inf_nan_mode="null").decode()  # PostgreSQL refuses NaN.


def _is_writing(connection: Connection) -> bool:
    return bool(connection.get_execution_options().get("writing"))


def _sqlite(url: URL) -> Engine:
    engine = create_sqlalchemy_engine(
        url,
        connect_args={"timeout": BUSY_TIMEOUT_SECONDS, "isolation_level": None},
        max_overflow=-1,
        json_serializer=_as_json,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _record: object) -> None:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA foreign_keys = ON")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A reader that turns writer fails at once when another wrote first, so writers say so.
        connection.exec_driver_sql("BEGIN IMMEDIATE" if _is_writing(connection) else "BEGIN")

    return engine


def _postgresql(url: URL) -> Engine:
    # The keep-alives free the writers' lock when a host vanishes while it holds it.
    options = f"-c lock_timeout={BUSY_TIMEOUT_SECONDS}s -c timezone=UTC -c tcp_keepalives_idle=10"
    engine = create_sqlalchemy_engine(
        url.set(drivername="postgresql+psycopg"),
        connect_args={"connect_timeout": 5, "options": f"{options} -c tcp_keepalives_interval=2"},
        pool_size=20,
        max_overflow=-1,
        pool_pre_ping=True,
        json_serializer=_as_json,
    )

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        connection.exec_driver_sql(
            f"SELECT pg_advisory_xact_lock({_WRITERS_LOCK})"
            if _is_writing(connection)
            else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"
        )

    return engine
