"""Starting, pausing and reading a sweep."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.accounts import log
from app.accounts.models import User
from app.database import visible
from app.datasets import service as datasets
from app.datasets.models import Split
from app.experiments import choosing, estimates
from app.experiments.models import Member, Sweep
from app.experiments.plans import Objective, Plan
from app.home import Home
from app.jobs.models import UNFINISHED, State
from app.runs import evaluations, inputs, weights
from app.runs.choices import recipe_for
from app.runs.inputs import Summary
from app.wording import count, duration
from ml.errors import InputError

_FAILED = (State.FAILED, State.CANCELLED)


class Forecast(BaseModel):
    runs: int
    seconds: float
    sentence: str
    notes: list[str]


class MemberInfo(BaseModel):
    backbone: str
    objective: Objective
    depth: int | None
    top_k: int | None
    seed: int
    run: int | None
    state: State
    error: str | None
    balanced_accuracy: float | None
    auc: float | None
    """Both on the validation images."""


class SweepEntry(BaseModel):
    sweep: int
    dataset: str
    created_at: datetime
    state: Literal["running", "paused", "done"]
    plan: Plan


class SweepInfo(SweepEntry):
    job: int | None
    obstacle: str | None
    """Why it paused itself."""
    valid_set: int | None
    runs: int
    done: int
    failed: int
    seconds_left: float
    chosen: list[int]
    """Each seed of the best D and k of each backbone and objective, so far."""
    members: list[MemberInfo]


def check(home: Home, session: Session, user: User, plan: Plan) -> tuple[Plan, Forecast]:
    """The plan with its names settled, or an error that says why one of its runs would fail."""
    dataset, members = datasets.find(session, plan.dataset), plan.members()
    for shape in {(m.backbone, m.objective, m.depth, m.top_k): m for m in members}.values():
        try:
            recipe = recipe_for(plan.choices(shape), remembering=False)
        except InputError as error:
            raise InputError(f"With {shape.backbone} and {shape.objective}: {error}") from error
        weights.file_of(home, recipe.encoder.weights)
    summary = _summary(session, user, plan, members[-1])
    if not summary.images[Split.VAL]:
        raise InputError(f"{dataset.name} has no validation images for a sweep to choose by.")
    if plan.remembers and plan.valid_set and not summary.kept:
        raise InputError(f"Valid set {plan.valid_set} keeps no patch of these training images.")
    others = datasets.describe(session, [datasets.find(session, each) for each in plan.others])
    for other in others:
        if other.id == dataset.id or other.classes.keys().isdisjoint(summary.classes):
            raise InputError(f"{other.name} has no other images of {' or '.join(summary.classes)}.")
    settled = {"dataset": dataset.id, "classes": summary.classes, "others": [e.id for e in others]}
    seconds = estimates.seconds(session, plan, members, summary)
    looking = estimates.looking_seconds(plan, summary, sum(each.images for each in others))
    seconds += looking * estimates.device_pace(session)
    sentence = f"{count(len(members), 'run')}, in roughly {duration(seconds)}."
    forecast = Forecast(
        runs=len(members), seconds=seconds, sentence=sentence, notes=summary.notes()
    )
    return plan.model_copy(update=settled), forecast


def create(home: Home, session: Session, user: User, plan: Plan) -> Sweep:
    plan, _ = check(home, session, user, plan)
    sweep = Sweep(
        user_id=user.id,
        dataset=(dataset := datasets.find(session, plan.dataset)),
        revision=dataset.revision,
        plan=plan.model_dump(),
        valid_set_id=plan.valid_set if plan.remembers else None,
        members=plan.members(),
    )
    session.add(sweep)
    session.flush()
    log.record(session, f"started sweep {sweep.id} on {dataset.name}", dataset.id)
    return sweep


def set_paused(sweep: Sweep, *, paused: bool) -> None:
    """The job in hand stops too, and later goes on from its last whole epoch."""
    sweep.paused = paused and not sweep.finished
    if not paused:
        sweep.revision = sweep.dataset.revision
    if sweep.job and sweep.job.unfinished:
        sweep.job.held = paused
    elif sweep.obstacle and not paused:
        sweep.job = None


def retry_failed(sweep: Sweep) -> None:
    for member in sweep.members:
        if _state(member) in _FAILED:
            member.run, member.error, sweep.finished = None, None, False


def all_sweeps(session: Session) -> Sequence[Sweep]:
    return visible(session, session.scalars(select(Sweep).order_by(Sweep.id.desc())))


def entry(sweep: Sweep) -> SweepEntry:
    return SweepEntry(
        sweep=sweep.id,
        dataset=sweep.dataset.name,
        created_at=sweep.created_at,
        state="done" if sweep.finished else "paused" if sweep.paused else "running",
        plan=Plan.model_validate(sweep.plan),
    )


def info(session: Session, sweep: Sweep) -> SweepInfo:
    basics, members = entry(sweep), sweep.members
    runs = [each.run for each in members if each.run]
    validation, states = evaluations.on_validation(session, runs), Counter(map(_state, members))
    left = 0.0
    if runs and (waiting := [each for each in members if _state(each) in UNFINISHED]):
        summary = Summary(**runs[-1].summary)
        left = estimates.seconds(session, basics.plan, waiting, summary)

    def described(member: Member) -> MemberInfo:
        figures = validation.get(member.run_id or 0)
        return MemberInfo(
            backbone=member.backbone,
            objective=Objective(member.objective),
            depth=member.depth,
            top_k=member.top_k,
            seed=member.seed,
            run=member.run_id,
            state=_state(member),
            error=member.run.job.error if member.run else member.error,
            balanced_accuracy=figures and figures.balanced_accuracy,
            auc=figures and figures.auc,
        )

    return SweepInfo(
        **vars(basics),
        job=sweep.job_id,
        obstacle=sweep.obstacle,
        valid_set=sweep.valid_set_id,
        runs=len(members),
        done=states[State.DONE],
        failed=sum(states[each] for each in _FAILED),
        seconds_left=left,
        chosen=[run.id for run in choosing.chosen(session, members)],
        members=list(map(described, members)),
    )


def _state(member: Member) -> State:
    if member.run:
        return State(member.run.job.state)
    return State.FAILED if member.error else State.QUEUED


def _summary(session: Session, user: User, plan: Plan, member: Member) -> Summary:
    choices = plan.choices(member, plan.valid_set).model_copy(update={"mask_loss": True})
    return inputs.gather(session, user, datasets.find(session, plan.dataset), choices).summary
