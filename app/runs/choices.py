"""From what a person chooses to a whole, checked recipe."""

import difflib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields, is_dataclass
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from app.wording import validation_errors
from ml.errors import InputError
from ml.prototypes.presets import DEFAULT_PRESET, PRESETS
from ml.prototypes.recipes import Recipe
from ml.settings import BACKBONES

_RECIPE = TypeAdapter(Recipe)


class Choices(BaseModel, extra="forbid"):
    dataset: int | str = Field(description="Its id or name.")
    classes: list[str] | None = Field(None, description="All of the data set's, if not given.")
    recipe: str = DEFAULT_PRESET
    backbone: str | None = None
    mask_loss: bool = True
    valid_set: int | Literal["mine"] | None = Field(
        None, description='Its id, or "mine" to make one of your decisions so far.'
    )
    seed: int = Field(0, ge=0, lt=2**32)
    settings: dict[str, bool | int | float | str | list[int]] = Field(
        {}, description='Changes to the recipe, such as {"main.epochs": 20}.'
    )

    def changes(self) -> dict[str, Any]:
        return self.settings | ({"encoder.backbone": self.backbone} if self.backbone else {})


@dataclass(frozen=True)
class Setting:
    key: str
    section: str
    title: str
    description: str
    value: Any
    options: tuple[str, ...]


def settings_of(part: Any, prefix: str = "", section: str = "General") -> Iterator[Setting]:
    """Every value of a recipe that can be changed by its key."""
    for field in fields(part):
        value, words = getattr(part, field.name), field.metadata
        if is_dataclass(value):
            yield from settings_of(value, f"{prefix}{field.name}.", words["title"])
        elif words:
            options = get_args(field.type) if get_origin(field.type) is Literal else ()
            key = prefix + field.name
            yield Setting(key, section, words["title"], words["description"], value, options)


def recipe_for(choices: Choices, *, remembering: bool) -> Recipe:
    if choices.recipe not in PRESETS:
        raise InputError(f"There is no recipe “{choices.recipe}”. Choose {' or '.join(PRESETS)}.")
    changes = choices.changes()
    backbone = str(changes.get("encoder.backbone", ""))
    if backbone and backbone not in BACKBONES:
        raise InputError(f"There is no backbone “{backbone}”. Choose {' or '.join(BACKBONES)}.")

    preset = PRESETS[choices.recipe]
    recipe = preset.recipe(backbone, mask_loss=choices.mask_loss, remembering=remembering)
    known = {setting.key: setting.value for setting in settings_of(recipe)}
    data = asdict(recipe)
    for key, value in changes.items():
        if key not in known:
            raise InputError(f"There is no setting “{key}”. {_suggest(key, list(known))}")
        section, _, name = key.rpartition(".")
        as_list = isinstance(known[key], tuple) and isinstance(value, str)
        (data[section] if section else data)[name] = (
            str(value).replace(",", " ").split() if as_list else value
        )
    try:
        return _RECIPE.validate_python(data)
    except ValidationError as error:
        raise InputError(validation_errors(error.errors())) from error


def _suggest(key: str, keys: list[str]) -> str:
    near = [each for each in keys if each.endswith(f".{key}")] or difflib.get_close_matches(
        key, keys
    )
    return f"Did you mean {' or '.join(near)}?" if near else f"Settings: {', '.join(keys)}."
