"""Table 1 and Figure 2 as pictures fit to print."""

import io
import itertools
import textwrap
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image
from sqlalchemy.orm import Session

from app.datasets import pictures
from app.datasets.classes import class_title
from app.experiments import layout
from app.experiments.comparison import Comparison
from app.home import Home
from app.runs import prototypes
from app.runs import service as runs
from app.runs.models import Run
from ml.errors import InputError

DOTS_PER_INCH = 300
MOST_IN_A_ROW = 9
MAX_PIXELS = 100_000_000
# In inches.
_LETTER, _LINE, _GAP, _MARGIN, _TILE = 0.066, 0.17, 0.14, 0.1, 0.75


class _Sheet:
    """Measured in inches from the top left."""

    def __init__(self, width: float, height: float) -> None:
        self._width, self._height = width + 2 * _MARGIN, height + 2 * _MARGIN
        self._figure = Figure((self._width, self._height))

    def _at(self, x: float, y: float) -> tuple[float, float]:
        return (x + _MARGIN) / self._width, 1 - (y + _MARGIN) / self._height

    def write(self, x: float, y: float, text: str, **style: Any) -> None:
        # Without parse_math, dollar signs in a name would start a formula.
        self._figure.text(
            *self._at(x, y), text, {"size": 8, "va": "center"} | style, parse_math=False
        )

    def rule(self, left: float, right: float, y: float, width: float) -> None:
        ends = zip(self._at(left, y), self._at(right, y), strict=True)
        self._figure.add_artist(Line2D(*ends, color="black", linewidth=width))

    def paste(self, x: float, y: float, side: float, image: Image.Image) -> None:
        size = side / self._width, side / self._height
        axes = self._figure.add_axes((*self._at(x, y + side), *size))
        axes.imshow(image)
        axes.set_axis_off()

    def save(self, kind: str) -> bytes:
        dots = min(DOTS_PER_INCH, (MAX_PIXELS / self._width / self._height) ** 0.5)
        buffer = io.BytesIO()
        self._figure.savefig(buffer, format=kind, dpi=dots)
        return buffer.getvalue()


def table(comparison: Comparison, kind: str) -> bytes:
    grid = layout.table_one(comparison)
    lines = [grid.headings, *grid.rows]
    widths = [_GAP + _LETTER * max(map(len, column)) for column in zip(*lines, strict=True)]
    edges = [0.0, *itertools.accumulate(widths)]
    caption = textwrap.wrap(" ".join([layout.CAPTION, *comparison.notes]), int(edges[-1] / _LETTER))
    bottom = (len(lines) + 1.4) * _LINE
    sheet = _Sheet(edges[-1], bottom + (len(caption) + 0.5) * _LINE)

    first = 0
    for title, span in grid.groups:
        left, right, first = edges[first], edges[first + span], first + span
        if title:
            sheet.write((left + right) / 2, 0.6 * _LINE, title, ha="center", weight="bold")
            sheet.rule(left + _GAP / 2, right - _GAP / 2, 1.1 * _LINE, 0.4)
    for number, cells in enumerate(lines):
        y, style = (number + 1.7 + 0.2 * bool(number)) * _LINE, {}
        if not cells[0]:
            style = {"size": 7, "color": "0.35"}
        sheet.write(0, y, cells[0])
        for left, right, text in zip(edges[1:-1], edges[2:], cells[1:], strict=True):
            sheet.write((left + right) / 2, y, text, ha="center", **style)
    for y, width in ((0, 1), (2.3 * _LINE, 0.6), (bottom, 1)):
        sheet.rule(0, edges[-1], y, width)
    for number, text in enumerate(caption):
        sheet.write(0, bottom + (number + 0.9) * _LINE, text)
    return sheet.save(kind)


def prototype_rows(home: Home, session: Session, comparison: Comparison, kind: str) -> bytes:
    """The prototypes of each model's first run, a class to a row, each marked in its image."""
    strips: list[tuple[str, Run, list[int]]] = []
    for row in comparison.rows:
        run = session.get_one(Run, row.runs[0])
        found = [] if run.is_black_box else runs.card_of(home, run).prototypes
        for name, members in itertools.groupby(found, lambda each: each.class_name):
            ids = [each.id for each in members][:MOST_IN_A_ROW]
            strips.append((f"{row.title}: {class_title(name)}", run, ids))
    if not strips:
        raise InputError("A black box has no prototypes to show.")

    step = _TILE + 1.3 * _LINE
    sheet = _Sheet(MOST_IN_A_ROW * _TILE * 1.04, len(strips) * step)
    for number, (title, run, ids) in enumerate(strips):
        sheet.write(0, number * step + _LINE / 2, title)
        for place, prototype in enumerate(ids):
            picture = prototypes.picture(home, session, run, prototype, 0, crop=False, heat=False)
            content = pictures.render(home, picture.small())
            image = Image.open(io.BytesIO(content)).resize((pictures.SMALL, pictures.SMALL))
            sheet.paste(place * _TILE * 1.04, number * step + _LINE, _TILE, image)
    return sheet.save(kind)
