"""How far a review has come, and what it has taught so far."""

import itertools
from collections import Counter

import numpy as np
from pydantic import BaseModel

from app.feedback import valid_sets
from app.feedback.models import Verdict
from app.review.knowledge import Knowledge
from app.wording import count

# The paper's valid sets have this many examples of each class.
EXAMPLES_WANTED = 25
DECISIONS_A_ROUND = 50
LEAST_KEPT = 8
IMAGES_SHOWN = 4


class Ignored(BaseModel):
    image_id: int
    image: str
    cells: list[bool]
    """Row by row, true where the model will learn to ignore the image."""


class Progress(BaseModel):
    kept: dict[str, int]
    """For each class."""
    wanted: int = EXAMPLES_WANTED
    discarded: int
    prototypes_left: int
    new: int
    """Examples that differ from those that the run was given."""
    left_behind: int
    """Those that the run was given and that are not yours, such as a rule's."""
    worth_retraining: bool
    advice: str
    spreads: bool
    """Whether the run's recipe learns from discards."""
    ignored: list[Ignored]
    """Empty until a discard says that something is not lesion."""


def of(knowledge: Knowledge) -> Progress:
    examples = valid_sets.teaching(knowledge.judged)
    given = {each.key for each in knowledge.given}
    new = len([each for each in examples if each.key not in given])
    counts = Counter(each.class_name for each in examples if each.verdict is Verdict.KEEP)
    kept = {name: counts[name] for name in knowledge.card.classes}
    left = len(knowledge.prototypes.keys() - knowledge.decided.keys())

    if knowledge.card.recipe.spreading:
        missing, what = DECISIONS_A_ROUND - new, "more decision"
        if missing <= 0 and not knowledge.card.recipe.mask_loss:
            missing, what = LEAST_KEPT - counts.total(), "more kept example"
    else:
        # Such a recipe learns from kept patches alone.
        short = sum(max(EXAMPLES_WANTED - number, 0) for number in kept.values())
        missing, what = short or int(not new), "more kept example"
    if left:
        advice = f"First the prototypes: {left} to go."
    elif missing > 0:
        advice = f"It will be worth training again after {count(missing, what)}."
    else:
        advice = "That is enough for a round. It is worth training again now."
    return Progress(
        kept=kept,
        discarded=len(examples) - counts.total(),
        prototypes_left=left,
        new=new,
        left_behind=sum(
            knowledge.place_of(each) not in knowledge.decided for each in knowledge.given
        ),
        worth_retraining=not left and missing <= 0,
        advice=advice,
        spreads=knowledge.card.recipe.spreading,
        ignored=ignored_in_examples(knowledge),
    )


def ignored_in_examples(knowledge: Knowledge) -> list[Ignored]:
    """In a few images that the most influential prototypes match best, a class at a time."""
    if not knowledge.spreads:
        return []
    by_class = [
        [each.matches[:2][-1] for each in knowledge.prototypes.values() if each.class_name == name]
        for name in knowledge.card.classes
    ]
    in_turn = filter(None, itertools.chain.from_iterable(itertools.zip_longest(*by_class)))
    images = list({match.image_id: match.image for match in in_turn}.items())[:IMAGES_SHOWN]
    ignored = knowledge.ignored(np.array([knowledge.rows[image_id] for image_id, _ in images]))
    return [
        Ignored(image_id=image_id, image=name, cells=cells)
        for (image_id, name), cells in zip(images, ignored.tolist(), strict=True)
    ]
