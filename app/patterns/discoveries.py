"""Asking for a discovery, and choosing its images."""

import random
import uuid
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pydantic import BaseModel, Field, TypeAdapter, field_validator
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.database import fetch
from app.datasets import service as datasets
from app.datasets.models import Dataset, Split
from app.datasets.splits import leaking
from app.jobs import service as jobs
from app.jobs.models import State
from app.patterns.models import Discovery
from app.runs.evaluations import unseen_images
from app.runs.inputs import FrozenImage, freeze_images
from ml.errors import InputError
from ml.patterns.clustering import CHOICES, Choice
from ml.patterns.methods import DEFAULT_METHOD, METHODS, Method
from ml.patterns.results import Figures
from ml.patterns.tiles import PAPER_TILING, Tiling

DISCOVER_JOB = "discover"
SKIN_IMAGES = 700
_FIGURES = TypeAdapter(Figures)


class Wanted(BaseModel, extra="forbid"):
    encoder: str = DEFAULT_METHOD
    test_on: int | str | None = Field(None, description="By default its own test split.")
    tile_size: int = Field(PAPER_TILING.size, ge=48, le=224)
    overlap: float = Field(PAPER_TILING.overlap, ge=0, le=0.75)
    lesion_share: float = Field(PAPER_TILING.lesion_share, gt=0, le=1)
    most_nevi: int = Field(1100, ge=1, description="Images of the class nv.")
    most_tiles: int | None = Field(None, ge=1, description="Of each class.")
    epochs: int | None = Field(None, ge=1, le=1000, description="By default the encoder's.")
    seed: int = Field(0, ge=0, lt=2**32)

    @field_validator("test_on", "most_tiles", "epochs", mode="before")
    @classmethod
    def _blank_is_none(cls, value: object) -> object:
        return None if value == "" else value

    @property
    def tiling(self) -> Tiling:
        return Tiling(self.tile_size, self.overlap, self.lesion_share)

    @property
    def method(self) -> Method:
        if self.encoder not in METHODS:
            raise InputError(
                f"There is no encoder “{self.encoder}”. Choose one of {', '.join(METHODS)}."
            )
        method = METHODS[self.encoder]
        return replace(method, epochs=self.epochs or method.epochs)


class DiscoveryInfo(BaseModel):
    discovery: int
    dataset: str
    dataset_id: int
    job: int
    state: State
    wanted: Wanted
    tiles: dict[str, int] = {}
    clusters: dict[str, dict[Choice, int]] = {}
    mean_recall: dict[Choice, float | None] = {}
    """With frequencies balanced by class."""
    figures: Figures | None = None


class Images(BaseModel):
    classes: list[str]
    shown: list[FrozenImage]
    train: list[FrozenImage]
    scored: list[FrozenImage]
    skin: list[FrozenImage]
    left_out: dict[str, int]


def request(session: Session, user: User, dataset: Dataset, wanted: Wanted) -> Discovery:
    _ = wanted.method
    if wanted.test_on is not None:
        other = datasets.find(session, wanted.test_on)
        wanted = wanted.model_copy(update={"test_on": None if other.id == dataset.id else other.id})
    choose_images(session, dataset, wanted, masked=False)
    discovery = Discovery(
        user_id=user.id,
        dataset=dataset,
        job=jobs.add(session, DISCOVER_JOB, {}, dataset_id=dataset.id),
        wanted=wanted.model_dump(),
        folder=f"discoveries/{uuid.uuid4().hex}",
    )
    session.add(discovery)
    session.flush()
    return discovery


def choose_images(session: Session, dataset: Dataset, wanted: Wanted, *, masked: bool) -> Images:
    """With `masked`, only images that have a mask."""
    everything = datasets.images_of(session, dataset)
    classes, chance = (
        sorted({each.label.class_name for each in everything}),
        random.Random(wanted.seed),
    )
    if len(classes) < 2:
        raise InputError(
            f"A discovery needs at least two classes. {dataset.name} has {classes[0]}."
        )
    frozen = freeze_images(everything, classes)
    own = [each for each in frozen if each.mask_digest or not masked]
    nevi = [each.id for each in own if classes[each.label] == "nv"]
    # The same for every seed, so that annotated tiles are there again.
    dropped = set(sorted(nevi, key=lambda each: random.Random(each).random())[wanted.most_nevi :])
    shown, leaks = [each for each in own if each.id not in dropped], leaking(everything)
    train = [each for each in shown if each.split is Split.TRAIN and each.id not in leaks]

    held_out = [each for each in frozen if each.split is Split.TEST]
    left_out: dict[str, int] = {}
    if wanted.test_on is not None:
        other = datasets.find(session, wanted.test_on)
        held_out, left_out = unseen_images(session, other, "all", classes, shown, is_external=True)
    scored = [each for each in held_out if each.mask_digest or not masked]
    left_out["with no mask"] = len(held_out) - len(scored)

    by_class = defaultdict(list)
    for image in chance.sample(train, len(train)):
        by_class[image.label].append(image)
    skin = [
        each
        for images in by_class.values()
        for each in images[: max(30, SKIN_IMAGES // len(classes))]
    ]
    return Images(
        classes=classes, shown=shown, train=train, scored=scored, skin=skin, left_out=left_out
    )


def of_dataset(session: Session, dataset_id: int) -> Sequence[Discovery]:
    its = select(Discovery).filter_by(dataset_id=dataset_id)
    return session.scalars(its.order_by(Discovery.id.desc())).all()


def latest_finished(session: Session, dataset_id: int) -> Discovery | None:
    return next((each for each in of_dataset(session, dataset_id) if each.figures), None)


def finished(session: Session, discovery_id: int) -> Discovery:
    discovery = fetch(session, Discovery, discovery_id)
    if not discovery.figures:
        raise InputError(f"Discovery {discovery.id} has no results: it is {discovery.job.state}.")
    return discovery


def figures_of(discovery: Discovery) -> Figures:
    return _FIGURES.validate_python(discovery.figures)


def info(discovery: Discovery) -> DiscoveryInfo:
    made = DiscoveryInfo(
        discovery=discovery.id,
        dataset=discovery.dataset.name,
        dataset_id=discovery.dataset_id,
        job=discovery.job_id,
        state=State(discovery.job.state),
        wanted=Wanted.model_validate(discovery.wanted),
    )
    if discovery.figures:
        made.figures = figures = figures_of(discovery)
        made.tiles, made.clusters = figures.tiles, figures.clusters
        recalls = {choice: each.balanced.mean_recall for choice, each in figures.classifier.items()}
        made.mean_recall = {c: r.value if (r := recalls.get(c)) else None for c in CHOICES}
    return made
