from typing import Annotated

from fastapi import APIRouter, Query, UploadFile
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from app.database import fetch
from app.datasets import export
from app.datasets import service as datasets
from app.datasets.service import Page
from app.feedback.patches import JudgedPatch
from app.jobs.models import Queue
from app.runs import (
    bundles,
    evaluations,
    inputs,
    operating_points,
    predictions,
    prototypes,
    service,
    weights,
)
from app.runs.choices import Choices
from app.runs.evaluations import EvaluationInfo, Part
from app.runs.inputs import Summary
from app.runs.models import Evaluation, Run
from app.runs.operating_points import Price, Wanted
from app.runs.predictions import Filters, Prediction
from app.runs.prototypes import PrototypeInfo
from app.runs.service import RunInfo
from app.web.dependencies import CurrentBroker, CurrentHome, Reader, Researcher, Reviewer
from app.web.rendering import JpegResponse, picture_response
from ml.presets import AnyRecipe

router = APIRouter(tags=["runs"])


class Checked(BaseModel):
    recipe: AnyRecipe
    summary: Summary
    notes: list[str]


class EvaluationRequest(BaseModel, extra="forbid"):
    dataset: int | str
    split: Part | None = None


class StoredWeights(BaseModel):
    weights: str


@router.post("/weights", max_body_size=weights.MAX_BYTES)
def store_weights(file: UploadFile, home: CurrentHome, _: Researcher) -> StoredWeights:
    """Keep a safetensors file of a backbone's weights, for runs to name."""
    return StoredWeights(weights=weights.store(home, file.filename or "The file", file.file))


@router.post("/runs/check")
def check_training(choices: Choices, session: Reader, user: Researcher) -> Checked:
    """What these choices would train on, or why they cannot. Queues nothing."""
    found = inputs.gather(session, user, datasets.find(session, choices.dataset), choices)
    return Checked(recipe=found.recipe, summary=found.summary, notes=found.summary.notes())


@router.post("/runs", status_code=202)
def train(choices: Choices, home: CurrentHome, broker: CurrentBroker, user: Researcher) -> RunInfo:
    with home.write() as session:
        run = service.create(home, session, user, choices)
    broker.wake(Queue.TRAIN)
    return service.info(run)


@router.post("/runs/import", status_code=201, max_body_size=bundles.MAX_BYTES)
def import_run(file: UploadFile, home: CurrentHome, user: Researcher) -> RunInfo:
    """A model that another installation exported."""
    return service.info(bundles.import_(home, user, file.filename or "The file", file.file))


@router.get("/runs/{run_id}/bundle", response_class=StreamingResponse)
def export_run(run_id: int, home: CurrentHome, _: Researcher) -> StreamingResponse:
    with home.read() as session:
        files = bundles.contents(home, session, service.with_model(session, run_id))
    headers = {"Content-Disposition": f"attachment; filename=run-{run_id}.zip"}
    return StreamingResponse(export.as_zip(files), media_type="application/zip", headers=headers)


@router.get("/runs")
def list_runs(session: Reader, _: Reviewer) -> list[RunInfo]:
    return [service.info(run) for run in service.all_runs(session)]


@router.get("/runs/{run_id}")
def get_run(run_id: int, session: Reader, _: Reviewer) -> RunInfo:
    return service.info(fetch(session, Run, run_id))


@router.get("/runs/{run_id}/examples")
def list_run_examples(
    run_id: int, home: CurrentHome, session: Reader, _: Reviewer
) -> list[JudgedPatch]:
    """The examples of its valid set that the run was given."""
    run = fetch(session, Run, run_id)
    is_shown = service.shows_examples(session, run) and not run.dataset.deleted
    return service.inputs_of(home, run).examples if is_shown else []


@router.get("/runs/{run_id}/prototypes")
def list_prototypes(
    run_id: int, home: CurrentHome, session: Reader, _: Reviewer
) -> list[PrototypeInfo]:
    return prototypes.describe(home, session, service.finished(session, run_id))


@router.get("/runs/{run_id}/prototypes/{prototype_id}/picture", response_class=JpegResponse)
def prototype_picture(
    run_id: int,
    prototype_id: int,
    home: CurrentHome,
    session: Reader,
    _: Reviewer,
    rank: Annotated[int, Query(description="0 is the prototype; then its nearest patches.")] = 0,
    crop: bool = False,
    heat: bool = False,
    small: bool = False,
) -> JpegResponse:
    run = service.with_model(session, run_id)
    picture = prototypes.picture(home, session, run, prototype_id, rank, crop=crop, heat=heat)
    return picture_response(home, picture.small() if small else picture)


@router.get("/runs/{run_id}/operating-point")
def price_of_operating_point(
    run_id: int, wanted: Annotated[Wanted, Query()], home: CurrentHome, session: Reader, _: Reviewer
) -> Price:
    return operating_points.price(home, session, service.finished(session, run_id), wanted)


@router.post("/runs/{run_id}/operating-point", status_code=201)
def save_operating_point(
    run_id: int, wanted: Wanted, home: CurrentHome, user: Researcher
) -> RunInfo:
    """A new run with the same network, which catches this share of the class on validation."""
    with home.write() as session:
        run = operating_points.save(home, session, user, service.finished(session, run_id), wanted)
    return service.info(run)


@router.get("/runs/{run_id}/evaluations")
def list_evaluations(run_id: int, session: Reader, _: Reviewer) -> list[EvaluationInfo]:
    return list(map(evaluations.info, evaluations.of_run(session, fetch(session, Run, run_id))))


@router.post("/runs/{run_id}/evaluations", status_code=202)
def evaluate(
    run_id: int, wanted: EvaluationRequest, home: CurrentHome, broker: CurrentBroker, _: Researcher
) -> EvaluationInfo:
    with home.write() as session:
        run, dataset = service.with_model(session, run_id), datasets.find(session, wanted.dataset)
        info = evaluations.info(evaluations.request(home, session, run, dataset, wanted.split))
    broker.wake(Queue.TRAIN)
    return info


@router.get("/evaluations/{evaluation_id}")
def get_evaluation(evaluation_id: int, session: Reader, _: Reviewer) -> EvaluationInfo:
    return evaluations.info(fetch(session, Evaluation, evaluation_id))


@router.get("/evaluations/{evaluation_id}/images")
def list_predictions(
    evaluation_id: int,
    filters: Annotated[Filters, Query()],
    home: CurrentHome,
    session: Reader,
    _: Reviewer,
) -> Page[Prediction]:
    return predictions.gallery(home, session, fetch(session, Evaluation, evaluation_id), filters)
