"""What a run is given, checked and then frozen so that later edits never change it."""

import hashlib
import importlib.metadata
from collections import Counter
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.database import fetch
from app.datasets import service as datasets
from app.datasets.classes import class_of
from app.datasets.models import Dataset, Image, MaskOrigin, Split
from app.datasets.splits import leaking, lesion_groups
from app.feedback import valid_sets
from app.feedback.decisions import Author
from app.feedback.models import ValidSet, Verdict
from app.feedback.patches import JudgedPatch
from app.feedback.valid_sets import Sources
from app.home import Home
from app.masks.segmenting import awaits_mask
from app.runs.choices import Choices, recipe_for
from app.wording import count
from ml.black_box.recipe import BlackBoxRecipe
from ml.calibration import OperatingPoint
from ml.errors import InputError
from ml.grid import Box, Grid
from ml.presets import AnyRecipe
from ml.prototypes.recipes import Recipe
from ml.samples import Sample

_LIBRARIES = ("protoloupe", "torch", "timm", "numpy", "pillow")


class FrozenImage(BaseModel):
    id: int
    name: str
    digest: str
    mask_digest: str | None
    split: Split
    label: int
    lesion: int
    lesion_name: str | None
    mask_is_automatic: bool
    awaits_mask: bool
    kept: tuple[Box, ...] = ()
    discarded: tuple[Box, ...] = ()
    not_lesion: tuple[Box, ...] = ()

    def sample(self, home: Home) -> Sample:
        mask = home.file(self.mask_digest) if self.mask_digest else None
        image, patches = home.file(self.digest), (self.kept, self.discarded, self.not_lesion)
        return Sample(self.id, self.name, image, mask, self.label, self.lesion, *patches)


class Summary(BaseModel):
    revision: int = 0
    """Of the data set."""
    classes: list[str]
    images: dict[Split, int]
    without_mask: int
    """Training images that can add no mask loss."""
    automatic_masks: int
    masks_version: str = ""
    """Equal for runs with the same masks."""
    masks_to_make: int
    """By the run's first step."""
    leaked: int
    """Training images left out for sharing a patient, lesion or content with val or test."""
    kept: int
    discarded: int
    """The valid set's examples that lie in the run's classes and training images."""
    mask_loss: bool
    black_box: bool
    close_ups: bool = False
    grid: Grid
    operating_point: OperatingPoint | None = None

    def notes(self) -> list[str]:
        """What a person should know about this run's inputs."""
        notes = []
        if self.masks_to_make:
            notes.append(
                f"Automatic masks are made first, for {count(self.masks_to_make, 'image')}."
            )
        if self.automatic_masks and not self.black_box:
            notes.append(
                f"For {count(self.automatic_masks, 'image')}, “in the lesion” and “evidence "
                "outside” go by an automatic mask."
            )
        if self.mask_loss and self.without_mask:
            notes.append(
                f"{self.without_mask:,} of {count(self.images[Split.TRAIN], 'training image')} "
                "lack a mask, so the mask loss cannot guide the model on them."
            )
        if self.leaked:
            notes.append(
                f"Left out: {count(self.leaked, 'training image')} with the same patient, lesion "
                "or picture as a validation or test image."
            )
        return notes


class RunInputs(BaseModel):
    recipe: AnyRecipe
    seed: int
    summary: Summary
    images: list[FrozenImage]
    examples: list[JudgedPatch]
    survey: str
    """The folder that describes its training images to a review."""
    libraries: dict[str, str]

    def images_in(self, split: Split) -> list[FrozenImage]:
        return [image for image in self.images if image.split is split]

    def samples(self, home: Home, split: Split) -> list[Sample]:
        return [image.sample(home) for image in self.images_in(split)]


def freeze_images(images: Sequence[Image], classes: list[str]) -> list[FrozenImage]:
    return [
        FrozenImage(
            id=image.id,
            name=image.name,
            digest=image.digest,
            split=Split(image.split),
            label=classes.index(image.label.class_name),
            lesion=lesion,
            lesion_name=image.lesion,
            **_mask_of(image),
        )
        for image, lesion in zip(images, lesion_groups(images), strict=True)
        if image.label.class_name in classes
    ]


