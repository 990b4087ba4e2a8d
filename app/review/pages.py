from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from app.database import NotFoundError, fetch
from app.feedback.models import Reason
from app.jobs import service as jobs
from app.review import comparison, progress, queue, rounds, what_if
from app.review.knowledge import Knowledge
from app.review.queue import Filters
from app.runs import evaluations, prototypes
from app.runs import service as runs
from app.runs.models import Run
from app.web.dependencies import CurrentHome, OwnKnowledge, Reader, Reviewer
from app.web.rendering import page
from app.web.turns import PLANS_AHEAD
from ml import lessons

router = APIRouter()


@router.get("/queue")
def own_queue(session: Reader, user: Reviewer) -> Response:
    """The review of the newest model that this person can see."""
    for run in runs.all_runs(session):
        is_for_review = run.finished and not (run.is_black_box or run.dataset.deleted)
        if is_for_review and (run.user_id == user.id or not run.dataset.practice):
            return RedirectResponse(f"/runs/{run.id}/review", 303)
    return RedirectResponse("/", 303)


@router.get("/runs/{run_id}/review")
def one_at_a_time(
    request: Request, home: CurrentHome, session: Reader, knowledge: OwnKnowledge
) -> Response:
    return _review_page(
        request,
        "review/review.html",
        knowledge,
        queue=queue.listing(knowledge, Filters.model_validate({})).items,
        prototypes=prototypes.describe(home, session, knowledge.run),
    )


@router.get("/runs/{run_id}/review/grid")
def grid(
    filters: Annotated[Filters, Query()], request: Request, knowledge: OwnKnowledge
) -> Response:
    listing = queue.listing(knowledge, filters)
    return _review_page(request, "review/grid.html", knowledge, filters=filters, gallery=listing)


@router.get("/runs/{run_id}/review/progress", dependencies=PLANS_AHEAD)
def progress_part(request: Request, knowledge: OwnKnowledge) -> Response:
    run = runs.info(knowledge.run)
    return page(request, "review/progress.html", run=run, progress=progress.of(knowledge))


def _review_page(request: Request, template: str, knowledge: Knowledge, **more: object) -> Response:
    found = {
        lesson.topic: (lesson.image_id, lessons.GRID.box(lesson.cell))
        for lesson in knowledge.folder.lessons()
    }
    discarded = {each.reason: (each.image_id, each.box) for each in knowledge.judged}
    # What the person has discarded as such is a surer example than any that was found.
    for topic, reason in (("lines", Reason.HAIR), ("marker", Reason.RULER)):
        found |= {topic: discarded[reason]} if reason in discarded else {}
    return page(
        request,
        template,
        run=runs.info(knowledge.run),
        progress=progress.of(knowledge),
        lessons=found,
        imported=knowledge.imported,
        is_new=not knowledge.judged,
        **more,
    )


@router.get("/runs/{run_id}/changes")
def before_and_after(
    run_id: int,
    request: Request,
    home: CurrentHome,
    session: Reader,
    _: Reviewer,
    since: int | None = None,
) -> Response:
    run = fetch(session, Run, run_id)
    chain = rounds.chain(session, run)
    compared, obstacle = None, None
    try:
        if run.finished and (since or run.parent_id):
            compared = comparison.compare(home, session, run, since)
    except (comparison.IncomparableError, NotFoundError) as error:
        obstacle = str(error)
    return page(
        request,
        "review/changes.html",
        run=runs.info(run),
        job=jobs.status(session, run.job),
        comparison=compared,
        obstacle=obstacle,
        chain=list(map(runs.info, chain)),
        validation=evaluations.on_validation(session, chain),
    )


@router.get("/runs/{run_id}/what-if")
def what_if_page(
    request: Request, home: CurrentHome, session: Reader, knowledge: OwnKnowledge
) -> Response:
    evaluations.validation_arrays(home, session, knowledge.run)
    return page(
        request,
        "review/what_if.html",
        run=runs.info(knowledge.run),
        prototypes=list(map(knowledge.item, knowledge.prototypes)),
        substitutes=what_if.offered(knowledge),
    )
