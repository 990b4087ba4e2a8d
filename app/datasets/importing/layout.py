"""What the names of files and folders say: image or mask, class, split."""

import itertools
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import PurePosixPath

from app.datasets.classes import CLASS_TITLES, class_of
from app.datasets.importing.sources import Contents, SourceFile
from app.datasets.importing.tables import ImageIndex
from app.datasets.splits import SPLIT_WORDS
from ml.images import SUFFIXES

_MASK_FOLDER = re.compile(r"mask|segmentation|ground.?truth", re.IGNORECASE)
_MASK_ENDING = re.compile(r"[_-](segmentation|lesion|mask)$", re.IGNORECASE)
_PLAIN_FOLDERS = frozenset({"images", "image", "imgs", "img", "photos", "data"})


@dataclass(frozen=True)
class Pictures:
    images: list[SourceFile]
    masks: list[SourceFile]


def sort_pictures(contents: Contents) -> Pictures:
    pictures = _pictures(contents.files)
    stems = {picture.path.stem.casefold() for picture in pictures}
    depth = _shared_depth(pictures)

    # "arm_lesion.jpg" is a photograph, unless that ending marks masks in this source.
    endings = {"segmentation"} | {
        _ending(picture.path)
        for picture in pictures
        if _image_stem(picture.path).casefold() in stems
    }

    def is_mask(path: PurePosixPath) -> bool:
        in_mask_folder = any(_MASK_FOLDER.search(folder) for folder in path.parent.parts[depth:])
        return in_mask_folder or _ending(path) in endings - {None}

    images = [picture for picture in pictures if not is_mask(picture.path)]
    if contents.masks is not None:
        return Pictures(images, _pictures(contents.masks))
    return Pictures(images, [picture for picture in pictures if is_mask(picture.path)])


def pair_masks(
    masks: list[SourceFile], images: ImageIndex
) -> tuple[dict[SourceFile, SourceFile], dict[SourceFile, str]]:
    """Each image's mask, and why the other masks have no image."""
    claims: defaultdict[SourceFile, list[SourceFile]] = defaultdict(list)
    problems = {}
    for mask in masks:
        candidates = images.with_stem(mask.path.stem) or images.with_stem(_image_stem(mask.path))
        folders = set(mask.path.parent.parts)
        nearness = [len(folders.intersection(image.path.parent.parts)) for image in candidates]
        if not candidates:
            problems[mask] = "it is a mask, and no image has its name"
        elif nearness.count(max(nearness)) > 1:
            problems[mask] = "it is a mask, and several images have its name"
        else:
            claims[candidates[nearness.index(max(nearness))]].append(mask)
    for image, rivals in claims.items():
        if len(rivals) > 1:
            problems |= dict.fromkeys(rivals, f"{image.path.name} has several masks; keep one")
    return {image: mask for image, (mask, *rivals) in claims.items() if not rivals}, problems


def facts_from_folders(images: list[SourceFile]) -> dict[SourceFile, dict[str, str]]:
    """The label and split that each image's folders give it."""
    depth = _shared_depth(images)
    facts: dict[SourceFile, dict[str, str]] = {}
    for image in images:
        folders = image.path.parent.parts
        splits = [name for name in folders[depth:] if name.casefold() in SPLIT_WORDS]
        known = [name for name in folders if class_of(name) in CLASS_TITLES]
        own = [
            name
            for name in folders[depth:]
            if name not in splits and name.casefold() not in _PLAIN_FOLDERS
        ]
        labels = [name for name in own if name in known] or own or known[-1:]
        facts[image] = {
            fact: names[0] for fact, names in (("label", labels), ("split", splits)) if names
        }
    return facts


def _pictures(files: list[SourceFile]) -> list[SourceFile]:
    return [
        file
        for file in files
        if file.path.suffix.casefold() in SUFFIXES and not file.path.stem.endswith("_superpixels")
    ]


def _ending(path: PurePosixPath) -> str | None:
    found = _MASK_ENDING.search(path.stem)
    return found[1].casefold() if found else None


def _image_stem(mask: PurePosixPath) -> str:
    return _MASK_ENDING.sub("", mask.stem)


def _shared_depth(files: list[SourceFile]) -> int:
    """How many leading folders all the files share. Those tell no file from another."""
    levels = zip(*(file.path.parent.parts for file in files), strict=False)
    return len(list(itertools.takewhile(lambda names: len(set(names)) == 1, levels)))
