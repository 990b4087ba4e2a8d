"""A backup is a tar file of an embedded installation, whichever kind it was made from."""

import contextlib
import hashlib
import io
import json
import os
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

import filelock
from pydantic import BaseModel
from sqlalchemy import RowMapping, delete, func, insert, inspect, select
from sqlalchemy.orm import Session

from app.accounts import log
from app.datasets.models import Dataset
from app.home import DATABASE_FILE, Home
from app.jobs import heartbeat
from app.operations import tables
from app.parallel import Report
from ml.errors import InputError

# A run names its masks only once they are stored, so files come after runs.
FOLDERS = ("runs", "evaluations", "discoveries", "surveys", "imports", "uploads", "logs")
FOLDERS_LAST = ("weights", "files")
_MANIFEST = "manifest.json"
_ROWS_AT_ONCE = 2000


class Contents(BaseModel):
    rows: int
    files: int


@contextlib.contextmanager
def holding_off(home: Home, patience: float = 2) -> Iterator[None]:
    """Backups and deletions exclude each other, so that no row is saved without its files."""
    try:
        with filelock.FileLock(home.folder / "backup.lock", timeout=patience):
            yield
    except filelock.Timeout as error:
        raise InputError("A backup or a deletion is under way. Try again when it ends.") from error


def back_up(home: Home, target: Path, report: Report) -> Contents:
    if target.exists():
        raise InputError(f"{target} is there already. Name a new file.")
    with (
        holding_off(home, patience=600),
        tempfile.TemporaryDirectory(prefix=".draft-", dir=target.parent) as draft,
    ):
        with _embedded(home, Path(draft)) as copy, home.read() as source, copy.write() as session:
            rows = _copy_rows(source, session)
        files = {DATABASE_FILE: Path(draft, DATABASE_FILE)}
        digests: dict[str, str] = {}
        archive_file = Path(draft, "backup.tar")
        archive_file.touch(0o600)
        with archive_file.open("wb") as stream:
            with tarfile.open(fileobj=stream, mode="w") as archive:
                for folders in (FOLDERS, FOLDERS_LAST):
                    files |= _files_in(home.folder, folders)
                    _pack(archive, files, digests, report)
                    files = {}
                manifest = json.dumps(digests).encode()
                entry = tarfile.TarInfo(_MANIFEST)
                entry.size = len(manifest)
                archive.addfile(entry, io.BytesIO(manifest))
            stream.flush()
            os.fsync(stream.fileno())
        archive_file.replace(target)
    return Contents(rows=rows, files=len(digests) - 1)


def restore(home: Home, backup: Path, report: Report) -> Contents:
    with home.read() as session:
        _check_empty(session)
    with tempfile.TemporaryDirectory(prefix="staging-", dir=home.folder) as staging:
        names = _unpack(backup, Path(staging), report)
        with (
            _embedded(home, Path(staging)) as saved,
            saved.read() as source,
            home.write() as session,
        ):
            _check_empty(session)
            for table in reversed(tables.in_order().values()):
                session.execute(delete(table))
            rows = _copy_rows(source, session)
            log.record(session, f"restored the backup {backup.name}")
            for name in names:
                (home.folder / name).parent.mkdir(parents=True, exist_ok=True)
                Path(staging, name).replace(home.folder / name)
    return Contents(rows=rows, files=len(names))


def _check_empty(session: Session) -> None:
    if session.scalar(select(Dataset.id).limit(1)):
        raise InputError("This installation has data. Restore into a new folder or database.")
    if heartbeat.alive(session):
        raise InputError("Stop this installation's server and workers first.")


@contextlib.contextmanager
def _embedded(home: Home, folder: Path) -> Iterator[Home]:
    """Opening it brings the database of an older backup up to date."""
    opened = Home.prepare(home.settings.model_copy(update={"home": folder, "database_url": ""}))
    try:
        yield opened
    finally:
        opened.engine.dispose()  # Which folds its write-ahead log into the file.


def _copy_rows(source: Session, target: Session) -> int:
    known = tables.in_order()
    if set(inspect(source.connection()).get_table_names()) - {"alembic_version"} != set(known):
        raise InputError("The database has other tables than this version of Protoloupe knows.")
    count = 0
    for table in known.values():
        if table.name == "workers":
            continue
        rows = select(table).order_by(table.c.id).execution_options(yield_per=_ROWS_AT_ONCE)
        for some in source.execute(rows).mappings().partitions():
            target.execute(insert(table), [_storable(row) for row in some])
            count += len(some)
        if target.get_bind().dialect.name == "postgresql":
            sequence = func.pg_get_serial_sequence(table.name, "id")
            following = select(func.coalesce(func.max(table.c.id), 0) + 1).scalar_subquery()
            target.execute(select(func.setval(sequence, following, False)))
    return count


def _storable(row: RowMapping) -> dict[str, object]:
    """SQLite takes a NUL character in a text, and PostgreSQL does not."""
    return {key: v.replace("\0", "") if isinstance(v, str) else v for key, v in row.items()}


def _files_in(home: Path, folders: tuple[str, ...]) -> dict[str, Path]:
    walks = (step for folder in folders for step in (home / folder).walk())
    found = (parent / name for parent, _, names in walks for name in names if name[0] != ".")
    return {file.relative_to(home).as_posix(): file for file in found}


def _pack(
    archive: tarfile.TarFile, files: dict[str, Path], digests: dict[str, str], report: Report
) -> None:
    for done, (name, file) in enumerate(files.items()):
        report("Saving files", done / len(files))
        # An upload or a preview may expire meanwhile, and a log may grow.
        with contextlib.suppress(FileNotFoundError), file.open("rb") as stream:
            entry = tarfile.TarInfo(name)
            digests[name] = hashlib.file_digest(stream, "sha256").hexdigest()
            entry.size, entry.mtime = stream.tell(), os.fstat(stream.fileno()).st_mtime
            stream.seek(0)
            archive.addfile(entry, stream)


def _unpack(backup: Path, folder: Path, report: Report) -> list[str]:
    """The names of its files, each checked against the manifest."""
    try:
        with tarfile.open(backup) as archive:
            report("Unpacking", 0)
            archive.extractall(folder, filter="data")
        digests: dict[str, str] = json.loads((folder / _MANIFEST).read_bytes())
    except (tarfile.TarError, EOFError, FileNotFoundError, ValueError) as error:
        raise InputError(f"{backup} is not a whole backup of Protoloupe ({error}).") from error
    names = _files_in(folder, FOLDERS + FOLDERS_LAST)
    for done, (name, digest) in enumerate(digests.items()):
        report("Checking files", done / len(digests))
        file = folder / name if name == DATABASE_FILE else names.get(name)
        if file is None or not file.exists():
            raise InputError(f"{backup} lacks {name}. Nothing was restored.")
        with file.open("rb") as stream:
            if hashlib.file_digest(stream, "sha256").hexdigest() != digest:
                raise InputError(f"{name} is damaged in {backup}. Nothing was restored.")
    return list(names)
