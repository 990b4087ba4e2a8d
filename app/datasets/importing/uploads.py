"""Files sent in batches. Each lies under a name of ours, and a list keeps the name that it had."""

import json
import shutil
import time
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from ml.files import write_whole

FOLDER = "upload.protoloupe"


def is_upload(path: Path) -> bool:
    return path.name == FOLDER


def receive(folder: Path, files: Iterable[tuple[str, IO[bytes]]]) -> None:
    batch = {}
    for name, stream in files:
        batch[name] = uuid.uuid4().hex
        with (folder / batch[name]).open("wb") as target:
            shutil.copyfileobj(stream, target)
    write_whole(
        folder / f"{time.time_ns():020}-{uuid.uuid4().hex}.json", json.dumps(batch).encode()
    )


def received(folder: Path) -> dict[str, Path]:
    """By the names that they had. Of a file that was sent twice, the later counts."""
    batches = (json.loads(batch.read_bytes()) for batch in sorted(folder.glob("*.json")))
    return {name: folder / Path(ours).name for batch in batches for name, ours in batch.items()}
