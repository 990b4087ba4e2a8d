"""Faults at random moments, in both modes. It mounts a small disk to fill, so it needs root."""

import argparse
import contextlib
import itertools
import random
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tests import drawn, faults
from tests.running import Commands
from tests.stack import Stack


@contextlib.contextmanager
def small_disk(folder: Path) -> Iterator[Path]:
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=500m", "tmpfs", folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--modes", nargs="+", default=["embedded", "team"])
    parser.add_argument("--faults", type=int, default=25, help="In each mode.")
    parser.add_argument("--seed", type=int, default=0)
    chosen = parser.parse_args()
    kinds = itertools.cycle([*faults.KILLS, faults.fill_disk])
    order = list(itertools.islice(kinds, chosen.faults))
    random.Random(chosen.seed).shuffle(order)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o755)  # PostgreSQL runs as another user.
        source, backup = Commands(Path(scratch, "source")), Path(scratch, "backup.tar")
        source.json("import", drawn.collection(Path(scratch, "drawn")), "--name", "drawn")
        source.json("backup", backup)
        for mode in chosen.modes:
            with (
                small_disk(Path(scratch, mode)) as disk,
                Stack(
                    disk / "home",
                    backup,
                    team=mode == "team",
                    disk=disk,
                    PROTOLOUPE_LEASE_SECONDS="3",
                ) as stack,
            ):
                print(mode, faults.endure(stack, order, chosen.seed), flush=True)


if __name__ == "__main__":
    main()
