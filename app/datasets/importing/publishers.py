"""What is particular to each publisher's download. All else is read by the general rules."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Publisher:
    name: str = ""
    known_by: Collection[str] = ()
    """Columns that its table has."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """For some facts, the column that holds them."""
    label: tuple[str, ...] = ()
    """In each row, the first of these columns that is filled in."""
    codes: Mapping[str, str] = field(default_factory=dict)
    """The label that a code stands for."""
    unflagged: str = ""
    """The label of a row in which no class is ticked."""
    other_pictures: str = ""
    """A column that names pictures to ignore."""
    split_lists: Mapping[str, str] = field(default_factory=dict)
    """Files that list the table's rows, from 0, with the split of each."""
    is_literal: bool = False
    """“Unknown” and the like are values, and not gaps."""


EXPORTED = (
    *("image", "label", "split", "lesion", "patient", "licence", "credit", "excluded"),
    *("mask", "mask_origin", "mask_verdict"),
)
EXPORTED_CLASSES = "protoloupe_classes.csv"

PUBLISHERS = (
    Publisher("Protoloupe", EXPORTED, {name: name for name in EXPORTED}, is_literal=True),
    Publisher("ISIC 2017", ("image_id", "melanoma", "seborrheic_keratosis"), unflagged="nevus"),
    Publisher(
        "ISIC 2020",
        ("image_name", "patient_id", "target", "anatom_site_general_challenge"),
        label=("target",),
        codes={"0": "benign", "1": "malignant"},
    ),
    Publisher(
        "ISIC Archive",
        ("isic_id", "diagnosis_1"),
        label=("diagnosis_3", "diagnosis_2", "diagnosis_1"),
    ),
    Publisher(
        "PH2",
        ("name", "histological_diagnosis", "clinical_diagnosis"),
        label=("clinical_diagnosis",),
        codes={"0": "Common Nevus", "1": "Atypical Nevus", "2": "Melanoma"},
    ),
    Publisher(
        "Derm7pt",
        ("case_num", "diagnosis", "clinic", "derm"),
        {"image": "derm"},
        other_pictures="clinic",
        split_lists={f"{split}_indexes.csv": split for split in ("train", "valid", "test")},
    ),
)

IGNORED_PATHS = re.compile(
    r"_superpixels\.png$"  # ISIC 2017
    r"|IMD\d+_roi/"  # PH2's regions of one colour
    r"|(^|/)(sample_submission|hmnist_\w+)\.csv$",  # Kaggle's copies of ISIC 2020 and HAM10000
    re.IGNORECASE,
)


def publisher_of(columns: Collection[str]) -> Publisher:
    fitting = (each for each in PUBLISHERS if all(name in columns for name in each.known_by))
    return next(fitting, Publisher())
