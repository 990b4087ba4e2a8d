"""From what a person chooses to a whole, checked recipe."""

import difflib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields, is_dataclass
from typing import Annotated, Any, Literal, cast, get_args, get_origin

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from app.wording import validation_errors
from ml.errors import InputError
from ml.presets import DEFAULT_PRESET, PRESETS, AnyRecipe, Preset
from ml.settings import BACKBONES, BackboneName

_ADAPTERS: dict[type, TypeAdapter[AnyRecipe]] = {
    kind: TypeAdapter(kind) for kind in get_args(AnyRecipe)
}

Digest = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
SettingValue = bool | int | float | str | list[int]


class Choices(BaseModel, extra="forbid"):
    dataset: int | str = Field(description="Its id or name.")
    classes: list[str] | None = Field(None, description="All of the data set's, if not given.")
    recipe: str = DEFAULT_PRESET
    backbone: str | None = None
    weights: Digest | None = Field(None, description="From POST /weights, in place of the hub's.")
    mask_loss: bool = True
    valid_set: int | Literal["mine"] | None = Field(
        None, description='Its id, or "mine" to make one of your decisions so far.'
    )
    seed: int = Field(0, ge=0, lt=2**32)
    settings: dict[str, SettingValue] = Field(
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
        elif words and value is not None:
            options = get_args(field.type) if get_origin(field.type) is Literal else ()
            key = prefix + field.name
            yield Setting(key, section, words["title"], words["description"], value, options)


def all_settings() -> dict[str, list[Setting]]:
    """Those of every preset, each once, by section."""
    sections: dict[str, dict[str, Setting]] = {}
    for preset in PRESETS.values():
        for setting in settings_of(preset.base):
            sections.setdefault(setting.section, {}).setdefault(setting.key, setting)
    return {section: list(settings.values()) for section, settings in sections.items()}


def preset_named(name: str) -> Preset:
    if name not in PRESETS:
        raise InputError(f"There is no recipe “{name}”. Choose one of {', '.join(PRESETS)}.")
    return PRESETS[name]


def recipe_for(choices: Choices, *, remembering: bool) -> AnyRecipe:
    preset, changes = preset_named(choices.recipe), choices.changes()
    backbone = str(changes.get("encoder.backbone", ""))
    if backbone and backbone not in BACKBONES:
        raise InputError(
            f"There is no backbone “{backbone}”. Choose one of {', '.join(BACKBONES)}."
        )

    recipe = preset.recipe(
        cast(BackboneName, backbone), mask_loss=choices.mask_loss, remembering=remembering
    )
    known = {setting.key: setting.value for setting in settings_of(recipe)}
    data = asdict(recipe)
    data["encoder"]["weights"] = choices.weights or ""
    for key, value in changes.items():
        if key not in known:
            raise InputError(f"There is no setting “{key}”. {_suggest(key, list(known))}")
        section, _, name = key.rpartition(".")
        as_list = isinstance(known[key], tuple) and isinstance(value, str)
        (data[section] if section else data)[name] = (
            str(value).replace(",", " ").split() if as_list else value
        )
    try:
        return _ADAPTERS[type(recipe)].validate_python(data)
    except ValidationError as error:
        raise InputError(validation_errors(error.errors())) from error


def _suggest(key: str, keys: list[str]) -> str:
    near = [each for each in keys if each.endswith(f".{key}")] or difflib.get_close_matches(
        key, keys
    )
    return f"Did you mean {' or '.join(near)}?" if near else f"Settings: {', '.join(keys)}."
