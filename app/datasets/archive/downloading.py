"""Downloads into a folder that is laid out as the Archive's own downloads are."""

import random
import re
from pathlib import Path

from pydantic import TypeAdapter

from app.datasets.archive.client import Archive, Entry, UnreachableError
from app.datasets.archive.selection import Selection
from app.parallel import Report, in_parallel
from app.spreadsheets import as_csv
from ml.errors import InputError
from ml.files import write_whole

_AT_ONCE = 8
_FAILURES_IN_A_ROW = 4
_LISTING = TypeAdapter(list[Entry])


def download(archive: Archive, wanted: Selection, folder: Path, report: Report) -> dict[str, str]:
    """Goes on from what the folder has. Gives the images that cannot be had, with the causes."""
    listing = folder / "listing.json"
    if not listing.exists():
        write_whole(listing, _LISTING.dump_json(_choose(archive, wanted, report)))
    entries = _LISTING.validate_json(listing.read_bytes())

    def fetch(entry: Entry) -> InputError | None:
        file = folder / "images" / f"{entry.isic_id}.jpg"
        try:
            if not entry.url:
                raise InputError("The ISIC Archive gives no file for it.")
            if not file.exists():
                write_whole(file, archive.fetch(entry.url))
        except InputError as error:
            return error
        return None

    failed, in_a_row = {}, 0
    errors = in_parallel(fetch, entries, "Downloading", report, _AT_ONCE)
    for entry, error in zip(entries, errors, strict=True):
        in_a_row = in_a_row + 1 if isinstance(error, UnreachableError) else 0
        if error and in_a_row == min(_FAILURES_IN_A_ROW, len(entries)):
            raise UnreachableError(f"{error} Try again: what has come so far is kept.")
        if error:
            failed[str(entry.isic_id)] = str(error).removesuffix(".")
    if len(failed) == len(entries):
        listing.unlink()  # Its addresses may have expired.
        raise InputError(f"No image could be downloaded. {next(iter(failed.values()))}.")
    write_whole(folder / "metadata.csv", _table([e for e in entries if e.isic_id not in failed]))
    return failed


def _choose(archive: Archive, wanted: Selection, report: Report) -> list[Entry]:
    chosen: dict[str | None, Entry] = {}
    searches = wanted.searches()
    for done, search in enumerate(searches):
        found = []
        for entry in archive.entries(search):
            if re.fullmatch(r"\w+", entry.isic_id or "", re.ASCII):  # It becomes a file's name.
                found.append(entry)
            report("Listing the images", done / len(searches))
        # The Archive lists the oldest first, so the first few would all be of one study.
        drawn = random.Random(0).sample(found, min(len(found), wanted.most or len(found)))
        chosen |= {entry.isic_id: entry for entry in drawn}
    if not chosen:
        raise InputError("The ISIC Archive has no such images.")
    return list(chosen.values())


def _table(entries: list[Entry]) -> bytes:
    rows = [
        {key: value for part in (e.metadata or {}).values() for key, value in (part or {}).items()}
        | e.model_dump(include={"isic_id", "attribution", "copyright_license"})
        for e in entries
    ]
    names = dict.fromkeys(["isic_id", "diagnosis_1", *(name for row in rows for name in row)])
    return as_csv([list(names), *([row.get(name) for name in names] for row in rows)])
