"""From a label as written to a class."""

import functools
import re
import unicodedata

CLASS_TITLES = {
    "akiec": "actinic keratosis",
    "bcc": "basal cell carcinoma",
    "bkl": "benign keratosis",
    "df": "dermatofibroma",
    "mel": "melanoma",
    "nv": "nevus",
    "vasc": "vascular lesion",
}

DIAGNOSES = frozenset({*CLASS_TITLES, "benign", "malignant"})
MAX_LABEL_LENGTH = 200

_SPELLINGS = {
    "mel": r"\bmelanomas?\b",
    "nv": r"\bna?ev(us|i)\b",
    "akiec": r"^ak$|^(solar or )?actinic keratos[ie]s\b",
    "bcc": r"\bbasal cell carcinomas?\b",
    "bkl": r"^(benign|seborrho?eic|pigmented benign) keratos[ie]s\b",
    "df": r"^dermatofibromas?\b",
    "vasc": r"^vascular( lesions?)?$|proliferations vascular$",
}
# "Melanoma or nevus" and "not nevus" name a diagnosis without being it.
_HEDGE = re.compile(
    r"\b(no|non|not|without|vs|negative|free|rule out|r/o|exclu\w*|except|other"
    r"|suspected|possible|mimic\w*|simulat\w*)\b"
    r"|(?<!reed )(?<!spitz )(?<!solar )\bor\b|\?|melanoma like|(melanoma|nevus|nevi)s? and\b"
)


@functools.lru_cache(maxsize=2**12)
def class_of(label: str) -> str:
    """One of the known classes, or else the label itself in lower case."""
    written = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    written = written.removesuffix(".").removesuffix(", nos") or written
    words = re.sub(r"[\s_-]+", " ", written).replace("not otherwise specified", "")
    if not _HEDGE.search(words):
        for class_name, spelling in _SPELLINGS.items():
            if re.search(spelling, words):
                return class_name
    return written


def class_title(class_name: str) -> str:
    return CLASS_TITLES.get(class_name, class_name)
