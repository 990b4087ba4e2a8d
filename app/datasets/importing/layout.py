"""What the names of files and folders say: image or mask, class, split."""

import itertools
import re
from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass
from pathlib import PurePosixPath

from app.datasets.classes import CLASS_TITLES, class_of
from app.datasets.importing.names import ImageIndex
from app.datasets.importing.publishers import IGNORED_PATHS
from app.datasets.importing.sources import Contents, Source, SourceFile
from app.datasets.splits import SPLIT_WORDS
from ml.errors import InputError
from ml.images import SUFFIXES

_MASK_FOLDER = re.compile(r"mask|segmentation|ground.?truth", re.IGNORECASE)
_MASK_ENDING = re.compile(r"[_-](segmentation|lesion|mask)$", re.IGNORECASE)
_PLAIN_FOLDERS = frozenset({"images", "image", "imgs", "img", "photos", "data"})


@dataclass(frozen=True)
class Pictures:
    images: list[SourceFile]
    masks: list[SourceFile]


def sort_pictures(contents: Contents, source: Source, earlier: list[SourceFile]) -> Pictures:
    """`earlier` are the images of a data set that is being added to."""
    pictures = _pictures(contents.files)
    stems = {picture.path.stem.casefold() for picture in pictures + earlier}
    depth = _shared_depth(pictures)
    shared = [source.path.name, *(pictures[0].path.parts[:depth] if pictures else ())]
    is_named_so = _MASK_FOLDER.search(shared[-1]) and all(
        _image_stem(picture.path).casefold() in stems for picture in pictures
    )
    if source.only_masks or (
        earlier and is_named_so and len({p.path.parent for p in pictures}) < 2
    ):
        return Pictures([], pictures)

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
    masks: list[SourceFile], images: ImageIndex, earlier: Container[SourceFile]
) -> tuple[dict[SourceFile, SourceFile], dict[SourceFile, str]]:
    """Each image's mask, and why the other masks have no image."""
    claims: defaultdict[SourceFile, list[SourceFile]] = defaultdict(list)
    problems = {}
    for mask in masks:
        candidates = images.with_stem(mask.path.stem) or images.with_stem(_image_stem(mask.path))
        folders = set(mask.path.parent.parts)
        nearness = [
            (len(folders.intersection(image.path.parent.parts)), image not in earlier)
            for image in candidates
        ]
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
    # Kaggle's HAM10000 has each folder twice, in capitals and in small letters.
    distinct: dict[tuple[str, str], SourceFile] = {}
    for file in files:
        if file.suffix in SUFFIXES and not IGNORED_PATHS.search(str(file.path)):
            first = distinct.setdefault((str(file.path.parent).casefold(), file.path.name), file)
            if first is not file and not _are_equal(first, file):
                distinct[str(file.path), ""] = file
    return list(distinct.values())


def _are_equal(one: SourceFile, other: SourceFile) -> bool:
    try:
        return one.read() == other.read()
    except InputError:
        return False


def _ending(path: PurePosixPath) -> str | None:
    found = _MASK_ENDING.search(path.stem)
    return found[1].casefold() if found else None


def _image_stem(mask: PurePosixPath) -> str:
    return _MASK_ENDING.sub("", mask.stem)


def _shared_depth(files: list[SourceFile]) -> int:
    """How many leading folders all the files share. Those tell no file from another."""
    levels = zip(*(file.path.parent.parts for file in files), strict=False)
    return len(list(itertools.takewhile(lambda names: len(set(names)) == 1, levels)))
