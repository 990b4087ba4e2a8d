"""Runs side by side, as the paper's Table 1. Runs that differ only in their seed share a row."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel
from sqlalchemy.orm import Session

from app.datasets.models import Dataset, Split
from app.experiments.figures import Figure, Seeds, figures_of
from app.experiments.plans import OBJECTIVE_TITLES, Objective
from app.home import Home
from app.runs import evaluations
from app.runs import service as runs
from app.runs.choices import settings_of
from app.runs.models import Evaluation, Run
from ml.errors import InputError
from ml.presets import BLACK_BOX_PRESET

MAX_RUNS = 200


class Column(BaseModel, frozen=True):
    dataset: str
    split: str


class Cell(BaseModel):
    images: int
    left_out: dict[str, int]
    figures: dict[str, Figure]
    """balanced_accuracy, auc, evidence_outside and recall_CLASS, where the images give them."""


class Row(BaseModel):
    title: str
    backbone: str
    objective: str
    runs: list[int]
    seeds: list[int]
    in_lesion: float | None
    """The share of its runs' prototypes, of those whose image has a mask."""
    settings: dict[str, Any]
    """Those that differ between the rows."""
    cells: list[Cell | None]
    """For each column. None until every run of the row has been evaluated on it."""


class Comparison(BaseModel):
    classes: list[str]
    columns: list[Column]
    rows: list[Row]
    notes: list[str]
    waiting_for: list[int]
    """The jobs of evaluations that are under way."""


def runs_named(session: Session, run_ids: Sequence[int]) -> list[Run]:
    if not 0 < len(run_ids) <= MAX_RUNS:
        raise InputError(f"Choose from 1 to {MAX_RUNS} runs to compare.")
    return [runs.with_model(session, each) for each in dict.fromkeys(run_ids)]


def evaluate_on(
    home: Home, session: Session, chosen: list[Run], other: Dataset
) -> list[Evaluation]:
    return [evaluations.request(home, session, run, other, None) for run in chosen]


def held_out(session: Session, run: Run) -> dict[Column, Evaluation]:
    """Its own validation and test images, and its evaluations on other data sets."""
    own = [each for split, each in evaluations.own(session, run).items() if split != Split.TRAIN]
    others = [
        each for each in evaluations.of_run(session, run) if each.dataset_id != run.dataset_id
    ]
    return {Column(dataset=e.dataset.name, split=e.split): e for e in own + others if e.metrics}


def compare(home: Home, session: Session, chosen: Sequence[Run]) -> Comparison:
    settings = {run.id: _settings(run) for run in chosen}
    groups: defaultdict[tuple[str, int], list[Run]] = defaultdict(list)
    repeats: Counter[tuple[str, int]] = Counter()
    for run in chosen:
        # A seed that comes again is no second sample, and starts a row of its own.
        key = json.dumps(settings[run.id]), run.choices["seed"]
        groups[key[0], repeats[key]].append(run)
        repeats[key] += 1
    differing = _differing([settings[first.id] for first, *_ in groups.values()])
    found = {run.id: held_out(session, run) for run in chosen}
    columns = list(dict.fromkeys(column for each in found.values() for column in each))
    baseline = next(iter(groups.values()))

    def scored(group: list[Run], column: Column) -> list[Evaluation]:
        is_whole = all(column in found[run.id] for run in group)
        return [found[run.id][column] for run in group] if is_whole else []

    def cell(group: list[Run], column: Column) -> Cell | None:
        if not (seeds := scored(group, column)):
            return None
        classes, theirs = (each[0].summary["classes"] for each in (group, baseline))
        is_paired = group is not baseline and set(classes) == set(theirs)
        these, those = (
            [evaluations.arrays_of(home, evaluation) for evaluation in each]
            for each in (seeds, scored(baseline, column) if is_paired else [])
        )
        figures = figures_of(Seeds(classes, these), Seeds(theirs, those) if those else None)
        return Cell(images=len(these[0].labels), left_out=seeds[0].left_out, figures=figures)

    rows, recipes = [], {each["recipe"] for each in settings.values()}
    for group in groups.values():
        own = settings[group[0].id]
        rows.append(
            Row(
                title=_title(own, with_recipe=len(recipes - {BLACK_BOX_PRESET}) > 1),
                backbone=own["backbone"],
                objective=own["objective"],
                runs=[run.id for run in group],
                seeds=[run.choices["seed"] for run in group],
                in_lesion=_in_lesion(home, group),
                settings={key: own.get(key) for key in differing},
                cells=[cell(group, column) for column in columns],
            )
        )
    _tell_apart(rows)
    under_way = (each.job for run in chosen for each in evaluations.of_run(session, run))
    return Comparison(
        classes=list(dict.fromkeys(name for run in chosen for name in run.summary["classes"])),
        columns=columns,
        rows=rows,
        notes=_notes(chosen, columns, rows) + _mixed_revisions(list(found.values()), columns),
        waiting_for=[job.id for job in under_way if job.unfinished],
    )


