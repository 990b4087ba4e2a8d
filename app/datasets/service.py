from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel, Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.database import NotFoundError, fetch, visible
from app.datasets.models import Dataset, Image, Label, MaskOrigin, Membership, Split
from app.home import Home
from ml.errors import InputError
from ml.samples import Sample

MAX_NAME_LENGTH = 100
PAGE_SIZE = 48

Shown = Literal["train", "val", "test", "excluded"]


class DatasetInfo(BaseModel):
    id: int
    name: str
    practice: str | None
    """In a practice set, the class whose training images carry a painted marker."""
    images: int = 0
    """Without the excluded ones, as in all that follows."""
    excluded: int = 0
    masks: int = 0
    classes: dict[str, int] = {}
    splits: dict[str, dict[Split, int]] = {}
    """For each class, its images in each split."""
    labels: dict[str, str] = {}
    """Each label as written, with its class."""


class ImageInfo(BaseModel):
    id: int
    name: str
    label: str
    class_name: str = Field(serialization_alias="class")
    split: Split
    lesion: str | None
    width: int
    height: int
    patient: str | None
    licence: str | None
    credit: str | None
    first_label: str | None
    """As its source wrote it, if a person has corrected it."""
    excluded: bool
    has_mask: bool
    mask_origin: MaskOrigin | None


class Credit(NamedTuple):
    credit: str | None
    licence: str | None
    images: int


class Page[Item](BaseModel):
    items: list[Item]
    total: int
    page: int
    page_size: int = PAGE_SIZE

    @classmethod
    def of(cls, everything: Sequence[Item], page: int, size: int = PAGE_SIZE) -> Self:
        items = list(everything[(page - 1) * size : page * size])
        return cls(items=items, total=len(everything), page=page, page_size=size)


def free_name(session: Session, name: str) -> str:
    """The name, tidied, if a new data set may take it."""
    name = " ".join(name.split())
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
        raise InputError(f"A data set's name needs 1 to {MAX_NAME_LENGTH} printable characters.")
    if session.scalar(select(Dataset.id).filter_by(name=name)):
        raise InputError(f"There is already a data set named “{name}”. Choose another name.")
    return name


def create(session: Session, name: str, user_id: int) -> Dataset:
    session.add(dataset := Dataset(name=free_name(session, name), user_id=user_id))
    session.flush()
    session.add(Membership(user_id=user_id, dataset_id=dataset.id))
    return dataset


def all_datasets(session: Session) -> Sequence[Dataset]:
    present = select(Dataset).filter_by(deleted=False)
    return visible(session, session.scalars(present.order_by(Dataset.id.desc())))


def find(session: Session, name_or_id: str | int) -> Dataset:
    if isinstance(name_or_id, int):
        return fetch(session, Dataset, name_or_id)
    datasets = all_datasets(session)
    known = {str(each.id): each for each in datasets} | {each.name: each for each in datasets}
    if dataset := known.get(" ".join(name_or_id.split())):
        return dataset
    names = ", ".join(each.name for each in datasets) or "none yet"
    raise NotFoundError(f"There is no data set named “{name_or_id}”. Data sets: {names}.")


def describe(session: Session, datasets: Sequence[Dataset]) -> list[DatasetInfo]:
    infos = {
        each.id: DatasetInfo(id=each.id, name=each.name, practice=each.practice)
        for each in datasets
    }
    its = select(Label).where(Label.dataset_id.in_(infos))
    labels = {label.id: label for label in session.scalars(its)}
    groups = Image.label_id, Image.split, Image.excluded
    counts = select(*groups, func.count(), func.count(Image.mask_digest)).group_by(*groups)
    rows = session.execute(counts.where(Image.label_id.in_(its.with_only_columns(Label.id))))
    for label_id, split, excluded, images, masks in sorted(
        rows, key=lambda row: labels[row.label_id].class_name
    ):
        label = labels[label_id]
        info, name = infos[label.dataset_id], label.class_name
        info.labels[label.written] = name
        if excluded:
            info.excluded += images
            continue
        info.images += images
        info.masks += masks
        info.classes[name] = info.classes.get(name, 0) + images
        info.splits.setdefault(name, dict.fromkeys(Split, 0))[Split(split)] += images
    return list(infos.values())


def labels_of(session: Session, dataset: Dataset) -> Sequence[Label]:
    return session.scalars(select(Label).filter_by(dataset_id=dataset.id)).all()


def images_of(session: Session, dataset: Dataset, *, excluded_too: bool = False) -> Sequence[Image]:
    its = select(Image).filter_by(dataset_id=dataset.id).order_by(Image.id)
    return session.scalars(its if excluded_too else its.filter_by(excluded=False)).all()


def credits_of(session: Session, dataset: Dataset) -> list[Credit]:
    given = Image.credit.is_not(None) | Image.licence.is_not(None)
    counts = select(Image.credit, Image.licence, func.count()).filter_by(dataset_id=dataset.id)
    rows = counts.where(given).group_by(Image.credit, Image.licence).order_by(func.count().desc())
    return [Credit(*row) for row in session.execute(rows)]


def image_in(session: Session, dataset_id: int, image_id: int) -> Image:
    image = fetch(session, Image, image_id)
    if image.dataset_id != dataset_id:
        raise NotFoundError(f"Data set {dataset_id} has no image {image_id}.")
    return image


def sample_of(home: Home, image: Image, label: int, lesion: int) -> Sample:
    """With today's mask."""
    mask = home.file(image.mask_digest) if image.mask_digest else None
    return Sample(image.id, image.name, home.file(image.digest), mask, label, lesion)


def image_info(image: Image) -> ImageInfo:
    return ImageInfo(
        id=image.id,
        name=image.name,
        label=image.label.written,
        class_name=image.label.class_name,
        split=Split(image.split),
        lesion=image.lesion,
        patient=image.patient,
        licence=image.licence,
        credit=image.credit,
        first_label=image.first_label,
        excluded=image.excluded,
        width=image.width,
        height=image.height,
        has_mask=image.mask_digest is not None,
        mask_origin=image.mask_origin,
    )


def gallery(
    session: Session, dataset: Dataset, class_name: str | None, split: Shown | None, page: int
) -> Page[ImageInfo]:
    labels = select(Label.id).filter_by(dataset_id=dataset.id)
    labels = labels.filter_by(class_name=class_name) if class_name else labels
    conditions = [Image.label_id.in_(labels), Image.excluded == (split == "excluded")]
    if split and split != "excluded":
        conditions.append(Image.split == split)
    shown = select(Image).filter_by(dataset_id=dataset.id).where(*conditions).order_by(Image.id)
    images = session.scalars(shown.offset((page - 1) * PAGE_SIZE).limit(PAGE_SIZE))
    return Page(
        items=[image_info(image) for image in images],
        total=session.scalars(select(func.count()).where(*conditions)).one(),
        page=page,
    )
