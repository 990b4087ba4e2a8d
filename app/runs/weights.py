"""Backbone weights that a user supplies, kept by content so that their runs always open."""

import hashlib
import shutil
import tempfile
from pathlib import Path
from typing import IO

import safetensors

from app.home import Home
from ml.errors import InputError

MAX_BYTES = 2 * 2**30


def file_of(home: Home, digest: str) -> Path | None:
    """None for no digest, which stands for the hub's weights."""
    if not digest:
        return None
    file = _path(home, digest)
    if not file.exists():
        raise InputError(f"The weights file {digest[:12]} is not in this installation.")
    return file


def store(home: Home, name: str, stream: IO[bytes]) -> str:
    if stream.seek(0, 2) > MAX_BYTES:
        raise InputError(f"{name} is larger than {MAX_BYTES // 2**30} GB, the limit for weights.")
    stream.seek(0)
    with tempfile.TemporaryDirectory(prefix="staging-", dir=home.folder) as staging:
        draft = Path(staging, "weights")
        with draft.open("w+b") as copy:
            shutil.copyfileobj(stream, copy)
            copy.seek(0)
            digest = hashlib.file_digest(copy, "sha256").hexdigest()
        try:
            safetensors.safe_open(draft, "numpy")
        except safetensors.SafetensorError as error:
            raise InputError(
                f"{name} is not a whole safetensors file. A .pth or .bin file can run code when "
                "it is opened, so convert it with safetensors.torch.save_file first."
            ) from error
        _path(home, digest).parent.mkdir(exist_ok=True)
        draft.replace(_path(home, digest))
    return digest


def _path(home: Home, digest: str) -> Path:
    return home.folder / "weights" / f"{digest}.safetensors"
