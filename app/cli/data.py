import sys
from pathlib import Path

import typer

from app.accounts import service as accounts
from app.cli import terminal
from app.datasets import export, health
from app.datasets import service as datasets
from app.operations import deleting
from app.runs import bundles
from app.runs import service as runs
from app.wording import count, size
from ml.errors import InputError

GROUPS_SHOWN = 5


def check_health(name: str, *, as_json: bool) -> None:
    with terminal.open_home().read() as session:
        findings = health.check(session, datasets.find(session, name))
    if as_json:
        terminal.print_json(findings)
        return
    for finding in findings:
        terminal.say(finding.text)
        for group in finding.groups[:GROUPS_SHOWN]:
            members = (f"{e.name} ({e.class_name}, {e.split})" for e in group[:GROUPS_SHOWN])
            terminal.say(f"  {', '.join(members)}")
    if not findings:
        terminal.say("Nothing is amiss.")


def export_dataset(name: str, out: Path, *, as_json: bool) -> None:
    home = terminal.open_home()
    with home.read() as session:
        files = export.contents(home, session, datasets.find(session, name))
    _write(files, out, as_json=as_json)


def export_run(run_id: int, out: Path, *, as_json: bool) -> None:
    home = terminal.open_home()
    with home.read() as session:
        files = bundles.contents(home, session, runs.with_model(session, run_id))
    _write(files, out, as_json=as_json)


def import_run(file: Path, *, as_json: bool) -> None:
    home = terminal.open_home()
    with home.write() as session:
        owner = accounts.owner(session)
    with file.open("rb") as stream:
        run = bundles.import_(home, owner, file.name, stream)
    terminal.print_json({"run": run.id}) if as_json else terminal.say(f"Imported as run {run.id}.")


def _write(files: export.Contents, out: Path, *, as_json: bool) -> None:
    export.write_zip(files, out)
    if as_json:
        terminal.print_json({"file": out, "bytes": out.stat().st_size})
    else:
        terminal.say(f"Wrote {out}, {size(out.stat().st_size)}.")


def delete(name: str, *, with_runs: bool, yes: bool, as_json: bool) -> None:
    home = terminal.open_home()
    with home.read() as session:
        dataset = datasets.find(session, name)
        what = deleting.consequences(home, session, dataset)
    things = [count(number, noun) for noun, number in what.goes.items()]
    text = f"With “{dataset.name}” go {', '.join(things)}, which frees about {size(what.bytes)}."
    if what.runs:
        fate = "Deleted too" if with_runs else "Kept, unless you give --with-runs"
        text += f" {fate}: {count(len(what.runs), 'run')}."
    terminal.err.print(text, soft_wrap=True)
    if not (yes or (sys.stdin.isatty() and typer.confirm("Delete it for good?", err=True))):
        raise InputError("Nothing was deleted. --yes deletes without asking.")
    deleting.delete_dataset(home, dataset.id, with_runs=with_runs)
    terminal.print_json(what) if as_json else terminal.say("Deleted.")
