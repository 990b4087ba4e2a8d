from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response

from app.database import fetch
from app.datasets import health, service
from app.datasets.classes import CLASS_TITLES
from app.datasets.importing import service as imports
from app.datasets.models import Dataset
from app.datasets.service import Page, Shown
from app.experiments import sweeps
from app.feedback import valid_sets
from app.masks import checking
from app.patterns import discoveries
from app.runs import evaluations
from app.runs import service as runs
from app.web.dependencies import PageNumber, Reader, Reviewer
from app.web.rendering import page as render
from ml.grid import Grid

router = APIRouter()

# For pointing at an image of a data set that has no model yet.
_DEFAULT_GRID = Grid(16)


@router.get("/")
def overview(request: Request, session: Reader, _: Reviewer) -> Response:
    all_runs = runs.all_runs(session)
    return render(
        request,
        "home.html",
        datasets=service.describe(session, service.all_datasets(session)),
        imports=imports.pending(session),
        sweeps=list(map(sweeps.entry, sweeps.all_sweeps(session))),
        runs=[runs.info(run) for run in all_runs],
        validation=evaluations.on_validation(session, all_runs),
    )


@router.get("/datasets/{dataset_id}")
def dataset_page(
    dataset_id: int,
    request: Request,
    session: Reader,
    _: Reviewer,
    class_name: Annotated[str, Query(alias="class")] = "",
    split: Shown | Literal[""] = "",
    page: PageNumber = 1,
) -> Response:
    dataset = fetch(session, Dataset, dataset_id)
    its_runs = runs.all_runs(session, dataset.id)
    return render(
        request,
        "datasets/dataset.html",
        dataset=service.describe(session, [dataset])[0],
        gallery=service.gallery(session, dataset, class_name, split or None, page),
        credits=service.credits_of(session, dataset),
        known_classes=CLASS_TITLES,
        class_name=class_name,
        split=split,
        valid_sets=valid_sets.of_dataset(session, dataset.id),
        runs=[runs.info(run) for run in its_runs],
        validation=evaluations.on_validation(session, its_runs),
    )


@router.get("/datasets/{dataset_id}/health-panel")
def health_panel(dataset_id: int, request: Request, session: Reader, _: Reviewer) -> Response:
    dataset = fetch(session, Dataset, dataset_id)
    findings = health.check(session, dataset)
    return render(request, "datasets/health_panel.html", dataset=dataset, findings=findings)


@router.get("/datasets/{dataset_id}/health")
def health_page(
    dataset_id: int,
    request: Request,
    session: Reader,
    _: Reviewer,
    kind: health.Kind = "leak",
    page: PageNumber = 1,
) -> Response:
    dataset = fetch(session, Dataset, dataset_id)
    finding = next((each for each in health.check(session, dataset) if each.kind == kind), None)
    shown = Page.of(finding.groups if finding else [], page)
    return render(request, "datasets/health.html", dataset=dataset, finding=finding, groups=shown)


@router.get("/datasets/{dataset_id}/images/{image_id}")
def image_page(
    dataset_id: int, image_id: int, request: Request, session: Reader, _: Reviewer
) -> Response:
    image = service.image_in(session, dataset_id, image_id)
    its_runs = runs.all_runs(session, dataset_id)
    run = next(
        (runs.info(each) for each in its_runs if each.finished and not each.is_black_box), None
    )
    return render(
        request,
        "datasets/image.html",
        dataset=service.describe(session, [fetch(session, Dataset, dataset_id)])[0],
        details=image.details,
        image=service.image_info(image),
        mask=checking.info(image),
        discovery=discoveries.latest_finished(session, dataset_id),
        run=run,
        grid=run.summary.grid if run else _DEFAULT_GRID,
    )