def gather(session: Session, user: User, dataset: Dataset, choices: Choices) -> RunInputs:
    """Everything that a run needs, or an error that says why it could not succeed."""
    everything = datasets.images_of(session, dataset)
    classes = _classes(dataset, everything, choices.classes)
    chosen = freeze_images(everything, classes)
    left_out = leaking(everything)
    images = [image for image in chosen if image.id not in left_out]
    training = {image.id: image for image in images if image.split is Split.TRAIN}

    examples = [
        example
        for example in _examples(session, user, dataset, choices)
        if example.image_id in training
    ]
    for example in examples:
        if example.verdict is Verdict.KEEP:
            training[example.image_id].kept += (example.box,)
        else:
            training[example.image_id].discarded += (example.box,)
        if example.is_not_lesion:
            training[example.image_id].not_lesion += (example.box,)
    kept = sum(example.verdict is Verdict.KEEP for example in examples)

    recipe = recipe_for(choices, remembering=kept > 0)
    if isinstance(recipe, BlackBoxRecipe) and choices.valid_set:
        raise InputError("A black box has no prototypes, so it cannot take a valid set.")
    _require_lesions(classes, list(training.values()), recipe)
    mask_loss = isinstance(recipe, Recipe) and recipe.mask_loss
    counts = Counter(image.split for image in images)
    return RunInputs(
        recipe=recipe,
        seed=choices.seed,
        summary=Summary(
            revision=dataset.revision,
            classes=classes,
            images={split: counts[split] for split in Split},
            **_mask_counts(images, mask_loss=mask_loss),
            leaked=len(chosen) - len(images),
            kept=kept,
            discarded=len(examples) - kept,
            mask_loss=mask_loss,
            black_box=isinstance(recipe, BlackBoxRecipe),
            close_ups=isinstance(recipe, Recipe) and bool(recipe.close_ups),
            grid=recipe.encoder.grid,
        ),
        images=images,
        examples=examples,
        survey=_survey_folder(recipe, images),
        libraries={name: importlib.metadata.version(name) for name in _LIBRARIES},
    )


def with_masks_made(session: Session, dataset: Dataset, frozen: RunInputs) -> RunInputs:
    """The same inputs, with the masks that their images were waiting for."""
    now = {image.id: image for image in datasets.images_of(session, dataset, excluded_too=True)}
    images = [
        image.model_copy(update=_mask_of(now[image.id])) if image.awaits_mask else image
        for image in frozen.images
    ]
    summary = frozen.summary.model_copy(update=_mask_counts(images, mask_loss=False))
    survey = _survey_folder(frozen.recipe, images)
    return frozen.model_copy(update={"images": images, "summary": summary, "survey": survey})


def _mask_of(image: Image) -> dict[str, Any]:
    is_automatic = image.mask_origin == MaskOrigin.AUTOMATIC and not image.mended_mask
    return {
        "mask_digest": image.mask_digest,
        "mask_is_automatic": bool(image.mask_digest) and is_automatic,
        "awaits_mask": awaits_mask(image),
    }


def _mask_counts(images: list[FrozenImage], *, mask_loss: bool) -> dict[str, Any]:
    to_make = {image.id for image in images if mask_loss and image.awaits_mask}
    training = (each for each in images if each.split is Split.TRAIN and each.id not in to_make)
    return {
        "without_mask": sum(image.mask_digest is None for image in training),
        "automatic_masks": sum(image.mask_is_automatic for image in images),
        "masks_version": _hashed([image.mask_digest for image in images])[:8],
        "masks_to_make": len(to_make),
    }


def _survey_folder(recipe: AnyRecipe, images: list[FrozenImage]) -> str:
    training = (image for image in images if image.split is Split.TRAIN)
    contents = [(image.id, image.digest, image.mask_digest) for image in training]
    encoder = recipe.surveyed_by if isinstance(recipe, Recipe) else recipe.encoder
    return f"surveys/{_hashed((encoder, contents))}"


def _hashed(key: object) -> str:
    return hashlib.sha256(repr(key).encode()).hexdigest()


def _classes(dataset: Dataset, images: Sequence[Image], wanted: list[str] | None) -> list[str]:
    present = sorted({image.label.class_name for image in images})
    classes = present if wanted is None else list(dict.fromkeys(map(class_of, wanted)))
    for name in classes:
        if name not in present:
            raise InputError(f"{dataset.name} has no class “{name}”. It has {', '.join(present)}.")
    if len(classes) < 2:
        raise InputError(
            f"A model needs at least two classes. {dataset.name} has {', '.join(present)}."
        )
    return classes


def _examples(
    session: Session, user: User, dataset: Dataset, choices: Choices
) -> list[JudgedPatch]:
    if choices.valid_set is None:
        return []
    if choices.valid_set == "mine":
        sources = Sources(dataset.id, (Author(user.id),))
        return valid_sets.teaching(valid_sets.judged(session, sources))
    valid_set = fetch(session, ValidSet, choices.valid_set)
    if valid_set.dataset_id != dataset.id:
        raise InputError(
            f"Valid set {valid_set.id} belongs to another data set than {dataset.name}."
        )
    return valid_sets.examples(session, valid_set.id)


def _require_lesions(classes: list[str], training: list[FrozenImage], recipe: AnyRecipe) -> None:
    lesions = Counter(label for label, _ in {(image.label, image.lesion) for image in training})
    for label, name in enumerate(classes):
        if isinstance(recipe, BlackBoxRecipe):
            if not lesions[label]:
                raise InputError(f"The class “{name}” has no training images.")
        elif lesions[label] < (needed := recipe.head.prototypes_per_class):
            raise InputError(
                f"The class “{name}” has {lesions[label]} training lesions, fewer than its "
                f"{needed} prototypes, each of which needs a lesion of its own. Leave the class "
                "out, add images, or lower the prototypes per class (head.prototypes_per_class)."
            )
