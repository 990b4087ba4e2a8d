from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from app.database import fetch
from app.datasets import service as datasets
from app.datasets.models import Dataset
from app.feedback import valid_sets
from app.feedback.decisions import Author
from app.feedback.valid_sets import Sources
from app.jobs import service as jobs
from app.runs import evaluations, operating_points, predictions, prototypes, service
from app.runs.choices import Choices, all_settings, settings_of
from app.runs.models import Evaluation, Run
from app.runs.predictions import Filters
from app.web.dependencies import CurrentHome, Reader, Researcher, Reviewer
from app.web.rendering import page
from ml.presets import PRESETS
from ml.settings import BACKBONES

router = APIRouter()


@router.get("/runs/new")
def training_form(
    request: Request,
    session: Reader,
    user: Researcher,
    dataset: int | None = None,
    valid_set: int | None = None,
    like: Annotated[int | None, Query(description="A run whose choices to start from.")] = None,
) -> Response:
    available = datasets.all_datasets(session)
    if not available:
        return RedirectResponse("/imports/new", 303)
    earlier = fetch(session, Run, like) if like else None
    chosen = earlier.dataset if earlier else fetch(session, Dataset, dataset or available[0].id)
    mine = valid_sets.teaching(valid_sets.judged(session, Sources(chosen.id, (Author(user.id),))))
    choices = Choices(
        dataset=chosen.id,
        mask_loss=not chosen.practice,
        valid_set=valid_set or ("mine" if mine else None),
    )
    if earlier:
        choices = service.info(earlier).choices
    return page(
        request,
        "runs/new.html",
        choices=choices,
        mine=len(mine),
        datasets=available,
        dataset=datasets.describe(session, [chosen])[0],
        valid_sets=valid_sets.of_dataset(session, chosen.id),
        presets=PRESETS,
        backbones=BACKBONES,
        sections=all_settings(),
    )


@router.get("/runs/{run_id}")
def run_page(
    run_id: int, request: Request, home: CurrentHome, session: Reader, _: Reviewer
) -> Response:
    run = fetch(session, Run, run_id)
    if run.dataset.deleted:
        return page(
            request,
            "runs/without_data.html",
            run=service.info(run),
            prototypes=[] if run.is_black_box else service.card_of(home, run).prototypes,
            evaluations=[evaluations.info(each) for each in evaluations.of_run(session, run)],
            others=datasets.all_datasets(session),
        )
    frozen, has_prototypes = service.inputs_of(home, run), run.finished and not run.is_black_box
    return page(
        request,
        "runs/run.html",
        run=service.info(run),
        job=jobs.status(session, run.job),
        preset=PRESETS[run.choices["recipe"]],
        frozen=frozen,
        shows_examples=service.shows_examples(session, run),
        settings=list(settings_of(frozen.recipe)),
        prototypes=prototypes.describe(home, session, run) if has_prototypes else [],
        evaluations=[evaluations.info(each) for each in evaluations.of_run(session, run)],
    )


@router.get("/runs/{run_id}/operating-point")
def operating_point(
    run_id: int,
    request: Request,
    home: CurrentHome,
    session: Reader,
    _: Reviewer,
    class_name: Annotated[str, Query(alias="class")] = "",
    percent: Annotated[int, Query(ge=1, le=100)] = 95,
) -> Response:
    run = service.finished(session, run_id)
    labels = evaluations.validation_arrays(home, session, run)[1].labels
    classes = [name for label, name in enumerate(run.summary["classes"]) if label in labels]
    class_name = class_name or ("mel" if "mel" in classes else classes[0])
    wanted = operating_points.Wanted.model_validate({"class": class_name, "recall": percent / 100})
    price = operating_points.price(home, session, run, wanted)
    return page(
        request,
        "runs/operating_point.html",
        run=service.info(run),
        price=price,
        percent=percent,
        offered=classes,
    )


@router.get("/runs/{run_id}/results")
def results(run_id: int, session: Reader, _: Reviewer) -> Response:
    run = service.finished(session, run_id)
    *_earlier, last = evaluations.own(session, run).values()
    return RedirectResponse(f"/evaluations/{last.id}", 303)


@router.get("/evaluations/{evaluation_id}")
def evaluation_page(
    evaluation_id: int,
    filters: Annotated[Filters, Query()],
    request: Request,
    home: CurrentHome,
    session: Reader,
    _: Reviewer,
) -> Response:
    evaluation = fetch(session, Evaluation, evaluation_id)
    run = evaluation.run
    return page(
        request,
        "runs/results.html",
        run=service.info(run),
        evaluation=evaluations.info(evaluation),
        dataset_id=evaluation.dataset_id,
        job=jobs.status(session, evaluation.job),
        evaluations=[evaluations.info(each) for each in evaluations.of_run(session, run)],
        others=[each for each in datasets.all_datasets(session) if each.id != run.dataset_id],
        filters=filters,
        sure=predictions.SURE,
        unsure=predictions.UNSURE,
        gallery=evaluation.metrics and predictions.gallery(home, session, evaluation, filters),
    )
