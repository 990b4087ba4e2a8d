import hashlib
import shutil
import tempfile
from pathlib import Path

from app.accounts import service as accounts
from app.cli import terminal
from app.database import fetch
from app.datasets import service as datasets
from app.datasets.archive import downloading
from app.datasets.archive.client import Archive
from app.datasets.archive.selection import Selection
from app.datasets.importing import service as imports
from app.datasets.importing.apply import stage, store
from app.datasets.importing.columns import AmbiguousTableError
from app.datasets.importing.plan import Skipped, Summary
from app.datasets.importing.planning import make_plan
from app.datasets.importing.service import Destination
from app.datasets.importing.sources import Source
from app.datasets.models import Dataset, Split
from app.home import Home
from app.wording import count, size
from ml.errors import InputError

SKIPPED_SHOWN = 20


def import_images(
    source: dict[str, object], name: str | None, into: str | None, *, dry_run: bool, as_json: bool
) -> None:
    where = _destination(name, into)
    _import(terminal.open_home(), terminal.checked(Source, source), where, {}, dry_run, as_json)


def download(
    selection: dict[str, object],
    name: str | None,
    into: str | None,
    *,
    dry_run: bool,
    as_json: bool,
) -> None:
    home, wanted = terminal.open_home(), terminal.checked(Selection, selection)
    if not dry_run:
        with home.read() as session:
            (where := _destination(name, into)).settled(session)
    # Named by what is wanted, so that the same command goes on where it stopped.
    folder = home.folder / "downloads" / hashlib.sha256(repr(wanted).encode()).hexdigest()
    with Archive(home.settings.archive_url) as archive:
        whole = archive.size(wanted)
        amount = f", {'about ' * whole.is_estimate}{size(whole.bytes)}" if whole.bytes else ""
        text = f"{count(whole.images, 'image')}{amount}, from {whole.collection or 'the Archive'}."
        if dry_run:
            terminal.print_json(whole) if as_json else terminal.say(text)
            return
        terminal.err.print(text)
        with terminal.progress() as report:
            missing = downloading.download(archive, wanted, folder, report)
    _import(home, Source(path=folder), where, missing, False, as_json)
    shutil.rmtree(folder)


def _destination(name: str | None, into: str | None) -> Destination:
    if (name is None) == (into is None):
        raise InputError("Give either --name for a new data set, or --into to add to one.")
    return Destination(name=name, into=into)


def _import(
    home: Home,
    source: Source,
    where: Destination,
    missing: dict[str, str],
    dry_run: bool,
    as_json: bool,
) -> None:
    with home.read() as session:
        name, dataset = where.settled(session)
        earlier, revision = imports.earlier_images(session, dataset.id if dataset else None)
    with terminal.progress() as report:
        try:
            plan = make_plan(source, report, earlier)
        except AmbiguousTableError as error:
            asked = error.question
            options = (f"{key} ({', '.join(values)})" for key, values in asked.examples.items())
            advice = f"Name it with --{asked.fact}-column. It may be: {'; '.join(options)}."
            if asked.fact == "label":
                advice += " For the names of the folders, give --label-column ''."
            raise InputError(f"{error} {advice}") from error
        plan.revision = revision
        plan.skipped += [Skipped(file=file, reason=why) for file, why in missing.items()]
        if not dry_run:
            with tempfile.TemporaryDirectory(prefix="staging-", dir=home.folder) as staging:
                stage(home, source, plan, Path(staging), report)
                with home.write() as session:
                    if dataset:
                        dataset = fetch(session, Dataset, dataset.id)
                    else:
                        dataset = datasets.create(session, name, accounts.owner(session).id)
                    store(home, session, plan, Path(staging), dataset)
                    imports.record(session, plan, dataset)

    summary = plan.summary()
    if as_json:
        terminal.print_json(
            {"dataset": dataset and dataset.id, "name": name} | summary.model_dump()
        )
    else:
        _print_summary(summary)
        done = f"Added to “{name}”." if earlier else f"Imported as “{name}”."
        terminal.say("Nothing was stored." if dry_run else done)


def _print_summary(summary: Summary) -> None:
    terminal.say(f"{count(summary.images, 'image')} and {count(summary.masks, 'mask')}.")
    if summary.images:
        rows = ([name, *counts.values()] for name, counts in summary.splits.items())
        terminal.print_table(["class", *Split], rows)
    for table in summary.tables:
        used = (f"{fact} from {', '.join(names)}" for fact, names in table.used.items() if names)
        terminal.say(f"{table.table}: {'; '.join(used)}.")
    for note in summary.notes:
        terminal.say(note)
    for skipped in summary.skipped[:SKIPPED_SHOWN]:
        terminal.say(f"Skipped {skipped.file}: {skipped.reason}.")
    if len(summary.skipped) > SKIPPED_SHOWN:
        terminal.say(f"{len(summary.skipped):,} were skipped in all; --json lists them.")
