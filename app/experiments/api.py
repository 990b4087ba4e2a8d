import mimetypes
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel

from app.accounts import log
from app.database import fetch
from app.datasets import service as datasets
from app.experiments import comparison, exports, sweeps
from app.experiments.advancing import advance
from app.experiments.comparison import Comparison
from app.experiments.exports import Export
from app.experiments.models import Sweep
from app.experiments.plans import Plan
from app.experiments.sweeps import Forecast, SweepEntry, SweepInfo
from app.home import Home
from app.jobs.broker import Broker
from app.jobs.models import Queue
from app.runs import evaluations
from app.runs.evaluations import EvaluationInfo
from app.web.dependencies import CurrentBroker, CurrentHome, Reader, Researcher, Reviewer

router = APIRouter(tags=["experiments"])

RunIds = Annotated[list[int], Query(alias="run", description="Differences are from the first.")]


class OtherDataset(BaseModel, extra="forbid"):
    dataset: int | str


@router.post("/sweeps/check")
def check_sweep(plan: Plan, home: CurrentHome, session: Reader, user: Researcher) -> Forecast:
    """How many runs this plan has and how long they may take. Queues nothing."""
    return sweeps.check(home, session, user, plan)[1]


@router.post("/sweeps", status_code=202)
def start_sweep(
    plan: Plan, home: CurrentHome, broker: CurrentBroker, user: Researcher
) -> SweepInfo:
    with home.write() as session:
        sweep = sweeps.create(home, session, user, plan)
    return _go_on(home, broker, sweep.id)


@router.get("/sweeps")
def list_sweeps(session: Reader, _: Reviewer) -> list[SweepEntry]:
    return list(map(sweeps.entry, sweeps.all_sweeps(session)))


@router.get("/sweeps/{sweep_id}")
def get_sweep(sweep_id: int, session: Reader, _: Reviewer) -> SweepInfo:
    return sweeps.info(session, fetch(session, Sweep, sweep_id))


@router.post("/sweeps/{sweep_id}/pause")
def pause_sweep(sweep_id: int, home: CurrentHome, _: Researcher) -> SweepInfo:
    with home.write() as session:
        sweeps.set_paused(sweep := fetch(session, Sweep, sweep_id), paused=True)
        log.record(session, f"paused sweep {sweep.id}", sweep.dataset_id)
        return sweeps.info(session, sweep)


@router.post("/sweeps/{sweep_id}/resume")
def resume_sweep(
    sweep_id: int, home: CurrentHome, broker: CurrentBroker, _: Researcher
) -> SweepInfo:
    return _go_on(home, broker, sweep_id)


@router.post("/sweeps/{sweep_id}/retry")
def retry_sweep(
    sweep_id: int, home: CurrentHome, broker: CurrentBroker, _: Researcher
) -> SweepInfo:
    """Train its failed and cancelled members again."""
    with home.write() as session:
        sweeps.retry_failed(fetch(session, Sweep, sweep_id))
    return _go_on(home, broker, sweep_id)


def _go_on(home: Home, broker: Broker, sweep_id: int) -> SweepInfo:
    with home.write() as session:
        sweeps.set_paused(sweep := fetch(session, Sweep, sweep_id), paused=False)
        advance(home, session, sweep)
        session.flush()
        info = sweeps.info(session, sweep)
    broker.wake(Queue.TRAIN)
    return info


@router.get("/comparison")
def compare_runs(run_ids: RunIds, home: CurrentHome, session: Reader, _: Reviewer) -> Comparison:
    return comparison.compare(home, session, comparison.runs_named(session, run_ids))


@router.post("/comparison/evaluations", status_code=202)
def evaluate_runs(
    run_ids: RunIds, other: OtherDataset, home: CurrentHome, broker: CurrentBroker, _: Researcher
) -> list[EvaluationInfo]:
    with home.write() as session:
        runs = comparison.runs_named(session, run_ids)
        queued = comparison.evaluate_on(home, session, runs, datasets.find(session, other.dataset))
        infos = list(map(evaluations.info, queued))
    broker.wake(Queue.TRAIN)
    return infos


@router.get("/comparison/{file}", response_class=Response)
def export_comparison(
    file: Export, run_ids: RunIds, home: CurrentHome, session: Reader, _: Reviewer
) -> Response:
    return Response(
        exports.export(home, session, comparison.runs_named(session, run_ids), file),
        media_type=mimetypes.guess_file_type(file)[0],
        headers={"Content-Disposition": f'attachment; filename="{file}"'},
    )
