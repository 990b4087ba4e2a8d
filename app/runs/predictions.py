"""An evaluation's images, filtered for a gallery."""

from typing import Literal

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.database import MAX_ID
from app.datasets.models import Image
from app.datasets.service import PAGE_SIZE, Page
from app.home import Home
from app.runs import evaluations
from app.runs.models import Evaluation
from ml.prototypes.explanation import softmax

SURE, UNSURE = 0.9, 0.7


class Filters(BaseModel):
    class_name: str = Field("", alias="class")
    predicted: str = ""
    outcome: Literal["all", "mistakes", "correct"] = "all"
    confidence: Literal["any", "sure", "unsure"] = "any"
    page: int = Field(1, ge=1, le=MAX_ID)


class Prediction(BaseModel):
    image_id: int
    image: str
    class_name: str = Field(serialization_alias="class")
    prediction: str
    probability: float


def gallery(
    home: Home, session: Session, evaluation: Evaluation, filters: Filters
) -> Page[Prediction]:
    """The surest predictions first, or among unsure ones the closest calls."""
    arrays = evaluations.arrays_of(home, evaluation)
    probabilities, names = softmax(arrays.points), np.array(evaluation.run.summary["classes"])
    truth, predicted = names[arrays.labels], names[probabilities.argmax(axis=1)]
    confidence = probabilities.max(axis=1)

    wanted = np.ones(len(truth), dtype=bool)
    if filters.class_name:
        wanted &= truth == filters.class_name
    if filters.predicted:
        wanted &= predicted == filters.predicted
    if filters.outcome != "all":
        wanted &= (truth == predicted) == (filters.outcome == "correct")
    if filters.confidence != "any":
        wanted &= confidence >= SURE if filters.confidence == "sure" else confidence < UNSURE
    order = np.argsort(confidence if filters.confidence == "unsure" else -confidence, kind="stable")
    rows = order[wanted[order]][(filters.page - 1) * PAGE_SIZE :][:PAGE_SIZE]

    ids = arrays.image_ids[rows].tolist()
    images = {image.id: image for image in session.scalars(select(Image).where(Image.id.in_(ids)))}
    items = [
        Prediction(
            image_id=image_id,
            image=images[image_id].name,
            class_name=str(truth[row]),
            prediction=str(predicted[row]),
            probability=confidence[row],
        )
        for row, image_id in zip(rows, ids, strict=True)
    ]
    return Page(items=items, total=int(wanted.sum()), page=filters.page)
