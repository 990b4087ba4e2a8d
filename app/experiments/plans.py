"""What a sweep is asked to train, as a grid."""

import itertools
from collections.abc import Iterator
from enum import StrEnum
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, model_validator

from app.experiments.models import Member
from app.runs.choices import Choices, Digest, SettingValue, preset_named, settings_of
from ml.presets import BLACK_BOX_PRESET
from ml.settings import BackboneName

MAX_RUNS = 5000
_BY_THE_GRID = {"encoder.backbone": "backbones", "head.depth": "depths", "head.top_k": "top_ks"}


class Objective(StrEnum):
    BLACK_BOX = "black-box"
    PLAIN = "lp"
    MASKS = "lp+lm"
    REMEMBERING = "lp+lr"


OBJECTIVE_TITLES = {
    Objective.BLACK_BOX: "black box",
    Objective.PLAIN: "L_P",
    Objective.MASKS: "L_P + L_M",
    Objective.REMEMBERING: "L_P + L_R",
}

type Axis[Value] = Annotated[
    list[Value], Field(max_length=100), AfterValidator(lambda values: list(dict.fromkeys(values)))
]
Positive = Annotated[int, Field(ge=1, le=10_000)]


class Plan(BaseModel, extra="forbid"):
    dataset: int | str = Field(description="Its id or name.")
    classes: list[str] | None = None
    recipe: Literal["quick", "best", "paper"] = "quick"
    backbones: Axis[BackboneName] = Field([], description="By default the recipe's.")
    objectives: Axis[Objective] = [Objective.PLAIN, Objective.MASKS, Objective.REMEMBERING]
    depths: Axis[Positive] = Field([], description="D. By default the recipe's.")
    top_ks: Axis[Positive] = Field([], description="k, likewise.")
    scale_k: bool = Field(False, description="Take each k to be of 49 cells, as the paper does.")
    seeds: Axis[Annotated[int, Field(ge=0, lt=2**32)]] = [0]
    best: Positive | None = Field(
        None, description="Train lp+lr only with this many best D and k of lp, for each backbone."
    )
    valid_set: int | None = Field(
        None, description="For lp+lr. By default the masks choose from the prototypes of lp."
    )
    others: Axis[int | str] = Field([], description="Data sets to evaluate the chosen runs on.")
    weights: dict[BackboneName, Digest] = {}
    settings: dict[str, SettingValue] = Field({}, description="For each run that has them.")

    @model_validator(mode="after")
    def _can_be_done(self) -> Self:
        self.backbones = self.backbones or [preset_named(self.recipe).base.encoder.backbone]
        self.objectives = [each for each in Objective if each in self.objectives]
        if not (self.objectives and self.seeds):
            raise ValueError("choose at least one objective and one seed")
        builds_on_plain = self.best or not self.valid_set
        if self.remembers and builds_on_plain and Objective.PLAIN not in self.objectives:
            raise ValueError("lp+lr builds on lp, so add that, or give a valid set and no “best”")
        for key in self.settings.keys() & _BY_THE_GRID.keys():
            raise ValueError(f"a sweep takes {key} from its {_BY_THE_GRID[key]}")
        if sum(1 for _ in itertools.islice(self._points(), MAX_RUNS + 1)) > MAX_RUNS:
            raise ValueError(f"a sweep may have at most {MAX_RUNS:,} runs")
        return self

    @property
    def remembers(self) -> bool:
        return Objective.REMEMBERING in self.objectives

    def members(self) -> list[Member]:
        """In the order of their training: L_R comes last, since it builds on L_P."""
        return [Member(**point) for point in self._points()]

    def _points(self) -> Iterator[dict[str, Any]]:
        for objective, backbone in itertools.product(self.objectives, self.backbones):
            # VGG-16's map has four times the cells of the others'.
            factor = 4 if self.scale_k and backbone == "vgg16" else 1
            depths = [{"depth": each} for each in self.depths] or [{}]
            top_ks = [{"top_k": factor * each} for each in self.top_ks] or [{}]
            shapes = [depth | top_k for depth, top_k in itertools.product(depths, top_ks)]
            if objective is Objective.BLACK_BOX:
                shapes = [{}]
            elif objective is Objective.REMEMBERING and self.best:
                shapes = [{"rank": rank} for rank in range(min(self.best, len(shapes)))]
            for shape, seed in itertools.product(shapes, self.seeds):
                yield shape | {"backbone": backbone, "objective": objective, "seed": seed}

    def choices(self, member: Member, valid_set: int | None = None) -> Choices:
        is_black_box = member.objective == Objective.BLACK_BOX
        recipe, other = (BLACK_BOX_PRESET, self.recipe)[:: 1 if is_black_box else -1]
        foreign = _keys(other) - _keys(recipe)
        settings = {key: value for key, value in self.settings.items() if key not in foreign}
        shape = {"head.depth": member.depth, "head.top_k": member.top_k}
        return Choices(
            dataset=self.dataset,
            classes=self.classes,
            recipe=recipe,
            backbone=member.backbone,
            weights={str(name): file for name, file in self.weights.items()}.get(member.backbone),
            mask_loss=member.objective == Objective.MASKS,
            valid_set=valid_set if member.objective == Objective.REMEMBERING else None,
            seed=member.seed,
            settings=settings | {key: value for key, value in shape.items() if value},
        )


def _keys(recipe: str) -> set[str]:
    return {setting.key for setting in settings_of(preset_named(recipe).base)}


GRIDS: dict[str, dict[str, Any]] = {
    "paper": {
        "recipe": "paper",
        "backbones": ["resnet18", "resnet50", "efficientnet_b3", "densenet169", "vgg16"],
        "objectives": list(Objective),
        "depths": [128, 256, 512],
        # The paper has 13 values and does not list them. These hold all that its Table S1 names.
        "top_ks": [1, 4, 7, 10, 13, 16, 19, 22, 25, 28, 31, 40, 49],
        "scale_k": True,
        "best": 10,
    }
}
