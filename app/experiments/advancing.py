"""Moves sweeps on, one job at a time. Any process may call it, at any time."""

import itertools

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.database import NotFoundError
from app.datasets import service as datasets
from app.experiments import choosing, remembering
from app.experiments.models import Member, Sweep
from app.experiments.plans import Objective, Plan
from app.home import Home
from app.jobs.models import UNFINISHED, Job
from app.masks import segmenting
from app.masks.segmenting import Wanted
from app.runs import evaluations
from app.runs import service as runs
from ml.errors import InputError

_BEHIND_SINGLE_JOBS = 1


def advance_all(home: Home) -> None:
    is_busy = Sweep.job.has(Job.state.in_(UNFINISHED))
    idle = select(Sweep).where(~Sweep.paused, ~Sweep.finished, ~is_busy)
    with home.read() as session:
        if not session.scalar(idle):
            return
    with home.write() as session:
        for sweep in session.scalars(idle).all():
            advance(home, session, sweep)


def advance(home: Home, session: Session, sweep: Sweep) -> Job | None:
    """The job that the sweep waits for, queued if need be. None when it is paused or done."""
    sweep.paused |= bool(sweep.obstacle)
    if sweep.paused or sweep.finished:
        return None
    if sweep.job and sweep.job.unfinished:
        return sweep.job
    plan = Plan.model_validate(sweep.plan)
    job = (
        _masks(session, sweep, plan)
        or _next_run(home, session, sweep, plan)
        or _next_evaluation(home, session, sweep, plan)
    )
    if job:
        sweep.job, job.priority = job, _BEHIND_SINGLE_JOBS
    sweep.finished = job is None
    return job


def _masks(session: Session, sweep: Sweep, plan: Plan) -> Job | None:
    """First of all, so that every run is judged by the same masks."""
    if sweep.job or plan.objectives == [Objective.BLACK_BOX]:
        return None
    images = datasets.images_of(session, sweep.dataset)
    its = (image for image in images if image.label.class_name in (plan.classes or ()))
    if not any(map(segmenting.awaits_mask, its)):
        return None
    return segmenting.request(session, sweep.dataset, Wanted(classes=plan.classes)).job


def _next_run(home: Home, session: Session, sweep: Sweep, plan: Plan) -> Job | None:
    user = session.get_one(User, sweep.user_id)
    for member in sweep.members:
        if member.run_id or member.error:
            continue
        try:
            if member.objective == Objective.REMEMBERING:
                _build_on_plain_runs(home, session, sweep, member)
            member.run = runs.create(home, session, user, plan.choices(member, sweep.valid_set_id))
        except InputError as error:
            member.error = str(error)
        else:
            return member.run.job
    return None


def _build_on_plain_runs(home: Home, session: Session, sweep: Sweep, member: Member) -> None:
    plain = choosing.ranked(session, [m for m in sweep.members if m.objective == Objective.PLAIN])
    if member.rank is not None:
        arm = member.backbone, member.objective, member.seed
        siblings = (m for m in sweep.members if m.run and (m.backbone, m.objective, m.seed) == arm)
        taken = {(each.depth, each.top_k) for each in siblings}
        shapes = ((m.depth, m.top_k) for m, *_ in plain.get((member.backbone, Objective.PLAIN), []))
        if not (free := [shape for shape in shapes if shape not in taken]):
            raise InputError("Too few L_P runs finished for this one to take its D and k from.")
        member.depth, member.top_k = free[0]
    if sweep.valid_set_id is None:
        places = itertools.zip_longest(*plain.values(), fillvalue=[])
        best_first = [m.run for place in places for seeds in place for m in seeds if m.run]
        sweep.valid_set_id = remembering.valid_set_from(home, session, best_first).id


def _next_evaluation(home: Home, session: Session, sweep: Sweep, plan: Plan) -> Job | None:
    for run, other in itertools.product(choosing.chosen(session, sweep.members), plan.others):
        try:
            dataset = datasets.find(session, other)
        except NotFoundError:
            continue  # It was deleted.
        done = (each for each in evaluations.of_run(session, run) if each.metrics)
        if (dataset.id, "all") not in {(each.dataset_id, each.split) for each in done}:
            try:
                return evaluations.request(home, session, run, dataset, None).job
            except InputError:
                continue  # Its images have all been left out, which the comparison shows as a gap.
    return None
