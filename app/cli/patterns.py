from app.accounts import service as accounts
from app.cli import terminal
from app.datasets import service as datasets
from app.jobs.attempts import claim
from app.operations.housekeeping import tidy
from app.patterns import discoveries
from app.patterns.discoveries import Wanted
from app.wording import percent


def discover(dataset: str, given: dict[str, object], *, as_json: bool) -> None:
    wanted = terminal.checked(Wanted, given)
    home = terminal.open_home()
    with home.write() as session:
        made = discoveries.request(
            session, accounts.owner(session), datasets.find(session, dataset), wanted
        )
        attempt = claim(home, session, made.job, foreground=True)
    terminal.see_through(home, made.job_id, attempt)
    tidy(home)

    with home.read() as session:
        result = discoveries.info(discoveries.finished(session, made.id))
    if as_json:
        terminal.print_json(result)
        return
    terminal.print_table(
        ["class", "tiles", "clusters at the elbow", "by compactness"],
        (
            [name, tiles, *result.clusters.get(name, {}).values()]
            for name, tiles in result.tiles.items()
        ),
    )
    elbow, compactness = map(percent, result.mean_recall.values())
    terminal.say(f"Mean recall: {elbow} at the elbow, {compactness} by compactness.")
    terminal.say(f"The atlas is on the page of discovery {made.id}, in `protoloupe serve`.")
