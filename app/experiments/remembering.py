"""The valid set of a sweep that was given none: the masks stand in for the paper's reviewer."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy.orm import Session

from app.feedback import valid_sets
from app.feedback.models import ValidSet, Verdict
from app.home import Home
from app.runs import prototypes
from app.runs.models import Run
from ml.errors import InputError

KEPT_PER_CLASS = 25
_RUNS_READ = 50


def valid_set_from(home: Home, session: Session, runs: Sequence[Run]) -> ValidSet:
    """Prototypes in the lesion, of the first runs first, and then their nearest patches."""
    found = [each for run in runs[:_RUNS_READ] for each in prototypes.describe(home, session, run)]
    ranked = [
        (rank, prototype.class_name, patch)
        for prototype in found
        for rank, patch in enumerate([prototype, *prototype.nearest])
        if patch.in_lesion
    ]
    by_image: defaultdict[str, dict[int, int]] = defaultdict(dict)
    for _, class_name, patch in sorted(ranked, key=lambda each: each[0]):
        if len(by_image[class_name]) < KEPT_PER_CLASS:
            by_image[class_name].setdefault(patch.image_id, patch.patch)
    kept = [(patch, Verdict.KEEP, None) for each in by_image.values() for patch in each.values()]
    if not kept:
        raise InputError("No L_P run of this sweep has a prototype in the lesion to remember.")
    valid_set = valid_sets.add(session, runs[0].dataset_id, kept, ["rule"])
    valid_set.notes = ["A sweep took these from the prototypes of its L_P runs."]
    return valid_set
