"""The files of a folder, a zip or an upload, behind one way to read them."""

import contextlib
import os
import shutil
import struct
import tempfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from pydantic import BaseModel, Field

from app.datasets.importing import limits, uploads
from ml.errors import InputError
from ml.images import SUFFIXES

UNPACKING_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)
_UTF8_FLAG = 0x800


class Columns(BaseModel, extra="forbid"):
    """Which column of the tables says what. None leaves it to be found, and "" uses no column."""

    image: str | None = None
    label: str | None = None
    split: str | None = None
    lesion: str | None = None
    patient: str | None = None


class Source(BaseModel):
    path: Path
    labels: list[Path] = []
    masks: Path | None = None
    columns: Columns = Columns()
    only_masks: bool = Field(
        False, description="Every picture is a mask of an image imported before."
    )

    def located(self) -> Source:
        """With whole paths, as a process that stands elsewhere needs them."""

        def locate(path: Path) -> Path:
            # Also as file managers copy a path: in quotes.
            whole = Path(os.path.expanduser(str(path).strip(" \t'\""))).absolute()  # noqa: PTH111
            if not whole.exists():
                raise InputError(
                    f"There is nothing at {whole} on the machine that runs Protoloupe."
                )
            return whole

        if not self.path.parts:
            raise InputError("Give the path of a folder or a zip.")
        return Source(
            path=locate(self.path),
            labels=list(map(locate, self.labels)),
            masks=self.masks and locate(self.masks),
            columns=self.columns,
            only_masks=self.only_masks,
        )

    @property
    def title(self) -> str:
        return "The upload" if uploads.is_upload(self.path) else self.path.name


@dataclass(frozen=True, eq=False, slots=True)
class SourceFile:
    path: PurePosixPath
    """Only ever a name: nothing is written to it, so no entry of a zip can lead elsewhere."""
    opener: Callable[[], IO[bytes]]

    @property
    def suffix(self) -> str:
        return self.path.suffix.casefold()

    def read(self, most: int | None = None) -> bytes:
        most = most or limits.MAX_FILE_BYTES
        content = bytearray()
        try:
            with self.opener() as stream:
                while len(content) <= most and (piece := stream.read(2**20)):
                    content += piece
        except OSError as error:
            raise InputError(f"it cannot be read ({error.strerror or error})") from error
        except UNPACKING_ERRORS as error:
            raise InputError(f"it cannot be unpacked ({error})") from error
        if len(content) > most:
            raise InputError(f"it is larger than {most // 2**20} MB")
        return bytes(content)


@dataclass(frozen=True)
class Contents:
    files: list[SourceFile]
    tables: list[SourceFile]
    """Named by the user, in place of those among `files`."""
    masks: list[SourceFile] | None
    """Likewise."""


@contextlib.contextmanager
def opened(source: Source) -> Iterator[Contents]:
    for table in source.labels:
        if not table.is_file():
            raise InputError(f"The label table {table} does not exist.")
    tables = [SourceFile(_printable(path.name), partial(_open, path)) for path in source.labels]
    with contextlib.ExitStack() as stack:
        masks = _Listing(source.masks.name, stack).of(source.masks) if source.masks else None
        yield Contents(_Listing(source.title, stack).of(source.path, source.masks), tables, masks)


type _Entry = tuple[str, Callable[[], IO[bytes]]]


