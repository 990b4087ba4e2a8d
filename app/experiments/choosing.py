"""Choosing between a sweep's runs. Only validation figures are ever read here."""

import statistics
from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy.orm import Session

from app.experiments.models import Member
from app.runs import evaluations
from app.runs.models import Run

type Arm = tuple[str, str]
"""A backbone and an objective."""


def ranked(session: Session, members: Sequence[Member]) -> dict[Arm, list[list[Member]]]:
    """For each arm its D and k, the best first, each as the members that finished with it."""
    runs = [each.run for each in members if each.run and each.run.finished]
    validation = evaluations.on_validation(session, runs)
    arms: defaultdict[Arm, defaultdict[object, list[Member]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for each in members:
        if each.run_id in validation:
            arms[each.backbone, each.objective][each.depth, each.top_k].append(each)

    def merit(seeds: list[Member]) -> tuple[float, float]:
        figures = [validation[each.run_id] for each in seeds if each.run_id]
        return (
            statistics.fmean(each.balanced_accuracy or 0 for each in figures),
            statistics.fmean(each.auc or 0 for each in figures),
        )

    return {arm: sorted(shapes.values(), key=merit, reverse=True) for arm, shapes in arms.items()}


def chosen(session: Session, members: Sequence[Member]) -> list[Run]:
    """Every seed of each arm's best, backbone by backbone."""
    arms, backbones = ranked(session, members), [each.backbone for each in members]
    in_order = sorted(arms, key=lambda arm: backbones.index(arm[0]))
    return [each.run for arm in in_order for each in arms[arm][0] if each.run]
