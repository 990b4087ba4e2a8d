from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from app.database import fetch, visible
from app.datasets import service as datasets
from app.datasets.models import Dataset
from app.feedback import decisions
from app.feedback.decisions import Author
from app.jobs import service as jobs
from app.patterns import annotating, browsing, discoveries, suggestions
from app.patterns.atlas import Atlas, View
from app.patterns.browsing import PagedView
from app.patterns.discoveries import Wanted
from app.patterns.models import Discovery
from app.runs import prototypes
from app.runs import service as runs
from app.web.dependencies import CurrentBroker, CurrentHome, Reader, Reviewer
from app.web.rendering import page
from ml.errors import InputError
from ml.patterns.clustering import Choice
from ml.patterns.methods import METHODS
from ml.patterns.results import SKIN

router = APIRouter()

_BIASES_SHOWN = 12
_UNSEEN = {"name": "another data set"}


class AtlasView(View):
    beside: int = 0


def _show(request: Request, name: str, discovery: Discovery, **more: object) -> Response:
    info = discoveries.info(discovery)
    marked = discovery.dataset.practice
    return page(
        request, f"patterns/{name}.html", found=info, methods=METHODS, marked=marked, **more
    )


@router.get("/datasets/{dataset_id}/discoveries")
def discovery_form(dataset_id: int, request: Request, session: Reader, _: Reviewer) -> Response:
    return page(
        request,
        "patterns/new.html",
        dataset=fetch(session, Dataset, dataset_id),
        others=[each for each in datasets.all_datasets(session) if each.id != dataset_id],
        earlier=list(map(discoveries.info, discoveries.of_dataset(session, dataset_id))),
        methods=METHODS,
        defaults=Wanted(),
    )


@router.get("/discoveries/{discovery_id}")
def atlas_page(
    discovery_id: int,
    view: Annotated[AtlasView, Query()],
    request: Request,
    home: CurrentHome,
    session: Reader,
    _: Reviewer,
) -> Response:
    discovery = fetch(session, Discovery, discovery_id)
    if not discovery.figures:
        return _show(request, "unfinished", discovery, job=jobs.status(session, discovery.job))
    if "class" not in request.query_params:
        view.class_name = next(iter(discovery.figures["clusters"]))
    shown = [discovery, *([discoveries.finished(session, view.beside)] if view.beside else [])]
    siblings = discoveries.of_dataset(session, discovery.dataset_id)
    return _show(
        request,
        "atlas",
        discovery,
        view=view,
        atlases=[Atlas(home, session, each, view) for each in shown],
        others=[each for each in siblings if each.figures and each is not discovery],
    )


@router.get("/discoveries/{discovery_id}/clusters/{cluster}")
def cluster_page(
    discovery_id: int,
    cluster: int,
    view: Annotated[PagedView, Query()],
    request: Request,
    home: CurrentHome,
    session: Reader,
    user: Reviewer,
) -> Response:
    atlas = Atlas(home, session, discoveries.finished(session, discovery_id), view)
    standing = decisions.standing(session, Author(user.id), atlas.discovery.dataset_id)
    return _show(
        request,
        "cluster",
        atlas.discovery,
        atlas=atlas,
        cluster=(shown := atlas.cluster(cluster)),
        verdict=browsing.verdict_on(shown, standing),
        gallery=browsing.tiles(atlas, cluster, view.page),
        completions=annotating.completions(session),
    )


@router.get("/discoveries/{discovery_id}/images/{image_id}")
def image_page(
    discovery_id: int,
    image_id: int,
    view: Annotated[View, Query()],
    request: Request,
    home: CurrentHome,
    session: Reader,
    _: Reviewer,
) -> Response:
    atlas = Atlas(home, session, discoveries.finished(session, discovery_id), view)
    image = datasets.image_in(session, atlas.discovery.dataset_id, image_id)
    tiles = browsing.in_image(atlas, image_id)
    clusters = list(map(atlas.cluster, sorted({number for _, number in tiles})))
    return _show(
        request, "image", atlas.discovery, atlas=atlas, image=image, tiles=tiles, clusters=clusters
    )


@router.get("/discoveries/{discovery_id}/bias")
def bias_page(
    discovery_id: int, request: Request, home: CurrentHome, session: Reader, user: Reviewer
) -> Response:
    discovery = discoveries.finished(session, discovery_id)
    if not (home.folder / discovery.folder / SKIN).exists():
        return _show(request, "bias", discovery, biases=[])
    standing = decisions.standing(session, Author(user.id), discovery.dataset_id)
    atlas = Atlas(home, session, discovery, View(skin=True))
    biases = browsing.biases(atlas)[:_BIASES_SHOWN]
    pairs = [(each, browsing.verdict_on(each, standing)) for each in biases]
    return _show(request, "bias", discovery, biases=pairs, atlas=atlas)


@router.get("/discoveries/{discovery_id}/figures")
def figures_page(
    discovery_id: int, request: Request, home: CurrentHome, session: Reader, _: Reviewer
) -> Response:
    discovery = discoveries.finished(session, discovery_id)
    names = [*discoveries.figures_of(discovery).clusters, ""]
    groups = {name: Atlas(home, session, discovery, View(class_name=name)).group for name in names}
    test_on = discovery.wanted["test_on"]
    return _show(
        request,
        "figures",
        discovery,
        groups=groups,
        other=test_on and [*visible(session, [session.get_one(Dataset, test_on)]), _UNSEEN][0],
    )


@router.get("/discoveries/{discovery_id}/print")
def printable_page(
    discovery_id: int,
    request: Request,
    home: CurrentHome,
    session: Reader,
    _: Reviewer,
    by: Choice = "compactness",
) -> Response:
    discovery = discoveries.finished(session, discovery_id)
    atlases = annotating.by_class(home, session, discovery, by)
    return _show(
        request,
        "print",
        discovery,
        by=by,
        atlases=atlases,
        totals=annotating.totals(session, discovery, atlases),
    )


@router.get("/runs/{run_id}/names")
def names_page(
    run_id: int,
    request: Request,
    home: CurrentHome,
    broker: CurrentBroker,
    session: Reader,
    _: Reviewer,
) -> Response:
    run, problem = runs.finished(session, run_id), None
    try:
        suggested = suggestions.suggest(home, broker, session, run)
    except InputError as error:
        suggested, problem = {}, str(error)
    return page(
        request,
        "patterns/names.html",
        run=runs.info(run),
        prototypes=prototypes.describe(home, session, run),
        suggestions=suggested,
        problem=problem,
        completions=annotating.completions(session),
    )
