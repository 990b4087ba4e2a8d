"""A comparison as CSV and LaTeX."""

from collections.abc import Iterable, Iterator, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.datasets.models import Image
from app.experiments import layout
from app.experiments.comparison import Comparison, held_out
from app.home import Home
from app.runs import evaluations
from app.runs.models import Run
from app.spreadsheets import as_csv
from ml.prototypes.explanation import softmax

_LATEX = str.maketrans(
    {each: f"\\{each}" for each in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
    | {"±": r"$\pm$", "−": "$-$", "–": "--", "“": "``", "”": "''", "\n": " ", "\r": " "}
)


def table_csv(comparison: Comparison) -> bytes:
    """One line for each model, set of images and figure."""

    def lines() -> Iterator[Sequence[object]]:
        yield [
            *("model", "runs", "prototypes_in_lesion", "dataset", "split", "images", "left_out"),
            *("figure", "mean", "sd", "low", "high"),
            *("difference", "difference_low", "difference_high", *comparison.rows[0].settings),
        ]
        for row in comparison.rows:
            model = row.title, " ".join(map(str, row.runs)), row.in_lesion
            for column, cell in zip(comparison.columns, row.cells, strict=True):
                for name, each in cell.figures.items() if cell else ():
                    assert cell
                    images = column.dataset, column.split, cell.images, sum(cell.left_out.values())
                    change = vars(each.difference).values() if each.difference else [None] * 3
                    values = name, each.mean, each.spread, each.low, each.high, *change
                    yield [*model, *images, *values, *row.settings.values()]

    return as_csv(lines())


def predictions_csv(home: Home, session: Session, runs: Sequence[Run]) -> bytes:
    """One line for each run and held-out image."""
    classes = list(dict.fromkeys(name for run in runs for name in run.summary["classes"]))
    scored = [(run, each) for run in runs for each in held_out(session, run).values()]
    its_images = Image.dataset_id.in_({each.dataset_id for _, each in scored})
    found = session.execute(select(Image.id, Image.name, Image.lesion).where(its_images))
    images = {image_id: rest for image_id, *rest in found}

    def lines() -> Iterator[Sequence[object]]:
        yield [
            *("run", "dataset", "split", "image", "lesion", "label", "prediction"),
            *(f"probability_{name}" for name in classes),
            "evidence_outside",
        ]
        for run, evaluation in scored:
            arrays, own = evaluations.arrays_of(home, evaluation), run.summary["classes"]
            where = run.id, evaluation.dataset.name, evaluation.split
            columns = (
                arrays.image_ids,
                arrays.labels,
                softmax(arrays.points),
                arrays.evidence_outside,
            )
            for image, label, row, outside in zip(*(c.tolist() for c in columns), strict=True):
                chances = dict(zip(own, row, strict=True))
                names = *images[image], own[label], own[row.index(max(row))]
                yield [
                    *where,
                    *names,
                    *map(chances.get, classes),
                    outside if outside >= 0 else None,
                ]

    return as_csv(lines())


def table_latex(comparison: Comparison) -> bytes:
    table = layout.table_one(comparison)

    def line(cells: Iterable[str]) -> str:
        return " & ".join(cells) + r" \\"

    groups = (rf"\multicolumn{{{span}}}{{c}}{{{_latex(title)}}}" for title, span in table.groups)
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}.",
        r"\begin{table*}",
        rf"\caption{{{_latex(' '.join([layout.CAPTION, *comparison.notes]))}}}",
        r"\resizebox{\textwidth}{!}{%",
        rf"\begin{{tabular}}{{l{'c' * (len(table.headings) - 1)}}}",
        r"\toprule",
        line(groups),
        line(map(_latex, table.headings)),
        r"\midrule",
        *(line(map(_latex, row)) for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table*}",
    ]
    return "".join(f"{each}\n" for each in lines).encode()


def _latex(text: str) -> str:
    return text.translate(_LATEX)