@dataclass
class _Listing:
    """Counts files and unpacked bytes as it goes, so that too many are refused early."""

    title: str
    stack: contextlib.ExitStack
    files: int = 0
    size: int = 0

    def of(self, path: Path, apart: Path | None = None) -> list[SourceFile]:
        if uploads.is_upload(path):
            entries: list[_Entry] = [
                (name, partial(_open, file)) for name, file in uploads.received(path).items()
            ]
        elif path.is_dir():
            entries = self._walk(path, apart)
        elif path.is_file():
            entries = self._unzip(path.name, self.stack.enter_context(path.open("rb")))
        else:
            raise InputError(f"There is no folder or zip at {path}.")
        files = _tidied(entries)
        # Downloads come as several zips and a table. Beside images, a zip is likely their copy.
        if not any(file.suffix in SUFFIXES for file in files):
            for archive in [file for file in files if file.suffix == ".zip"]:
                files.remove(archive)
                inner = self._unzip(archive.path.name, self._seekable(archive))
                folder = archive.path.with_suffix("")
                files += _tidied([(f"{folder}/{name}", opener) for name, opener in inner])
        return files

    def _count(self, files: int, size: int = 0) -> None:
        self.files, self.size = self.files + files, self.size + size
        limits.check_totals(self.title, self.files, self.size)

    def _walk(self, root: Path, apart: Path | None) -> list[_Entry]:
        def refuse(error: OSError) -> None:
            raise InputError(f"The folder {error.filename} cannot be read ({error.strerror}).")

        # People link their images into place, and links can form loops.
        visited = {apart.resolve()} if apart and apart.resolve() != root.resolve() else set()
        found = []
        for folder, subfolders, names in root.walk(on_error=refuse, follow_symlinks=True):
            if folder.resolve() in visited:
                subfolders.clear()
                continue
            visited.add(folder.resolve())
            subfolders[:] = sorted(name for name in subfolders if not _is_litter(name))
            self._count(len(names))
            found.append((folder, folder.relative_to(root), names))
        return [
            (f"{inner}/{name}", partial(_open, folder / name))
            for folder, inner, names in found
            for name in names
        ]

    def _unzip(self, name: str, stream: IO[bytes]) -> list[_Entry]:
        try:
            limits.check_totals(self.title, self.files + _declared_entries(stream), 0)
            archive = self.stack.enter_context(zipfile.ZipFile(stream))
        except (*UNPACKING_ERRORS, OSError, ValueError) as error:
            raise InputError(f"{name} is not a zip that can be opened ({error}).") from error
        entries = [entry for entry in archive.infolist() if not entry.is_dir()]
        self._count(len(entries), sum(entry.file_size for entry in entries))
        return [(_name_of(entry), partial(archive.open, entry)) for entry in entries]

    def _seekable(self, archive: SourceFile) -> IO[bytes]:
        try:
            stream = self.stack.enter_context(archive.opener())
            if not isinstance(stream, zipfile.ZipExtFile):
                return stream
            # Seeking in a packed file unpacks it from its start each time.
            copy = self.stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(stream, copy)
        except (*UNPACKING_ERRORS, InputError) as error:
            raise InputError(f"{archive.path.name} cannot be unpacked ({error}).") from error
        return copy


def _declared_entries(stream: IO[bytes]) -> int:
    """From the record that ends a zip of over 65,535 entries: listing millions would take long."""
    stream.seek(max(0, stream.seek(0, os.SEEK_END) - 2**17))
    found = stream.read().rpartition(b"PK\x06\x06")[2]
    is_record = found[52:56] == b"PK\x06\x07"
    return int(struct.unpack_from("<Q", found, 28)[0]) if is_record else 0


def _name_of(entry: zipfile.ZipInfo) -> str:
    if not entry.flag_bits & _UTF8_FLAG:
        with contextlib.suppress(UnicodeError):  # macOS writes UTF-8, and does not say so.
            return entry.filename.encode("cp437").decode()
    return entry.filename


def _tidied(entries: list[_Entry]) -> list[SourceFile]:
    files = (SourceFile(_printable(name), opener) for name, opener in entries)
    wanted = (file for file in files if not any(map(_is_litter, file.path.parts)))
    return sorted(wanted, key=lambda file: str(file.path))


def _open(path: Path) -> IO[bytes]:
    if not path.is_file():  # Reading a pipe would never end.
        raise InputError("it is a broken link, or no ordinary file")
    return path.open("rb")


def _is_litter(name: str) -> bool:
    # Excel keeps a ~$ file beside an open workbook.
    return (name.startswith((".", "~$")) and name != "..") or name == "__MACOSX"


def _printable(name: str) -> PurePosixPath:
    text = unicodedata.normalize("NFC", os.fsencode(name).decode(errors="replace"))
    return PurePosixPath(text.replace("\\", "/"))
