"""A default discovery on all of HAM10000, cold, beside the plain epoch."""

import argparse
import json
from pathlib import Path

from bench import commands
from bench.commands import DATA


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", default="quick")
    parser.add_argument("--home", type=Path, help="Keep the installation in this new folder.")
    chosen = parser.parse_args()
    with commands.installation(chosen.home) as protoloupe:
        baseline = commands.plain_seconds_per_image()
        images = protoloupe.run("import", DATA / "ham10000", "--name=ham10000").report["images"]
        found = protoloupe.run("discover", "ham10000", f"--encoder={chosen.encoder}")
        plain_epoch = images * min(baseline, commands.plain_seconds_per_image())
    print(f"plain epoch: {plain_epoch:.0f} s")
    print(
        f"{found.seconds:.0f} s, {found.seconds / plain_epoch:.2f} plain epochs, "
        f"{found.peak_gb:.1f} GB"
    )
    for name, figure in found.report["figures"].items():
        print(f"{name}: {json.dumps(figure)}")


if __name__ == "__main__":
    main()
