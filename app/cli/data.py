import tempfile
from pathlib import Path

from app.accounts import service as accounts
from app.cli import terminal
from app.datasets import service as datasets
from app.datasets.importing.apply import stage, store
from app.datasets.importing.plan import Summary, make_plan
from app.datasets.importing.sources import Source
from app.datasets.models import Split
from app.wording import count

SKIPPED_SHOWN = 20


def import_images(
    path: Path, name: str, labels: list[Path], masks: Path | None, *, dry_run: bool, as_json: bool
) -> None:
    home, source = terminal.open_home(), Source(path=path, labels=labels, masks=masks)
    with home.read() as session:
        name = datasets.free_name(session, name)

    dataset_id = None
    with terminal.progress() as report:
        plan = make_plan(source, report)
        if not dry_run:
            with tempfile.TemporaryDirectory(prefix="staging-", dir=home.folder) as staging:
                stage(home, source, plan, Path(staging), report)
                with home.write() as session:
                    owner = accounts.owner(session)
                    dataset_id = store(home, session, plan, Path(staging), name, owner.id).id

    summary = plan.summary()
    if as_json:
        terminal.print_json({"dataset": dataset_id, "name": name} | summary.model_dump())
    else:
        _print_summary(summary)
        terminal.say("Nothing was stored." if dry_run else f"Imported as “{name}”.")


def _print_summary(summary: Summary) -> None:
    terminal.say(f"{count(summary.images, 'image')}, {summary.masks:,} with a mask.")
    terminal.print_table(
        ["class", *Split], ([name, *counts.values()] for name, counts in summary.splits.items())
    )
    for note in summary.notes:
        terminal.say(note)
    for skipped in summary.skipped[:SKIPPED_SHOWN]:
        terminal.say(f"Skipped {skipped.file}: {skipped.reason}.")
    if len(summary.skipped) > SKIPPED_SHOWN:
        terminal.say(f"{len(summary.skipped):,} were skipped in all; --json lists them.")
