"""How a run does on one set of images, as a whole and group by group."""

import re

import numpy as np
from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.datasets.models import Image
from app.home import Home
from app.runs import evaluations
from app.runs.evaluations import Arrays
from app.runs.models import Evaluation
from app.trust.groups import UNNAMED, groups_of
from ml import calibration, metrics, uncertainty
from ml.calibration import Bin
from ml.metrics import Integers
from ml.prototypes.explanation import softmax
from ml.uncertainty import Estimate

LEAST_OF_A_CLASS = 5
_SKIN_TYPE = re.compile("fitzpatrick|skin.?(type|tone)|phototype", re.IGNORECASE)
# Raise this when the same evaluation would give other figures.
_CACHE_VERSION = 2


class Figures(BaseModel):
    images: int
    balanced_accuracy: Estimate
    auc: Estimate | None
    evidence_outside: Estimate | None
    recall: dict[str, Estimate | None]
    counts: dict[str, int]

    @property
    def scarce(self) -> list[str]:
        """The classes with too few images to judge by."""
        return [name for name, count in self.counts.items() if count < LEAST_OF_A_CLASS]


class SetFigures(Figures):
    evaluation: int
    dataset_id: int
    split: str
    roc: dict[str, list[tuple[float, float]]]
    """Of each class against the rest: false and true positive rates."""
    reliability: list[Bin]
    calibration_error: float
    groups: dict[str, dict[str, Figures]]
    """By column of the table, and by its value."""

    @property
    def skin_types(self) -> list[str]:
        columns = filter(_SKIN_TYPE.search, self.groups)
        return [value for each in columns for value in self.groups[each] if value not in UNNAMED]


def figures_on(home: Home, session: Session, evaluation: Evaluation) -> SetFigures:
    key = "trust", _CACHE_VERSION, evaluation.folder, evaluation.dataset.revision
    content = home.cache.get_or_make(
        key, lambda: _measure(home, session, evaluation).model_dump_json().encode()
    )
    return SetFigures.model_validate_json(content)


def _measure(home: Home, session: Session, evaluation: Evaluation) -> SetFigures:
    arrays, classes = evaluations.arrays_of(home, evaluation), evaluation.run.summary["classes"]
    labels, points = arrays.labels, arrays.points
    table = select(Image.id, Image.details).filter_by(dataset_id=evaluation.dataset_id)
    details = dict(session.execute(table).all())
    columns = groups_of([details[each] for each in arrays.image_ids.tolist()], labels)
    bins = calibration.reliability(softmax(points), labels, calibration.balancing_weights(labels))
    return SetFigures(
        **vars(_figures(classes, arrays, np.arange(len(labels)))),
        evaluation=evaluation.id,
        dataset_id=evaluation.dataset_id,
        split=evaluation.split,
        roc={
            name: metrics.roc(labels == label, metrics.log_odds(points, label)).round(4).tolist()
            for label, name in enumerate(classes)
            if 0 < (labels == label).mean() < 1
        },
        reliability=bins,
        calibration_error=calibration.calibration_error(bins),
        groups={
            column: {value: _figures(classes, arrays, rows) for value, rows in groups.items()}
            for column, groups in columns.items()
        },
    )


def _figures(classes: list[str], arrays: Arrays, rows: Integers) -> Figures:
    labels, points = arrays.labels[rows], arrays.points[rows]
    counts = uncertainty.resamples(arrays.lesions[rows])
    outside = arrays.evidence_outside[rows]
    # In parts, since each figure makes several arrays as large as its counts.
    parts = [metrics.figures(labels, points, outside, part) for part in np.array_split(counts, 10)]
    main = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    recalls = map(uncertainty.estimate, metrics.recalls(labels, points, counts).T)
    sizes = np.bincount(labels, minlength=len(classes))
    return Figures.model_validate(
        {name: uncertainty.estimate(values) for name, values in main.items()}
        | {
            "images": len(rows),
            "recall": dict(zip(classes, recalls, strict=True)),
            "counts": dict(zip(classes, sizes.tolist(), strict=True)),
        }
    )
