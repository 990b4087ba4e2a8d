from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from app.database import fetch
from app.datasets.archive.selection import COLLECTIONS, QUERIES, STARTER
from app.datasets.importing import service
from app.datasets.models import Dataset, Import
from app.web.dependencies import CurrentHome, Reader, Researcher
from app.web.rendering import page

router = APIRouter()


@router.get("/imports/new")
def import_form(
    request: Request, session: Reader, _: Researcher, into: int | None = None
) -> Response:
    dataset = None if into is None else fetch(session, Dataset, into)
    return page(request, "importing/new.html", into=dataset)


@router.get("/imports/archive")
def archive_form(request: Request, _: Researcher, starter: bool = False) -> Response:
    return page(
        request,
        "importing/archive.html",
        starter=STARTER if starter else None,
        collections=COLLECTIONS,
        diagnoses=list(QUERIES),
    )


@router.get("/imports/{import_id}")
def import_preview(
    import_id: int, request: Request, home: CurrentHome, session: Reader, _: Researcher
) -> Response:
    entry = fetch(session, Import, import_id)
    if entry.dataset_id:
        return RedirectResponse(f"/datasets/{entry.dataset_id}", 303)
    return page(request, "importing/preview.html", entry=service.status(home, session, entry))