def _objective(run: Run) -> str:
    if run.is_black_box:
        return OBJECTIVE_TITLES[Objective.BLACK_BOX]
    summary = run.summary
    terms = {
        "L_P": True,
        "L_M": summary["mask_loss"],
        "L_R": summary["kept"],
        "discards": summary["discarded"],
    }
    return " + ".join(term for term, is_used in terms.items() if is_used)


def _settings(run: Run) -> dict[str, Any]:
    """All that decides a run but its seed."""
    recipe, summary = runs.recipe_of(run), runs.info(run).summary
    point = summary.operating_point
    general = {
        "data set": run.dataset.name,
        "changes to the data set": run.summary["revision"],
        "classes": ", ".join(run.summary["classes"]),
        "recipe": run.choices["recipe"],
        "backbone": recipe.encoder.architecture.title,
        "objective": _objective(run),
        "weights": recipe.encoder.weights[:12] or "from the hub",
        "valid set": run.valid_set_id,
        "what-if": run.what_if and run.id,
        "operating point": point and f"catch {point.recall:.1%} of {point.class_name}",
    }
    if summary.mask_loss:
        general["masks"] = f"{summary.automatic_masks:,} automatic, version {summary.masks_version}"
    values = {
        each.key: each.value for each in settings_of(recipe) if each.key != "encoder.backbone"
    }
    return general | values


def _differing(settings: list[dict[str, Any]]) -> list[str]:
    """A setting that only some kinds of model have differs only if it does among those."""
    keys = dict.fromkeys(key for each in settings for key in each)
    return [key for key in keys if len({each[key] for each in settings if key in each}) > 1]


def _title(settings: dict[str, Any], *, with_recipe: bool) -> str:
    title = f"{settings['backbone']}, {settings['objective']}"
    is_named = with_recipe and settings["recipe"] != BLACK_BOX_PRESET
    return f"{title}, {settings['recipe']}" if is_named else title


def _tell_apart(rows: list[Row]) -> None:
    titles = [row.title for row in rows]
    for row in rows:
        if titles.count(row.title) > 1:
            row.title += f" (run {row.runs[0]})"


def _in_lesion(home: Home, group: list[Run]) -> float | None:
    cards = (runs.card_of(home, run) for run in group if not run.is_black_box)
    places = (each.source.in_lesion for card in cards for each in card.prototypes)
    known = [place for place in places if place is not None]
    return sum(known) / len(known) if known else None


def _mixed_revisions(found: list[dict[Column, Evaluation]], columns: list[Column]) -> list[str]:
    mixed = (c for c in columns if len({each[c].revision for each in found if c in each}) > 1)
    return [
        f"{name} was changed between these evaluations, so its images or labels may differ."
        for name in dict.fromkeys(column.dataset for column in mixed)
    ]


def _notes(chosen: Sequence[Run], columns: list[Column], rows: list[Row]) -> list[str]:
    notes = [
        f"Left out of {column.dataset}: {images:,} {reason}."
        for row in rows
        for column, cell in zip(columns, row.cells, strict=True)
        for reason, images in (cell.left_out.items() if cell else ())
    ]
    if any(run.summary["automatic_masks"] and not run.is_black_box for run in chosen):
        notes.append("“In the lesion” and “evidence outside” go by automatic masks in part.")
    if any(run.dataset.practice for run in chosen):
        notes.append("Practice: a marker was painted in. The figures say nothing of real lesions.")
    return list(dict.fromkeys(notes))
