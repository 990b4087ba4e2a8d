from dataclasses import dataclass

from ml.settings import Encoder, PixelChanges, setting


@dataclass(frozen=True)
class Descent:
    epochs: int = setting("Epochs", "The most passes over the training images.", ge=1, le=1000)
    rate: float = setting("Learning rate", "Of stochastic gradient descent.", gt=0, le=1)
    momentum: float = setting("Momentum", "How much of a step carries over.", ge=0, lt=1)
    patience: int = setting(
        "Patience", "Stop after so many epochs with no better validation figure.", ge=1, le=1000
    )


@dataclass(frozen=True)
class BlackBoxRecipe:
    batch_size: int = setting("Batch size", "Images in each step.", ge=1, le=4096)
    encoder: Encoder = setting("Backbone", "")
    augmentation: PixelChanges = setting("Augmentation", "")
    main: Descent = setting("Main training", "")

    def __post_init__(self) -> None:
        self.augmentation.check(self.encoder)


BLACK_BOX = BlackBoxRecipe(
    batch_size=250,
    encoder=Encoder("resnet18", frozen=False, size=224, windows=1, blocks=()),
    augmentation=PixelChanges(flips=True, jitter=0.4, hue=0.1),
    main=Descent(epochs=100, rate=1e-3, momentum=0.9, patience=10),
)
