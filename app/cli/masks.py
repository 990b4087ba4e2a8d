from app.cli import terminal
from app.datasets import service as datasets
from app.jobs.attempts import claim
from app.masks import segmenting
from app.masks.models import Segmentation
from app.masks.segmenting import Wanted
from app.operations.housekeeping import tidy
from app.wording import count, decimal


def segment(dataset: str, *, check: bool, learn: bool, redo: bool, as_json: bool) -> None:
    home, wanted = terminal.open_home(), Wanted(check=check, learn=learn, redo=redo)
    with home.write() as session:
        segmentation = segmenting.request(session, datasets.find(session, dataset), wanted)
        attempt = claim(home, session, segmentation.job, foreground=True)
    terminal.see_through(home, segmentation.job_id, attempt)
    tidy(home)

    with home.read() as session:
        result = segmenting.info(session.get_one(Segmentation, segmentation.id))
    if as_json:
        terminal.print_json(result)
        return
    if result.learnt_from:
        terminal.say(f"Learnt from {count(result.learnt_from, 'mask')} of training images.")
    if check:
        terminal.say(f"Dice {decimal(result.dice, 3)} against {count(result.masks, 'given mask')}.")
    elif result.masks:
        terminal.say(
            f"Made {count(result.masks, 'mask')}, {result.doubtful:,} of them doubtful. "
            "Check those on the data set's Masks page."
        )
    else:
        terminal.say("Every image has a mask already. --check scores automatic ones against them.")
