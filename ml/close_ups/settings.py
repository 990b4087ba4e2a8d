from dataclasses import dataclass

from ml.errors import InputError
from ml.settings import Encoder, setting


@dataclass(frozen=True)
class CloseUps:
    size: int = setting(
        "Close-up size", "Pixels along each side. The lesion fills half of it.", ge=56, le=448
    )
    views: int = setting(
        "Views", "Turned and mirrored copies whose features are averaged.", ge=1, le=8
    )
    epochs: int = setting(
        "Tuning epochs",
        "Before any prototype is learnt. 0 leaves the backbone as it is.",
        ge=0,
        le=1000,
    )
    least_steps: int = setting(
        "Least tuning steps an epoch", "A small data set is gone through again.", ge=1, le=1000
    )
    tuned_blocks: int = setting("Tuned blocks", "Counted back from the last in use.", ge=1, le=12)
    rate: float = setting("Tuning rate", "The peak learning rate of those blocks.", gt=0, le=1)
    token_share: float = setting(
        "Share of the lesion", "How much of each lesion a step of tuning is shown.", gt=0, le=1
    )
    zoom: float = setting("Zoom", "How far tuning changes a close-up's scale.", ge=0, le=1)
    colour: float = setting(
        "Colour changes",
        "How far it changes brightness, contrast, saturation and tint.",
        ge=0,
        le=1,
    )

    def check(self, encoder: Encoder) -> None:
        if not encoder.architecture.blocks:
            raise InputError(
                f"Close-ups need a transformer, and {encoder.architecture.title} is none. "
                "Choose the backbone dinov2, or another recipe."
            )
        if not encoder.frozen or encoder.windows > 1:
            raise InputError("Close-ups need encoder.frozen, and encoder.windows of 1.")
