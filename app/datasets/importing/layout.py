"""What the names of files and folders say: image or mask, class, split."""

import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass
from pathlib import PurePosixPath

from app.datasets.classes import CLASS_TITLES, DIAGNOSES, class_of, class_title
from app.datasets.importing.names import ImageIndex
from app.datasets.importing.publishers import IGNORED_PATHS
from app.datasets.importing.sources import Contents, Source, SourceFile
from app.datasets.importing.tables import BLANKS
from app.datasets.splits import are_in_other_splits, split_named
from ml.errors import InputError
from ml.images import SUFFIXES

_MASK_FOLDER = re.compile(r"mask|segmentation|ground.?truth", re.IGNORECASE)
_MASK_ENDING = re.compile(r"[_-](segmentation|lesion|mask|seg|gt)$", re.IGNORECASE)
_PLAIN_FOLDERS = frozenset({"images", "image", "imgs", "img", "photos", "data"})


@dataclass(frozen=True)
class Pictures:
    images: list[SourceFile]
    masks: list[SourceFile]


def sort_pictures(contents: Contents, source: Source, earlier: list[SourceFile]) -> Pictures:
    """`earlier` are the images of a data set that is being added to."""
    pictures = _pictures(contents.files)
    depth, earlier_stems = _shared_depth(pictures), {each.path.stem.casefold() for each in earlier}
    shared = [source.path.name, *(pictures[0].path.parts[:depth] if pictures else ())]
    of_earlier = sum(_image_stem(each.path).casefold() in earlier_stems for each in pictures)
    is_named_so = any(map(_MASK_FOLDER.search, shared)) and 2 * of_earlier > len(pictures)
    if source.only_masks or is_named_so:
        return Pictures([], pictures)

    stems = earlier_stems | {picture.path.stem.casefold() for picture in pictures}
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
        candidates = [
            image
            for image in images.with_stem(mask.path.stem)
            or images.with_stem(_image_stem(mask.path))
            if not are_in_other_splits(mask.path.parts[:-1], image.path.parts[:-1])
        ]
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


def facts_from_folders(
    images: list[SourceFile], root: str, *, is_added: bool
) -> dict[SourceFile, dict[str, str]]:
    """The label and split that each image's folders give it. `root` names the source itself."""
    depth = _shared_depth(images)

    @functools.cache
    def facts_of(folders: tuple[str, ...]) -> dict[str, str]:
        inner, outer = folders[depth:], (root, *folders[:depth])
        splits = [split for name in inner if (split := split_named(name))]
        if is_added:  # A test set may come on its own, and must not be dealt into training.
            splits += [split for name in outer[::-1] if (split := split_named(name))]
        plain = _PLAIN_FOLDERS | BLANKS
        labels = (
            [name for name in inner if class_of(name) in DIAGNOSES]
            or [name for name in inner if not split_named(name) and name.casefold() not in plain]
            or [name for name in outer[::-1] if _is_a_diagnosis(name)]
        )
        # Under benign/nevus, the finer one.
        labels.sort(key=lambda name: class_of(name) not in CLASS_TITLES)
        found = (("label", labels), ("split", splits))
        return {fact: str(names[0]) for fact, names in found if names}

    return {image: facts_of(image.path.parts[:-1]) for image in images}


def _is_a_diagnosis(folder: str) -> bool:
    """And nothing more: “melanoma study” may hold anything."""
    name = class_of(folder)
    return name in DIAGNOSES and len(_words(folder)) <= len(_words(class_title(name)))


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name)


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
