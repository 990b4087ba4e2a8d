"""Every feature's tables."""

import importlib

import sqlalchemy

from app.database import Table
from app.settings import PACKAGE_ROOT


def in_order() -> dict[str, sqlalchemy.Table]:
    """Each after those that it points to."""
    for file in PACKAGE_ROOT.glob("app/*/models.py"):
        if file.parent.name != "cli":
            importlib.import_module(f"app.{file.parent.name}.models")
    return {table.name: table for table in Table.metadata.sorted_tables}
