"""What a review needs to know of a run's training images. Runs on the same images share it."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from app.home import Home
from app.runs.inputs import RunInputs
from ml.files import write_whole
from ml.lessons import Lesson
from ml.metrics import Floats
from ml.spreading.survey import Survey

_load_survey = functools.lru_cache(maxsize=8)(Survey.load)


@dataclass(frozen=True)
class SurveyFolder:
    path: Path

    @property
    def is_written(self) -> bool:
        return (self.path / "survey.safetensors").exists()

    def write(self, survey: Survey, masks: Floats, lessons: Sequence[Lesson]) -> None:
        write_whole(self.path / "masks.float32", masks.tobytes())
        write_whole(self.path / "lessons.json", TypeAdapter(Sequence[Lesson]).dump_json(lessons))
        survey.save(self.path / "survey.safetensors")  # Last: see `is_written`.

    def survey(self) -> Survey:
        return _load_survey(self.path / "survey.safetensors")

    def masks(self) -> Floats:
        shares = np.asarray(np.memmap(self.path / "masks.float32", np.float32, "r"))
        return shares.reshape(len(self.survey().looks), -1)

    def lessons(self) -> list[Lesson]:
        return TypeAdapter(list[Lesson]).validate_json((self.path / "lessons.json").read_bytes())


def folder_of(home: Home, frozen: RunInputs) -> SurveyFolder:
    return SurveyFolder(home.folder / frozen.survey)
