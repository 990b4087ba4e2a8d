from pathlib import Path

from app.accounts import service as accounts
from app.cli import terminal
from app.database import fetch
from app.datasets import service as datasets
from app.feedback import exchange, valid_sets
from app.feedback.models import ValidSet
from app.feedback.valid_sets import ValidSetInfo
from app.review import by_masks
from app.runs import service as runs
from app.wording import count, makers


def review(run_id: int, decisions: int, wrong: float, *, with_mine: bool, as_json: bool) -> None:
    home = terminal.open_home()
    with home.write() as session:
        user, run = accounts.owner(session), runs.finished(session, run_id)
    with terminal.progress() as report:
        made = by_masks.review(home, user, run, decisions, wrong, report, with_mine=with_mine)
    if as_json:
        terminal.print_json(made)
        return
    terminal.say(
        f"The rule made {count(made.decided, 'decision')}. Valid set {made.valid_set} has "
        f"{made.kept} kept and {made.discarded} discarded patches: "
        f"train with --valid-set {made.valid_set}."
    )


def list_valid_sets(dataset: str, *, as_json: bool) -> None:
    with terminal.open_home().read() as session:
        rows = valid_sets.of_dataset(session, datasets.find(session, dataset).id)
        found = [ValidSetInfo.model_validate(row) for row in rows]
    if as_json:
        terminal.print_json(found)
        return
    terminal.print_table(
        ["valid set", "made by", "kept", "discarded"],
        ([each.id, makers(each.made_by), each.kept, each.discarded] for each in found),
    )


def export_valid_set(valid_set_id: int) -> None:
    with terminal.open_home().read() as session:
        terminal.print_json(exchange.export(session, fetch(session, ValidSet, valid_set_id)))


def import_valid_set(dataset: str, path: Path, *, as_json: bool) -> None:
    with path.open("rb") as stream:
        contents = exchange.read(stream)
    with terminal.open_home().write() as session:
        row = exchange.import_(session, datasets.find(session, dataset), contents)
        made = ValidSetInfo.model_validate(row)
    if as_json:
        terminal.print_json(made)
        return
    terminal.say(
        f"Valid set {made.id} has {made.kept} kept and {made.discarded} discarded patches."
    )
    for note in made.notes:
        terminal.say(note)
