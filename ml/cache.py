"""Files that can be made again: keyed by all they depend on, bounded, and safe to delete."""

import contextlib
import hashlib
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from ml.files import write_whole

# An entry's name says which files it was made from, so that it can go when they do.
_CONTENT_HASH, _TAG = re.compile("[0-9a-f]{64}"), 16


@dataclass(frozen=True)
class Cache:
    folder: Path

    def _path(self, key: object) -> Path:
        text = repr(key)
        digest = hashlib.sha256(text.encode()).hexdigest()
        sources = [found[:_TAG] for found in _CONTENT_HASH.findall(text, endpos=2000)[:4]]
        return self.folder / digest[:2] / "-".join([digest, *sources])

    def __contains__(self, key: object) -> bool:
        return self._path(key).exists()

    def use(self, key: object) -> Path | None:
        """The entry's file, if there is one."""
        path = self._path(key)
        try:
            os.utime(path)  # `prune` goes by last use, and many disks record no access times.
        except FileNotFoundError:
            return None
        return path

    def get(self, key: object) -> bytes | None:
        with contextlib.suppress(FileNotFoundError):
            if path := self.use(key):
                return path.read_bytes()
        return None

    def put(self, key: object, content: bytes) -> None:
        write_whole(self._path(key), content)

    def get_or_make(self, key: object, make: Callable[[], bytes]) -> bytes:
        content = self.get(key)
        if content is None:
            content = make()
            with contextlib.suppress(OSError):  # A full disk need not stop a reader.
                self.put(key, content)
        return content

    def made_from(self, digests: Iterable[str]) -> list[Path]:
        """The entries whose keys name any of these content hashes."""
        tags = {digest[:_TAG] for digest in digests}
        return [path for path in self.folder.glob("*/*") if tags & set(path.name.split("-")[1:])]

    def prune(self, max_bytes: int) -> None:
        """Delete the least recently used entries until the rest fit."""
        entries = []
        for path in self.folder.glob("*/*"):
            with contextlib.suppress(FileNotFoundError):
                status = path.stat()
                entries.append((status.st_mtime, status.st_size, path))
        total = 0
        for _, size, path in sorted(entries, reverse=True):
            total += size
            if total > max_bytes:
                path.unlink(missing_ok=True)
