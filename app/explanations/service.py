import io
import uuid
from dataclasses import replace
from datetime import timedelta
from pathlib import PureWindowsPath
from typing import IO

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.database import NotFoundError, fetch
from app.datasets.importing.plan import digest_of
from app.datasets.models import Image
from app.datasets.pictures import Picture
from app.explanations import findings
from app.explanations.findings import Findings
from app.explanations.models import Upload
from app.home import Home
from app.jobs.broker import Broker
from app.runs import evaluations, prototypes
from app.runs import service as runs
from app.runs.models import Evaluation, Run
from ml.errors import InputError
from ml.files import write_whole
from ml.grid import Box
from ml.images import glance_at, lesion_shares
from ml.prototypes.explanation import evidence_map, explain, share_outside, unexplained
from ml.samples import File
from ml.segmentation.outlines import mask_of

UPLOAD_LIFETIME = timedelta(days=1)
WARN_OUTSIDE = 1 / 3
UNFAMILIAR = "This does not look like the images that the model knows, so its answer means nothing."
_OUTLINE_SIZE = (448, 448)


class EvidenceInfo(BaseModel, from_attributes=True):
    prototype: int
    name: str | None = None
    """Of its pattern, if a person has confirmed one."""
    class_name: str = Field(serialization_alias="class")
    similarity: float
    weights: dict[str, float]
    points: dict[str, float]
    cell: int
    box: Box


class ExplanationInfo(BaseModel):
    file: str
    prediction: str
    probabilities: dict[str, float]
    points: dict[str, float]
    offset: dict[str, float]
    evidence: list[EvidenceInfo]
    evidence_outside: float | None
    """By the image's mask, or for a new image by its automatic outline."""
    warning: str | None
    unfamiliar: bool | None
    """Whether a new image is unlike the training images. None where that was not checked."""
    close_call: bool


def describe(
    home: Home, run: Run, name: str, found: Findings, outside: float | None = None
) -> ExplanationInfo:
    if run.is_black_box:
        explanation = unexplained(run.summary["classes"], found.points)
    else:
        card = runs.card_of(home, run)
        explanation = explain(card, found.similarity, found.peak)
        # A close-up is cut by this same outline, so it would vouch for itself.
        if (found.odds > 0).any() and not card.recipe.close_ups:
            lesion = lesion_shares(mask_of(found.odds, _OUTLINE_SIZE), card.grid.side)
            outside = share_outside(card, found.maps, lesion)
    warning, unfamiliar = None, not found.familiar[0] if found.familiar.size else None
    if unfamiliar:
        warning = UNFAMILIAR
    elif found.odds.size and not (found.odds > 0).any():
        warning = "No lesion was found in this image, so the model's answer means nothing."
    elif outside and outside > WARN_OUTSIDE:
        warning = (
            f"{outside:.0%} of the evidence lies outside the lesion's outline. The model may be "
            "going by skin, hair or a ruler, so trust this answer even less."
        )
    info = ExplanationInfo(
        file=name,
        evidence_outside=outside,
        warning=warning,
        unfamiliar=unfamiliar,
        close_call=explanation.is_close_call,
        **vars(explanation),
    )
    if info.evidence:
        with home.read() as session:
            names = prototypes.names_of(session, runs.card_of(home, run))
        for each in info.evidence:
            each.name = names[each.prototype]
    return info


def of_evaluated(home: Home, evaluation: Evaluation, image: Image) -> ExplanationInfo:
    arrays, run = evaluations.arrays_of(home, evaluation), evaluation.run
    row = evaluations.row_of(arrays, evaluation, image)
    if run.is_black_box:
        return describe(home, run, image.name, Findings(points=arrays.points[row]))
    found = Findings(similarity=arrays.scores.similarity[row], peak=arrays.scores.peak[row])
    outside = float(arrays.evidence_outside[row])
    return describe(home, run, image.name, found, None if np.isnan(outside) else outside)


def class_when_evaluated(home: Home, evaluation: Evaluation, image: Image) -> str:
    arrays = evaluations.arrays_of(home, evaluation)
    label = arrays.labels[evaluations.row_of(arrays, evaluation, image)]
    return str(evaluation.run.summary["classes"][label])


def checked_digest(name: str, stream: IO[bytes]) -> str:
    try:
        glance_at(stream, 1)
    except InputError as error:
        raise InputError(f"{name} cannot be explained: {error}.") from error
    stream.seek(0)
    return digest_of(stream.read())


def receive(home: Home, user: User, run: Run, name: str, content: bytes) -> Upload:
    name = PureWindowsPath(name).name  # Drops folders, with either kind of slash.
    digest, file = checked_digest(name, io.BytesIO(content)), f"uploads/{uuid.uuid4().hex}"
    with home.write() as session:
        upload = Upload(user_id=user.id, run_id=run.id, name=name, digest=digest, file=file)
        session.add(upload)
    # After its row, so that no file can exist which housekeeping does not know of.
    write_whole(home.folder / file, content)
    return upload


def own_upload(session: Session, user: User, upload_id: int) -> Upload:
    try:
        upload = fetch(session, Upload, upload_id)
    except NotFoundError:
        upload = None
    if upload is None or upload.user_id != user.id:
        raise NotFoundError(f"There is no upload {upload_id}. Uploads are deleted after a day.")
    return upload


def of_upload(home: Home, broker: Broker, run: Run, upload: Upload) -> ExplanationInfo:
    found = findings.obtain(home, broker, run, File(home.folder / upload.file, upload.digest))
    return describe(home, run, upload.name, found)


class View(BaseModel):
    """Which picture of an explained image to draw."""

    cell: int | None = Field(None, ge=0, description="Mark this cell and its window.")
    crop: bool = Field(False, description="Show only that window.")
    small: bool = False
    prototype: int | None = Field(
        None, description="Show its heat map, and outline each window that earned it points."
    )
    evidence: bool = Field(False, description="Show where the prediction's points were earned.")
    shown: bool = Field(False, description="Blank what a model of close-ups does not see.")


def picture(
    home: Home, broker: Broker, run: Run, whole: Picture, digest: str, view: View
) -> Picture:
    if whole.transient:
        found = findings.obtain(home, broker, run, File(whole.file, digest))
        whole = replace(
            whole, odds=found.odds if found.odds.size and found.familiar.all() else None
        )
    if view.small:
        whole = whole.small()
    if view.shown and run.summary.get("close_ups"):
        odds = findings.obtain(home, broker, run, File(whole.file, digest)).odds
        return replace(whole, mask=None, odds=None, cut_by=odds, transient=True)
    if view.cell is None and view.prototype is None and not view.evidence:
        return whole
    card = runs.card_of(home, run)
    grid = card.grid
    if view.cell is not None:
        if view.cell >= grid.cells:
            raise NotFoundError(f"An image has {grid.cells} cells, numbered from 0.")
        whole = whole.cropped(grid, view.cell) if view.crop else whole.marked(grid, view.cell)
    if view.evidence:
        found = findings.obtain(home, broker, run, File(whole.file, digest))
        points = evidence_map(card, found.maps)
        return whole.heated(points, (0, float(points.max())))
    if view.prototype is None:
        return whole
    scale = prototypes.find(card, view.prototype).heat_scale
    heat = findings.obtain(home, broker, run, File(whole.file, digest)).maps[view.prototype - 1]
    if grid.window_side:
        counted = np.argsort(-heat, kind="stable")[: card.recipe.head.top_k].tolist()
        whole = replace(whole, windows=tuple(sorted({grid.window(cell) for cell in counted})))
    return whole.heated(heat, scale)
