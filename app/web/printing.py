"""A trust report as one file, which needs no server."""

import base64

from sqlalchemy.orm import Session

from app.datasets import pictures
from app.home import Home
from app.runs import prototypes
from app.runs.models import Run
from app.settings import PACKAGE_ROOT
from app.trust.sentences import Report
from app.web.rendering import render

_STYLES = "base", "pictures", "trust"


def printable(home: Home, session: Session, run: Run, report: Report) -> str:
    def crop(prototype: int) -> str:
        picture = prototypes.picture(home, session, run, prototype, 0, crop=True, heat=False)
        return f"data:image/jpeg;base64,{base64.b64encode(pictures.render(home, picture)).decode()}"

    style = "".join((PACKAGE_ROOT / f"static/css/{name}.css").read_text() for name in _STYLES)
    return render("trust/printable.html", report=report, run=report.run, crop=crop, style=style)
