import sys
from pathlib import Path

from app.cli import terminal
from app.operations import backup, doctor
from app.wording import count


def examine(only: list[str], *, as_json: bool) -> None:
    results = doctor.examine(terminal.settings(), only)
    if as_json:
        terminal.print_json(results)
    else:
        for each in results:
            terminal.say(f"{'ok  ' if each.ok else 'FAIL'} {each.check}: {each.text}")
    if not all(each.ok for each in results):
        sys.exit(1)


def migrate() -> None:
    terminal.open_home()
    terminal.say("The database is up to date.")


def back_up(file: Path, *, as_json: bool) -> None:
    with terminal.progress() as report:
        saved = backup.back_up(terminal.open_home(), file.absolute(), report)
    _tell("Saved", saved, as_json=as_json)


def restore(file: Path, *, as_json: bool) -> None:
    with terminal.progress() as report:
        restored = backup.restore(terminal.open_home(), file, report)
    _tell("Restored", restored, as_json=as_json)


def _tell(verb: str, contents: backup.Contents, *, as_json: bool) -> None:
    text = f"{verb} {count(contents.rows, 'row')} and {count(contents.files, 'file')}."
    terminal.print_json(contents) if as_json else terminal.say(text)
