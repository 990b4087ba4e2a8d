"""A person's changes to a data set. Runs have frozen what they were given, and see none of them."""

from typing import Self

from pydantic import BaseModel, Field, model_validator
from sqlalchemy import update
from sqlalchemy.orm import Session

from app.accounts import log
from app.datasets import service
from app.datasets.classes import MAX_LABEL_LENGTH, class_of
from app.datasets.models import Dataset, Image, Label, Split
from app.datasets.splits import deal, split_groups
from app.wording import count
from ml.errors import InputError


class ImageChange(BaseModel, extra="forbid"):
    label: str | None = None
    excluded: bool | None = None


class NewSplit(BaseModel, extra="forbid"):
    val: int = Field(15, ge=1, description="In percent.")
    test: int = Field(15, ge=0, description="In percent.")
    seed: int = Field(0, ge=0)

    @model_validator(mode="after")
    def _leaves_training_images(self) -> Self:
        if self.val + self.test >= 100:
            raise ValueError("Validation and test must leave some images for training")
        return self


def map_labels(session: Session, dataset: Dataset, classes: dict[str, str]) -> None:
    labels = {label.written: label for label in service.labels_of(session, dataset)}
    for written, name in classes.items():
        if written not in labels:
            raise InputError(f"{dataset.name} has no label “{written}”.")
        class_name = class_of(_checked(name, "class"))
        if class_name != (before := labels[written].class_name):
            labels[written].class_name = class_name
            _changed(session, dataset, f"moved the label “{written}” from {before} to {class_name}")


def change_image(session: Session, dataset: Dataset, image: Image, change: ImageChange) -> None:
    if change.label is not None and change.label != image.label.written:
        written, first = _checked(change.label, "label"), image.first_label or image.label.written
        known = (each for each in service.labels_of(session, dataset) if each.written == written)
        new = Label(dataset_id=dataset.id, written=written, class_name=class_of(written))
        text = f"relabelled {image.name} from “{image.label.written}” to “{written}”"
        _changed(session, dataset, text)
        image.label, image.first_label = next(known, new), None if written == first else first
    if change.excluded is not None and change.excluded != image.excluded:
        image.excluded = change.excluded
        _changed(session, dataset, f"{'excluded' if image.excluded else 'took back'} {image.name}")


def split_afresh(session: Session, dataset: Dataset, wanted: NewSplit) -> None:
    if dataset.practice:
        raise InputError("A practice set keeps its split, since its marker was painted by it.")
    images = service.images_of(session, dataset, excluded_too=True)
    groups = split_groups(images)
    percents = 100 - wanted.val - wanted.test, wanted.val, wanted.test
    shares = {split: each / 100 for split, each in zip(Split, percents, strict=True) if each}
    # Excluded images go with their lesion, so that taking one back makes no leak.
    classes = ["" if image.excluded else image.label.class_name for image in images]
    dealt = deal(list(zip(groups, classes, strict=True)), shares, wanted.seed)
    moved = [
        {
            "id": image.id,
            "split": dealt[group],
            "was_training": image.was_training or image.split == Split.TRAIN,
        }
        for image, group in zip(images, groups, strict=True)
        if image.split != dealt[group]
    ]
    if moved:
        session.execute(update(Image), moved)
        _changed(session, dataset, f"moved {count(len(moved), 'image')} by a new split")


def _changed(session: Session, dataset: Dataset, what: str) -> None:
    dataset.revision += 1
    log.record(session, f"{what} in {dataset.name}", dataset.id)


def _checked(text: str, noun: str) -> str:
    text = " ".join(text.split())
    if not 0 < len(text) <= MAX_LABEL_LENGTH or not text.isprintable():
        raise InputError(f"A {noun} needs 1 to {MAX_LABEL_LENGTH} printable characters.")
    return text
