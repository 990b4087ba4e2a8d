"""Valid sets as files, which another installation with the same images can read."""

import json
from collections import Counter, defaultdict
from typing import IO

from pydantic import BaseModel, Field, ValidationError
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.datasets import service as datasets
from app.datasets.models import Dataset, Image, Split
from app.feedback import valid_sets
from app.feedback.models import Example, Patch, Reason, ValidSet, Verdict
from app.feedback.patches import Judgement, patch_at
from app.feedback.valid_sets import Maker
from app.wording import count, validation_errors
from ml.errors import InputError
from ml.grid import same_patch

FORMAT = 1
MAX_BYTES, MAX_EXAMPLES, MAX_AN_IMAGE = 8 * 2**20, 10_000, 256
_ERRORS_SHOWN = 3


class FileExample(Judgement):
    image: str
    sha256: str | None = Field(None, description="Of the image's file. Else its name is used.")


class ValidSetFile(BaseModel):
    format: int = Field(FORMAT, ge=1, le=FORMAT)
    dataset: str = ""
    made_by: list[Maker] = []
    examples: list[FileExample] = Field(min_length=1, max_length=MAX_EXAMPLES)


def export(session: Session, valid_set: ValidSet) -> ValidSetFile:
    images = select(Image.id, Image.digest).join(Patch).join(Example)
    digests = dict(session.execute(images.filter_by(valid_set_id=valid_set.id)).all())
    return ValidSetFile.model_validate(
        {
            "dataset": session.get_one(Dataset, valid_set.dataset_id).name,
            "made_by": valid_set.made_by,
            "examples": [
                vars(each) | {"sha256": digests[each.image_id]}
                for each in valid_sets.examples(session, valid_set.id)
            ],
        }
    )


def read(stream: IO[bytes]) -> ValidSetFile:
    content = stream.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"A valid set's file may have at most {MAX_BYTES // 2**20} MB.")
    try:
        return ValidSetFile.model_validate(json.loads(content))
    except ValidationError as error:
        problems = validation_errors(error.errors()[:_ERRORS_SHOWN])
        raise InputError(f"This is not a valid set as Protoloupe exports it. {problems}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"This file cannot be read as JSON: {error}.") from error


def import_(session: Session, dataset: Dataset, file: ValidSetFile) -> ValidSet:
    """A valid set of the file's examples that lie on this data set's training images."""
    by_content, by_name = defaultdict[str, list[Image]](list), defaultdict[str, list[Image]](list)
    for image in datasets.images_of(session, dataset):
        by_content[image.digest].append(image)
        by_name[image.name].append(image)

    members: list[tuple[int, Verdict, Reason | None]] = []
    by_image: defaultdict[int, list[FileExample]] = defaultdict(list)
    left_out: Counter[str] = Counter()
    for example in file.examples:
        images = by_content[example.sha256.lower()] if example.sha256 else by_name[example.image]
        if problem := _problem(example, images):
            left_out[problem] += 1
            continue
        image = min(images, key=lambda each: each.name != example.image)
        said = example.verdict, example.reason
        same = [each for each in by_image[image.id] if same_patch(each.box, example.box)]
        if any((each.verdict, each.reason) != said for each in same):
            raise InputError(f"The file says two different things of one patch of {image.name}.")
        if len(by_image[image.id]) == MAX_AN_IMAGE:
            raise InputError(f"The file has over {MAX_AN_IMAGE} examples on {image.name}.")
        if not same:
            by_image[image.id].append(example)
            members.append((patch_at(session, image.id, example.box).id, *said))

    notes = [f"Left out: {count(number, 'example')} {why}." for why, number in left_out.items()]
    if not members:
        raise InputError(" ".join([f"No example fits {dataset.name}.", *notes]))
    valid_set = valid_sets.add(session, dataset.id, members, set(file.made_by))
    valid_set.imported, valid_set.notes = valid_set.id, notes
    return valid_set


def _problem(example: FileExample, images: list[Image]) -> str | None:
    if example.verdict is Verdict.SKIP:
        return "marked as skipped"
    if not images:
        return "whose image is not in this data set"
    if len({image.digest for image in images}) > 1:
        return "whose name several images have"
    if any(image.split != Split.TRAIN for image in images):
        return "on a validation or test image"
    return None
