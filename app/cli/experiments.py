from pathlib import Path
from typing import Any

from app.accounts import service as accounts
from app.cli import models, terminal
from app.database import fetch
from app.experiments import choosing, comparison, exports, layout, sweeps
from app.experiments.advancing import advance
from app.experiments.comparison import Comparison
from app.experiments.exports import Export
from app.experiments.models import Sweep
from app.experiments.plans import GRIDS, Plan
from app.home import Home
from app.jobs import service as jobs
from app.jobs.attempts import claim
from app.jobs.supervisor import follow
from app.operations.housekeeping import tidy
from app.wording import decimal, percent
from ml.errors import InputError
from ml.files import write_whole


def sweep(
    given: dict[str, Any],
    preset: str | None,
    files: dict[str, str],
    *,
    dry_run: bool,
    as_json: bool,
) -> None:
    if preset and preset not in GRIDS:
        raise InputError(f"There is no preset “{preset}”. Choose {' or '.join(GRIDS)}.")
    home = terminal.open_home()
    weights = {
        name: models.stored_weights(home, Path(file).expanduser()) for name, file in files.items()
    }
    wanted = GRIDS.get(preset or "", {}) | given | {"weights": weights}
    wanted["best"] = wanted.get("best") or None
    if "top_ks" in given:
        wanted["scale_k"] = False
    plan = terminal.checked(Plan, wanted)
    with home.write() as session:
        owner = accounts.owner(session)
    with home.read() as session:
        _, forecast = sweeps.check(home, session, owner, plan)
    if dry_run and as_json:
        terminal.print_json(forecast)
        return
    (terminal.out if dry_run else terminal.err).print(
        forecast.sentence, *forecast.notes, soft_wrap=True
    )
    if not dry_run:
        with home.write() as session:
            made = sweeps.create(home, session, owner, plan)
            made.paused = True  # Or a running server would take its first job from this command.
        resume(made.id, as_json=as_json)


def resume(sweep_id: int, *, as_json: bool) -> None:
    home = terminal.open_home()
    try:
        _work_through(home, sweep_id)
    except KeyboardInterrupt:
        with home.write() as session:
            sweeps.set_paused(paused := fetch(session, Sweep, sweep_id), paused=True)
            if paused.job and paused.job.unfinished and paused.job.foreground:
                jobs.requeue(paused.job)
        terminal.err.print(f"Paused. Go on with: protoloupe sweep --resume {sweep_id}")
        raise
    with home.read() as session:
        result = sweeps.info(session, fetch(session, Sweep, sweep_id))
    if result.obstacle:
        raise InputError(f"{result.obstacle} Then: protoloupe sweep --resume {sweep_id}")
    failures = dict.fromkeys(each.error for each in result.members if each.error)
    if result.state == "done" and not result.done:
        raise InputError(" ".join([f"Every run of sweep {sweep_id} failed.", *failures]))
    if as_json:
        terminal.print_json(result)
        return
    terminal.print_table(
        ["run", "backbone", "objective", "D", "k", "seed", "validation BA", "AUC", ""],
        (
            [
                *(
                    each.run or "",
                    each.backbone,
                    each.objective,
                    each.depth or "",
                    each.top_k or "",
                ),
                *(each.seed, percent(each.balanced_accuracy), decimal(each.auc, 3)),
                "chosen" if each.run in result.chosen else each.state,
            ]
            for each in result.members
        ),
    )
    for failure in failures:
        terminal.say(f"Failed: {failure}")
    terminal.say(f"Sweep {sweep_id} is {result.state}. See: protoloupe compare --sweep {sweep_id}")


def _work_through(home: Home, sweep_id: int) -> None:
    is_first = True
    with terminal.job_progress() as show:
        while True:
            with home.write() as session:
                sweep = fetch(session, Sweep, sweep_id)
                if is_first:
                    sweeps.retry_failed(sweep)
                    sweeps.set_paused(sweep, paused=False)
                if (job := advance(home, session, sweep)) is None:
                    return
                attempt, is_first = claim(home, session, job, foreground=True), False
                begun = sum(bool(each.run or each.error) for each in sweep.members)
            terminal.err.print(f"Sweep {sweep_id}: {begun} of {len(sweep.members)} runs begun.")
            follow(home, job.id, attempt, show)
            tidy(home)


def compare(
    run_ids: list[int], sweep_id: int | None, others: list[str], out: Path | None, *, as_json: bool
) -> None:
    home = terminal.open_home()
    with home.read() as session:
        if sweep_id is not None:
            members = fetch(session, Sweep, sweep_id).members
            run_ids = run_ids + [run.id for run in choosing.chosen(session, members)]
        comparison.runs_named(session, run_ids)
    for other in others:
        for run_id in run_ids:
            models.evaluated(home, run_id, other, None)

    with home.read() as session:
        runs = comparison.runs_named(session, run_ids)
        table = comparison.compare(home, session, runs)
        has_prototypes = not all(run.is_black_box for run in runs)
        for file in Export:
            if out and (has_prototypes or not file.startswith("prototypes")):
                write_whole(out / file, exports.export(home, session, runs, file))
    if as_json:
        terminal.print_json(table)
        return
    _print_comparison(table)
    if out:
        terminal.say(f"The table, the figure and the predictions are in {out}.")


def _print_comparison(table: Comparison) -> None:
    shown = layout.measures(table)
    for number, column in enumerate(table.columns):
        terminal.say(f"\n{layout.column_title(column)}")
        lines = []
        for row in table.rows:
            figures = cell.figures if (cell := row.cells[number]) else {}
            first, *_ = values = [figures.get(key) for key in shown]
            uncertainty = layout.interval(first), layout.difference(first)
            lines.append([row.title, *map(layout.with_spread, values), *uncertainty])
        terminal.print_table(
            ["model", *shown.values(), "BA's interval", "BA less the first"], lines
        )
    terminal.say("")
    lines = [["runs", *(" ".join(map(str, row.runs)) for row in table.rows)]]
    lines += [["prototypes in the lesion", *(percent(row.in_lesion) for row in table.rows)]]
    for key in table.rows[0].settings:
        lines.append([key, *(layout.setting(row.settings[key]) for row in table.rows)])
    terminal.print_table(["", *(row.title for row in table.rows)], lines)
    for note in [layout.CAPTION, *table.notes]:
        terminal.say(note)
