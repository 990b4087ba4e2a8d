"""Small sources to import."""

import openpyxl

from app.datasets.classes import class_of
from app.datasets.importing.planning import make_plan
from app.datasets.importing.sources import Source
from ml.progress import silent
from tests import drawn


def folder_of(root, names, table=None):
    for number, name in enumerate(names):
        image, mask = drawn.lesion(seed=100 + number)
        is_mask = any(word in name for word in ("_segmentation", "masks/", "_lesion/"))
        drawn.save(mask if is_mask else image, root / name)
    if table:
        (root / "labels.csv").write_bytes(table if isinstance(table, bytes) else table.encode())
    return root


def plan_of(path, earlier=(), **options):
    return make_plan(Source(path=path, **options), silent, earlier)


def classes_in(plan):
    return {image.file.path: class_of(image.label) for image in plan.images}


def reasons_in(plan):
    return {each.file: each.reason for each in plan.skipped}


def workbook(path, *sheets):
    book = openpyxl.Workbook(write_only=True)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(path)
