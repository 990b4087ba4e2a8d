"""From a label as written to a class."""

import re

CLASS_TITLES = {
    "akiec": "actinic keratosis",
    "bcc": "basal cell carcinoma",
    "bkl": "benign keratosis",
    "df": "dermatofibroma",
    "mel": "melanoma",
    "nv": "nevus",
    "vasc": "vascular lesion",
}

_SPELLINGS = {
    "mel": r"^(malignant )?melanomas?\b",
    "nv": r"\bna?ev(us|i)\b",
    "akiec": r"^ak$|^actinic keratos[ie]s\b",
    "bcc": r"^basal cell carcinomas?\b",
    "bkl": r"^(benign|seborrho?eic|pigmented benign) keratos[ie]s\b",
    "df": r"^dermatofibromas?\b",
    "vasc": r"^vascular( lesions?)?$",
}
# "Melanoma or nevus" and "not nevus" name a diagnosis without being it.
_HEDGE = re.compile(r"\b(no|non|not|or|vs|negative|free)\b")


def class_of(label: str) -> str:
    """One of the known classes, or else the label itself in lower case."""
    written = " ".join(label.casefold().split())
    words = re.sub(r"[\s_-]+", " ", written)
    if not _HEDGE.search(words):
        for class_name, spelling in _SPELLINGS.items():
            if re.search(spelling, words):
                return class_name
    return written


def class_title(class_name: str) -> str:
    return CLASS_TITLES.get(class_name, class_name)
