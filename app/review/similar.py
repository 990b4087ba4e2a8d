"""Training patches that look like a place in an image which may not itself teach the model."""

import numpy as np

from app.database import NotFoundError
from app.explanations import findings
from app.home import Home
from app.jobs.asking import ask
from app.jobs.broker import Broker
from app.review.knowledge import Item, Knowledge, Place
from app.runs.inputs import RunInputs
from ml.samples import File

DESCRIBE_JOB = "describe"
OFFERED = 8


def to(home: Home, broker: Broker, knowledge: Knowledge, file: File, cell: int) -> list[Item]:
    """The most alike first, each from another lesion."""
    cells = knowledge.grid.cells
    if not 0 <= cell < cells:
        raise NotFoundError(f"An image has {cells} cells, numbered from 0.")
    payload = findings.payload(home, knowledge.run, [file])
    content = ask(home, broker, DESCRIBE_JOB, payload, looks_key(knowledge.frozen, file.digest))
    looks = np.frombuffer(content, np.float32).reshape(cells, -1)[cell]

    by_lesion: dict[int, Place] = {}
    for row, its_cell in np.transpose(knowledge.folder.survey().most_alike(looks)).tolist():
        by_lesion.setdefault(knowledge.images[row].lesion, (row, its_cell))
    return [knowledge.item(place) for place in list(by_lesion.values())[:OFFERED]]


def looks_key(frozen: RunInputs, digest: str) -> object:
    return "looks", frozen.survey, digest
