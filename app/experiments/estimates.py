"""How long a sweep's runs will take, by a rough model that this installation's runs correct."""

import itertools
import statistics
from collections import Counter
from collections.abc import Iterable

from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from app.datasets.models import Split
from app.experiments.models import Member
from app.experiments.plans import Objective, Plan
from app.jobs import heartbeat
from app.jobs.models import Job, State
from app.runs.choices import recipe_for
from app.runs.inputs import Summary
from app.runs.models import Run
from app.runs.service import recipe_of
from ml import costs
from ml.presets import AnyRecipe

_RUNS_HEEDED = 30


def seconds(session: Session, plan: Plan, members: Iterable[Member], summary: Summary) -> float:
    paces, arms = _paces(session), Counter((each.backbone, each.objective) for each in members)
    guess = device_pace(session)
    recipes = ((_typical(plan, *arm), runs) for arm, runs in arms.items())
    return sum(
        runs * _modelled(recipe, summary) * paces.get(recipe.encoder.frozen, guess)
        for recipe, runs in recipes
    )


def looking_seconds(plan: Plan, summary: Summary, other_images: int) -> float:
    """For masks, tuning, frozen features and other data sets, if nothing is cached."""
    arms = itertools.product(plan.backbones, plan.objectives)
    recipes = [_typical(plan, *arm) for arm in arms]
    encoders = Counter(recipe.encoder for recipe in recipes)
    images = {
        encoder: other_images * (1 if encoder.frozen else runs * len(plan.seeds))
        + encoder.frozen * sum(summary.images.values())
        for encoder, runs in encoders.items()
    }
    outlining = costs.outlining_seconds(summary.masks_to_make)
    counts = summary.images[Split.TRAIN], sum(summary.images.values()) + other_images
    tuning = len(plan.seeds) * max(costs.close_up_seconds(each, *counts) for each in recipes)
    return outlining + tuning + sum(itertools.starmap(costs.encoding_seconds, images.items()))


def device_pace(session: Session) -> float:
    """Against the modelled time, by what the living workers say of their devices."""
    devices = {worker.device for worker in heartbeat.alive(session)} - {None}
    return costs.WITHOUT_BFLOAT16 if devices == {"cpu, float32"} else 1


def _typical(plan: Plan, backbone: str, objective: str) -> AnyRecipe:
    choices = plan.choices(Member(backbone=backbone, objective=objective, seed=0))
    return recipe_for(choices, remembering=objective == Objective.REMEMBERING)


def _modelled(recipe: AnyRecipe, summary: Summary) -> float:
    training = summary.images[Split.TRAIN]
    return costs.training_seconds(recipe, training, sum(summary.images.values()) - training)


def _paces(session: Session) -> dict[bool, float]:
    """Measured against modelled time, for frozen backbones and for others."""
    uninterrupted = select(Run).join(Run.job).where(Job.state == State.DONE, Job.attempt == 1)
    recent = uninterrupted.options(undefer(Run.recipe)).order_by(Run.id.desc()).limit(_RUNS_HEEDED)
    ratios: dict[bool, list[float]] = {}
    for run in session.scalars(recent):
        if run.job.finished_at and run.job.started_at and run.is_trained:
            recipe, summary = recipe_of(run), Summary(**run.summary)
            if summary.close_ups:
                continue  # Nothing says whether it had to tune first.
            took = (run.job.finished_at - run.job.started_at).total_seconds()
            ratios.setdefault(recipe.encoder.frozen, []).append(took / _modelled(recipe, summary))
    # Some of a frozen backbone's runs paid for its one pass, so one alone says little.
    return {
        frozen: statistics.median_low(each) for frozen, each in ratios.items() if len(each) > frozen
    }
