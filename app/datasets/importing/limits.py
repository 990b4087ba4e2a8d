"""The most that one import takes. ISIC 2020 has 33,126 images of up to 24 megapixels."""

from ml.errors import InputError

MAX_FILES = 500_000
MAX_FILE_BYTES = 256 * 2**20
MAX_UNPACKED_BYTES = 200 * 2**30
MAX_TABLE_BYTES = 64 * 2**20
MAX_ROWS = 500_000
MAX_COLUMNS = 500
MAX_CELLS = 10_000_000
MAX_CLASSES = 200


def check_totals(name: str, files: int, size: int) -> None:
    if files > MAX_FILES:
        raise InputError(f"{name} holds more than {MAX_FILES:,} files.")
    if size > MAX_UNPACKED_BYTES:
        raise InputError(f"{name} comes to more than {MAX_UNPACKED_BYTES // 2**30} GB, unpacked.")
