"""The recipes that a person chooses between."""

from dataclasses import dataclass, field, replace

from ml.black_box.recipe import BLACK_BOX, BlackBoxRecipe
from ml.prototypes.presets import BEST, PAPER, QUICK
from ml.prototypes.recipes import Recipe
from ml.settings import BackboneName

AnyRecipe = Recipe | BlackBoxRecipe


@dataclass(frozen=True)
class Preset:
    title: str
    description: str
    base: AnyRecipe
    tuned: dict[str, tuple[tuple[int, int], ...]] = field(default_factory=dict)
    """By backbone, depth and top k: with no supervision, with masks, and with remembering."""

    def recipe(
        self, backbone: BackboneName | None, *, mask_loss: bool, remembering: bool
    ) -> AnyRecipe:
        encoder = replace(self.base.encoder, backbone=backbone or self.base.encoder.backbone)
        if isinstance(self.base, BlackBoxRecipe):
            return replace(self.base, encoder=encoder)
        head = self.base.head
        if rows := self.tuned.get(encoder.backbone):
            depth, top_k = rows[1 if mask_loss else 2 if remembering else 0]
            head = replace(head, depth=depth, top_k=top_k)
        return replace(self.base, mask_loss=mask_loss, encoder=encoder, head=head)


DEFAULT_PRESET, BLACK_BOX_PRESET = "quick", "black-box"
PRESETS = {
    "quick": Preset(
        "Quick",
        "Looks at each image once, in small windows, then learns in seconds. "
        "Its pictures show all that the model saw.",
        QUICK,
        # A tenth of the cells, of which these have 64.
        dict.fromkeys(("resnet18", "resnet50", "efficientnet_b3", "densenet169"), ((128, 7),) * 3),
    ),
    "best": Preset(
        "Most accurate",
        "Cuts out each lesion, tunes the backbone on those close-ups, then learns prototypes. "
        "Takes longer at first, and seconds after a review.",
        BEST,
    ),
    "paper": Preset(
        "As in the paper",
        "Trains a whole backbone on the schedule of Correia et al. Slow without a GPU.",
        PAPER,
        tuned={  # The paper's Table S1.
            "resnet18": ((512, 25), (256, 28), (256, 40)),
            "resnet50": ((256, 40), (512, 13), (512, 19)),
            "efficientnet_b3": ((512, 19), (512, 13), (256, 10)),
            "densenet169": ((512, 49), (256, 31), (128, 49)),
            "vgg16": ((128, 112), (128, 76), (128, 112)),
        },
    ),
    BLACK_BOX_PRESET: Preset(
        "Black box",
        "The paper's baseline: an ordinary classifier with no prototypes, to compare against. "
        "Slow without a GPU.",
        BLACK_BOX,
    ),
}
