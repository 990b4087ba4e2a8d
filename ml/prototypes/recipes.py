"""A recipe: everything that decides how a prototype network is trained."""

from dataclasses import dataclass, replace
from typing import Literal

from ml.close_ups.settings import CloseUps
from ml.errors import InputError
from ml.settings import OUTLINING, Encoder, PixelChanges, Schedule, setting


@dataclass(frozen=True)
class Head:
    prototypes_per_class: int = setting(
        "Prototypes per class", "Each class needs at least this many training lesions.", ge=1, le=50
    )
    depth: int = setting("Depth (D)", "The length of a prototype's vector.", ge=2, le=2048)
    top_k: int = setting("Top k", "How many best-matching cells a similarity averages.", ge=1)
    standardise: bool = setting(
        "Standardise features", "Give each backbone channel zero mean and unit spread first."
    )


@dataclass(frozen=True)
class Losses:
    cluster_weight: float = setting(
        "Cluster (λ1)", "Pulls each image towards a prototype of its own class.", ge=0, le=1000
    )
    separation_weight: float = setting(
        "Separation (λ2)", "Pushes it away from those of other classes.", ge=0, le=1000
    )
    mask_weight: float = setting(
        "Mask (λ3)",
        "With the mask loss or spreading, penalises similarity outside the lesion.",
        ge=0,
        le=1000,
    )
    remembering_weight: float = setting(
        "Remembering (λ4)",
        "With a valid set, pulls prototypes towards kept patches.",
        ge=0,
        le=1000,
    )
    forgetting_weight: float = setting(
        "Forgetting",
        "With a valid set, pushes prototypes away from patches that are not lesion.",
        ge=0,
        le=1000,
    )
    examples_per_step: int = setting(
        "Examples per step",
        "How many kept and discarded patches, drawn at random, each step embeds again.",
        ge=1,
        le=1000,
    )
    diversity_weight: float = setting(
        "Diversity", "Keeps prototypes from rising and falling together.", 0.0, ge=0, le=1000
    )
    distillation_weight: float = setting(
        "Distillation",
        "With close-ups, pulls the points towards those of the tuned classifier.",
        0.0,
        ge=0,
        le=1000,
    )


@dataclass(frozen=True)
class Augmentation(PixelChanges):
    cell_share: float = setting(
        "Share of cells", "With a frozen backbone, the cells that a step draws.", gt=0, le=1
    )
    swap_background: bool = setting(
        "Swap backgrounds",
        "With a frozen backbone and masks or spreading, trade skin between images, so that it "
        "says nothing about the class.",
    )
    telltale_score: float = setting(
        "Telltale score",
        "With that, also swap out windows whose skin predicts the class better than this.",
        ge=0,
        le=100,
    )


@dataclass(frozen=True)
class Learning:
    epochs: int = setting("Epochs", "Passes over the training images.", ge=0, le=1000)
    backbone_rate: float = setting("Backbone's learning rate", "0 holds it still.", ge=0, le=1)
    add_on_rate: float = setting(
        "Add-on layers' learning rate", "The two layers after the backbone.", ge=0, le=1
    )
    prototype_rate: float = setting("Prototypes' learning rate", "How fast they move.", ge=0, le=1)
    weight_decay: float = setting("Weight decay", "On backbone and add-on layers.", ge=0, le=10)
    decoupled_decay: bool = setting("Decoupled decay", "AdamW in place of Adam.")
    schedule: Schedule = setting(
        "Schedule", "Steps divide the rates by 10 every 5 epochs; one cycle rises, then falls."
    )


@dataclass(frozen=True)
class Projection:
    every: int = setting(
        "Project every", "Epochs, counted back from the last. 0 projects only at the end.", ge=0
    )
    anywhere: bool = setting(
        "Consider every cell", "Even discarded patches, and cells outside the lesion."
    )


@dataclass(frozen=True)
class LastLayer:
    method: Literal["adam", "l-bfgs"] = setting("Method", "How it is fitted after a projection.")
    passes: int = setting("Passes", "Over the training images' similarities.", ge=1, le=10_000)
    rate: float = setting("Learning rate", "Used by Adam only.", gt=0, le=1)
    sparsity_weight: float = setting(
        "Sparsity (λ5)", "Shrinks a prototype's weights to other classes.", ge=0, le=1000
    )
    start_weight: float = setting(
        "Starting weight", "Plus this for a prototype's class, and minus for others.", gt=0, le=100
    )
    anchor_weight: float = setting("Anchor", "Holds the weights near their start.", ge=0, le=1000)


@dataclass(frozen=True)
class Recipe:
    mask_loss: bool
    batch_size: int = setting("Batch size", "Images in each step.", ge=1, le=4096)
    least_steps: int = setting(
        "Least steps an epoch",
        "A small data set is gone through again to reach this.",
        ge=1,
        le=1000,
    )
    spreading: bool = setting(
        "Spreading", "With a valid set, ignore whatever looks like its discarded patches."
    )
    encoder: Encoder = setting("Backbone", "")
    head: Head = setting("Prototypes", "")
    losses: Losses = setting("Loss weights", "")
    augmentation: Augmentation = setting("Augmentation", "")
    warm_up: Learning = setting("Warm-up", "")
    main: Learning = setting("Main training", "")
    projection: Projection = setting("Projection", "")
    last_layer: LastLayer = setting("Last layer", "")
    close_ups: CloseUps | None = setting("Close-ups", "", None)

    @property
    def surveyed_by(self) -> Encoder:
        """A review needs every cell. Close-ups have paid for the features that outlines need."""
        blocks = OUTLINING.blocks if self.close_ups else self.encoder.blocks
        return replace(self.encoder, frozen=True, blocks=blocks)

    def __post_init__(self) -> None:
        if self.close_ups:
            self.close_ups.check(self.encoder)
        cells = self.encoder.grid.cells
        if self.head.top_k > cells:
            raise InputError(f"head.top_k is {self.head.top_k}, and an image has {cells} cells.")
        if not self.main.epochs:
            raise InputError(
                "main.epochs must be at least 1, since a model ends with a projection."
            )
        if self.encoder.frozen and (self.warm_up.backbone_rate or self.main.backbone_rate):
            raise InputError("A frozen backbone cannot learn. Set its learning rates to 0.")
        changes = self.augmentation
        changes.check(self.encoder)
        is_plain = self.encoder.frozen and not self.close_ups
        if not is_plain and (changes.cell_share < 1 or changes.swap_background):
            raise InputError(
                "augmentation.cell_share and augmentation.swap_background need a frozen backbone, "
                "and no close-ups."
            )
