"""The files of a folder or a zip, behind one way to read them."""

import contextlib
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from pydantic import BaseModel

from ml.errors import InputError

MAX_FILES = 500_000
MAX_FILE_BYTES = 256 * 2**20
MAX_UNPACKED_BYTES = 200 * 2**30


class Source(BaseModel):
    path: Path
    labels: list[Path] = []
    masks: Path | None = None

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
        labels, masks = map(locate, self.labels), self.masks and locate(self.masks)
        return Source(path=locate(self.path), labels=list(labels), masks=masks)


@dataclass(frozen=True)
class SourceFile:
    path: PurePosixPath
    """Only ever a name: nothing is written to it, so no entry of a zip can lead elsewhere."""
    opener: Callable[[], IO[bytes]]

    def read(self) -> bytes:
        try:
            with self.opener() as stream:
                content = stream.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            raise InputError(f"it cannot be read ({error.strerror or error})") from error
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise InputError(f"it cannot be unpacked ({error})") from error
        if len(content) > MAX_FILE_BYTES:
            raise InputError(f"it is larger than {MAX_FILE_BYTES // 2**20} MB")
        return content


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
        masks = _list(source.masks, stack) if source.masks else None
        yield Contents(_list(source.path, stack, apart=source.masks), tables, masks)


def _list(path: Path, stack: contextlib.ExitStack, apart: Path | None = None) -> list[SourceFile]:
    if path.is_dir():
        found = _walk(path, apart)
    elif path.exists():
        found = _unzip(path, stack)
    else:
        raise InputError(f"There is no folder or zip at {path}.")
    files = []
    for file in found:
        if not any(_is_litter(part) for part in file.path.parts):
            files.append(file)
        if len(files) > MAX_FILES:
            raise InputError(f"{path.name} holds more than {MAX_FILES:,} files.")
    return sorted(files, key=lambda file: file.path.as_posix())


def _open(path: Path) -> IO[bytes]:
    if not path.is_file():  # Reading a pipe would never end.
        raise InputError("it is a broken link, or no ordinary file")
    return path.open("rb")


def _is_litter(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def _printable(name: str | Path) -> PurePosixPath:
    return PurePosixPath(os.fsencode(name).decode(errors="replace").replace("\\", "/"))


def _walk(root: Path, apart: Path | None) -> Iterator[SourceFile]:
    def refuse(error: OSError) -> None:
        raise InputError(f"The folder {error.filename} cannot be read ({error.strerror}).")

    # People link their images into place, and links can form loops.
    visited = {apart.resolve()} if apart and apart.resolve() != root.resolve() else set()
    for folder, subfolders, names in root.walk(on_error=refuse, follow_symlinks=True):
        if folder.resolve() in visited:
            subfolders.clear()
            continue
        visited.add(folder.resolve())
        subfolders[:] = sorted(name for name in subfolders if not _is_litter(name))
        inner = _printable(folder.relative_to(root))
        for name in names:
            yield SourceFile(inner / _printable(name), partial(_open, folder / name))


def _unzip(path: Path, stack: contextlib.ExitStack) -> Iterator[SourceFile]:
    try:
        archive = stack.enter_context(zipfile.ZipFile(path))
    except (zipfile.BadZipFile, OSError) as error:
        raise InputError(f"{path.name} is not a zip that can be opened ({error}).") from error
    if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise InputError(f"{path.name} unpacks to more than {MAX_UNPACKED_BYTES // 2**30} GB.")
    for entry in archive.infolist():
        if not entry.is_dir():
            yield SourceFile(_printable(entry.filename), partial(archive.open, entry))
