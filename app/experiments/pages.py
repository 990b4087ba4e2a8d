from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from app.database import fetch
from app.datasets import service as datasets
from app.datasets.models import Dataset
from app.experiments import comparison, layout, sweeps
from app.experiments.models import Sweep
from app.experiments.plans import GRIDS, OBJECTIVE_TITLES
from app.feedback import valid_sets
from app.jobs import service as jobs
from app.jobs.models import Job
from app.runs import service as runs
from app.web.dependencies import CurrentHome, Reader, Researcher, Reviewer
from app.web.rendering import page
from ml.presets import PRESETS
from ml.settings import BACKBONES

router = APIRouter()


@router.get("/sweeps/new")
def sweep_form(
    request: Request, session: Reader, _: Researcher, dataset: int | None = None
) -> Response:
    available = datasets.all_datasets(session)
    if not available:
        return RedirectResponse("/imports/new", 303)
    chosen = fetch(session, Dataset, dataset or available[0].id)
    return page(
        request,
        "experiments/new_sweep.html",
        datasets=available,
        dataset=datasets.describe(session, [chosen])[0],
        valid_sets=valid_sets.of_dataset(session, chosen.id),
        presets=PRESETS,
        backbones=BACKBONES,
        objectives=OBJECTIVE_TITLES,
        paper_grid=GRIDS["paper"],
    )


@router.get("/sweeps/{sweep_id}")
def sweep_page(sweep_id: int, request: Request, session: Reader, _: Reviewer) -> Response:
    sweep = fetch(session, Sweep, sweep_id)
    return page(
        request,
        "experiments/sweep.html",
        sweep=sweeps.info(session, sweep),
        job=sweep.job and jobs.status(session, sweep.job),
        backbones=BACKBONES,
        objectives=OBJECTIVE_TITLES,
    )


@router.get("/comparison")
def comparison_page(
    run_ids: Annotated[list[int], Query(alias="run", default_factory=list)],
    request: Request,
    home: CurrentHome,
    session: Reader,
    _: Reviewer,
) -> Response:
    chosen = {run.id: run for run in comparison.runs_named(session, run_ids)}
    table = comparison.compare(home, session, list(chosen.values()))
    firsts = (chosen[row.runs[0]] for row in table.rows)
    own = {run.dataset_id for run in chosen.values()}
    return page(
        request,
        "experiments/comparison.html",
        comparison=table,
        layout=layout,
        cards={run.id: runs.card_of(home, run) for run in firsts if not run.is_black_box},
        others=[each for each in datasets.all_datasets(session) if {each.id} != own],
        job=table.waiting_for and jobs.status(session, session.get_one(Job, table.waiting_for[0])),
    )
