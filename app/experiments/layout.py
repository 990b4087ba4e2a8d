"""Table 1 as text, laid out once for the terminal, LaTeX and print."""

from dataclasses import dataclass

from app.experiments.comparison import Column, Comparison
from app.experiments.figures import AUC, BALANCED_ACCURACY, Figure, recall_key
from app.wording import SPLIT_TITLES, decimal

CAPTION = (
    "Balanced accuracy (BA), recall (R) and area under the ROC curve (AUC) in percent: mean ± "
    "standard deviation over seeds. Brackets hold 95% intervals by a bootstrap over lesions."
)


@dataclass(frozen=True)
class Layout:
    groups: list[tuple[str, int]]
    """The upper headings, each with the columns that it spans."""
    headings: list[str]
    rows: list[list[str]]


def column_title(column: Column) -> str:
    split = SPLIT_TITLES[column.split].lower()
    return column.dataset if column.split == "all" else f"{column.dataset}, {split}"


def measures(comparison: Comparison) -> dict[str, str]:
    """The keys of the figures shown, with their headings."""
    recalls = {recall_key(name): f"R {name}" for name in comparison.classes}
    return {BALANCED_ACCURACY: "BA", **recalls, AUC: "AUC"}


def points(rate: float | None, *, signed: bool = False) -> str:
    return decimal(None if rate is None else 100 * rate, 1, signed=signed)


def with_spread(figure: Figure | None) -> str:
    if figure is None or figure.spread is None:
        return points(figure.mean if figure else None)
    return f"{points(figure.mean)} ± {points(figure.spread)}"


def interval(figure: Figure | None) -> str:
    return f"[{points(figure.low)}, {points(figure.high)}]" if figure else ""


def difference(figure: Figure | None) -> str:
    if not (figure and (change := figure.difference)):
        return "–"
    value, low, high = (points(each, signed=True) for each in vars(change).values())
    return f"{value} [{low}, {high}]"


def setting(value: object) -> str:
    return "–" if value is None or value == () else str(value)


def table_one(comparison: Comparison) -> Layout:
    """Each model takes two rows: its figures, and their intervals."""
    shown, rows = measures(comparison), []
    for row in comparison.rows:
        figures = [cell.figures.get(key) if cell else None for cell in row.cells for key in shown]
        rows.append(
            [row.title, str(len(row.runs)), points(row.in_lesion), *map(with_spread, figures)]
        )
        rows.append(["", "", "", *map(interval, figures)])
    return Layout(
        groups=[("", 3), *((column_title(each), len(shown)) for each in comparison.columns)],
        headings=["Model", "Runs", "In lesion", *[*shown.values()] * len(comparison.columns)],
        rows=rows,
    )
