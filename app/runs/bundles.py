"""A run as one zip, which another installation explains with."""

import io
import json
import re
import shutil
import tempfile
import uuid
import zipfile
from dataclasses import asdict, replace
from pathlib import Path
from typing import IO

import numpy as np
import safetensors
from pydantic import BaseModel, Field, TypeAdapter
from sqlalchemy.orm import Session

from app.accounts import log
from app.accounts.models import User
from app.datasets import service as datasets
from app.datasets.export import Contents
from app.datasets.importing.sources import UNPACKING_ERRORS
from app.datasets.models import Split
from app.home import Home
from app.jobs import service as jobs
from app.jobs.models import State
from app.runs import prototypes, service, weights
from app.runs.choices import Choices
from app.runs.inputs import RunInputs
from app.runs.models import Run
from ml.cards import CARD_FILE, FAMILIAR_FILE, NETWORK_FILE, WEIGHTS_FILE, read_card
from ml.errors import InputError
from ml.images import glance_at, read_image
from ml.prototypes.card import MAPS_FILE, ModelCard

MAX_BYTES = 3 * 2**30
_MAX_JSON_BYTES = 2**27
_SOURCE_SIDE = 1600  # They are only ever shown.
_RUN_FILE = "run.json"
_PARTS = re.compile(
    r"(run|model)\.json|(network|weights|familiar)\.safetensors|maps\.npy|source-\d+"
)


class _Description(BaseModel):
    format: int = Field(1, le=1)
    dataset: str
    practice: str | None
    choices: Choices
    inputs: RunInputs


def contents(home: Home, session: Session, run: Run) -> Contents:
    """With no decisions, and of its images only the prototypes' own, without their EXIF data."""
    folder, frozen = service.bundle_of(home, run), service.inputs_of(home, run)
    # Their names and hashes let an evaluation elsewhere leave them out. No id means anything there.
    unknown = {"id": 0, "mask_digest": None, "kept": (), "discarded": (), "not_lesion": ()}
    images = [image.model_copy(update=unknown) for image in frozen.images_in(Split.TRAIN)]
    description = _Description(
        dataset=run.dataset.name,
        practice=run.dataset.practice,
        choices=Choices.model_validate(run.choices),
        inputs=frozen.model_copy(update={"images": images, "examples": [], "survey": ""}),
    )
    names = CARD_FILE, NETWORK_FILE, FAMILIAR_FILE
    files: Contents = {name: folder / name for name in names if (folder / name).exists()}
    files[_RUN_FILE] = description.model_dump_json().encode()
    if file := weights.file_of(home, frozen.recipe.encoder.weights):
        files[WEIGHTS_FILE] = file
    if not run.is_black_box:
        card = service.card_of(home, run)
        confirmed = prototypes.names_of(session, card)
        named = [replace(each, name=confirmed[each.id]) for each in card.prototypes]
        whole = json.loads((folder / CARD_FILE).read_bytes()) | asdict(
            replace(card, prototypes=named)
        )
        files |= {CARD_FILE: json.dumps(whole).encode(), MAPS_FILE: folder / MAPS_FILE}
        for prototype in card.prototypes:
            image = glance_at(folder / prototype.source_file, _SOURCE_SIDE // 2).image
            image.thumbnail((_SOURCE_SIDE, _SOURCE_SIDE))
            image.save(png := io.BytesIO(), "PNG", compress_level=1)
            files[prototype.source_file] = png.getvalue()
    return files


def import_(home: Home, user: User, name: str, stream: IO[bytes]) -> Run:
    with tempfile.TemporaryDirectory(prefix="staging-", dir=home.folder) as staging:
        folder = Path(staging, "bundle")
        try:
            _unpack(stream, folder)
            description = _checked(home, folder)
        except InputError as error:
            raise InputError(f"{name} cannot be imported: {error}") from error
        except (*UNPACKING_ERRORS, *_MALFORMED) as error:
            raise InputError(f"{name} is not a whole model, as Protoloupe exports one.") from error
        with home.write() as session:
            run = _add(session, user, description)
            service.bundle_of(home, run).parent.mkdir(exist_ok=True)
            folder.replace(service.bundle_of(home, run))
            service.freeze(home, run, description.inputs)
            session.add(run)
            session.flush()
            log.record(session, f"imported run {run.id} from {name}", run.dataset_id)
    return run


_MALFORMED = (ValueError, TypeError, KeyError, AttributeError, FileNotFoundError)


def _unpack(stream: IO[bytes], folder: Path) -> None:
    folder.mkdir()
    with zipfile.ZipFile(stream) as archive:
        # Also after it was unpacked and zipped again, inside a folder.
        parts = {entry.filename.rpartition("/")[2]: entry for entry in archive.infolist()}
        parts = {name: entry for name, entry in parts.items() if _PARTS.fullmatch(name)}
        texts = sum(entry.file_size for name, entry in parts.items() if name.endswith(".json"))
        if sum(entry.file_size for entry in parts.values()) > MAX_BYTES or texts > _MAX_JSON_BYTES:
            raise InputError(
                f"it unpacks to more than the limit, which is {MAX_BYTES // 2**30} GB."
            )
        for name, entry in parts.items():
            with archive.open(entry) as source, (folder / name).open("wb") as target:
                shutil.copyfileobj(source, target)


def _checked(home: Home, folder: Path) -> _Description:
    classes = read_card(folder)["classes"]
    description = _Description.model_validate_json((folder / _RUN_FILE).read_bytes())
    frozen = description.inputs
    frozen.examples, frozen.survey = [], ""
    for image in frozen.images:
        image.id, image.mask_digest = 0, None
    try:
        for tensors in (folder / NETWORK_FILE, *folder.glob(FAMILIAR_FILE)):
            safetensors.safe_open(tensors, "numpy")
    except safetensors.SafetensorError as error:
        raise ValueError from error
    if classes != frozen.summary.classes:
        raise ValueError
    if not frozen.summary.black_box:
        card = TypeAdapter(ModelCard).validate_python(asdict(ModelCard.load(folder)))
        count = len(card.prototypes)
        if (
            np.shape(card.weights) != (len(classes), count)
            or len(card.offset) != len(classes)
            or len(np.load(folder / MAPS_FILE)) != count
        ):
            raise ValueError
        elsewhere = []
        for prototype in card.prototypes:
            read_image(folder / prototype.source_file)
            elsewhere.append(replace(prototype, matches=[replace(prototype.source, image_id=0)]))
        replace(card, prototypes=elsewhere).save(folder)
    if digest := frozen.recipe.encoder.weights:
        with (folder / WEIGHTS_FILE).open("rb") as file:
            if weights.store(home, WEIGHTS_FILE, file) != digest:
                raise ValueError
    for name in (_RUN_FILE, WEIGHTS_FILE):
        (folder / name).unlink(missing_ok=True)
    return description


def _add(session: Session, user: User, description: _Description) -> Run:
    """Under an empty data set, as a run whose own was deleted."""
    dataset = datasets.create(session, uuid.uuid4().hex, user.id)
    dataset.name = f"{description.dataset[: datasets.MAX_NAME_LENGTH]} (elsewhere, {dataset.id})"
    dataset.deleted, dataset.practice = True, description.practice
    job = jobs.add(session, "import_run", {}, dataset_id=dataset.id)
    jobs.end(job, State.DONE)
    return Run(
        user_id=user.id,
        dataset=dataset,
        job=job,
        choices=description.choices.model_dump() | {"dataset": dataset.id, "valid_set": None},
        recipe=asdict(description.inputs.recipe),
        folder=f"runs/{uuid.uuid4().hex}",
    )
