from collections.abc import Sequence
from enum import StrEnum

from sqlalchemy.orm import Session

from app.experiments import sheets
from app.experiments.comparison import compare
from app.home import Home
from app.runs.models import Run
lazy from app.experiments import printing


class Export(StrEnum):
    TABLE_CSV = "table.csv"
    TABLE_LATEX = "table.tex"
    TABLE_PDF = "table.pdf"
    TABLE_PNG = "table.png"
    PROTOTYPES_PDF = "prototypes.pdf"
    PROTOTYPES_PNG = "prototypes.png"
    PREDICTIONS = "predictions.csv"


def export(home: Home, session: Session, runs: Sequence[Run], file: Export) -> bytes:
    if file is Export.PREDICTIONS:
        return sheets.predictions_csv(home, session, runs)
    comparison = compare(home, session, runs)
    match file.split("."):
        case _, "csv":
            return sheets.table_csv(comparison)
        case _, "tex":
            return sheets.table_latex(comparison)
        case "table", kind:
            return printing.table(comparison, kind)
        case parts:
            return printing.prototype_rows(home, session, comparison, parts[1])
