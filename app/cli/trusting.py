from pathlib import Path

from app.accounts import service as accounts
from app.cli import terminal
from app.jobs.attempts import claim
from app.runs import operating_points
from app.runs import service as runs
from app.trust import probings, sentences
from app.trust.report import gather
from app.wording import decimal, percent
from ml.errors import InputError
from ml.files import write_whole
lazy from app.web.printing import printable


def choose_operating_point(run_id: int, catch: str, *, dry_run: bool, as_json: bool) -> None:
    class_name, _, share = catch.rpartition("=")
    if not class_name:
        raise InputError(f"--catch takes a class and a share, such as mel=0.95, and not “{catch}”.")
    if share.removesuffix("%").isdecimal() and share != "1":
        raise InputError(f"--catch takes a share from 0 to 1, such as 0.95, and not “{share}”.")
    wanted = terminal.checked(operating_points.Wanted, {"class": class_name, "recall": share})
    home, saved = terminal.open_home(), None
    with home.write() as session:
        run = runs.finished(session, run_id)
        price = operating_points.price(home, session, run, wanted)
        if not dry_run:
            saved = operating_points.save(home, session, accounts.owner(session), run, wanted).id
    if as_json:
        terminal.print_json({"run": saved} | price.model_dump(by_alias=True))
        return
    terminal.print_table(
        ["validation recall", "now", "then"],
        (
            [name, percent(rate), percent(price.after.recall[name])]
            for name, rate in price.before.recall.items()
        ),
    )
    terminal.say(f"{price.class_name} gets {decimal(price.offset, signed=True)} points.")
    if saved:
        terminal.say(f"Saved as run {saved}.")


def report(run_id: int, out: Path | None, *, probes: bool, as_json: bool) -> None:
    home = terminal.open_home()
    with home.write() as session:
        run = runs.with_model(session, run_id)
        is_wanted = probes and probings.held_out(session, run)
        job = probings.request(session, run).job if is_wanted else None
        attempt = claim(home, session, job, foreground=True) if job else None
    if job and job.unfinished:
        terminal.see_through(home, job.id, attempt)
    with home.read() as session:
        run = runs.with_model(session, run_id)
        told = sentences.told(gather(home, session, run))
        if out:
            write_whole(out, printable(home, session, run, told).encode())
    if as_json:
        terminal.print_json(told)
        return
    for topic, sentence in told.findings.items():
        terminal.say(f"{topic.capitalize()}: {sentence}")
    terminal.say("\nWhat this cannot show:")
    for limit in told.limits:
        terminal.say(f"- {limit}")
    if out:
        terminal.say(f"\nWrote {out}.")
