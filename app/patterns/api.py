from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel

from app.accounts import log
from app.database import fetch
from app.datasets.models import Dataset
from app.datasets.service import Page
from app.feedback import names
from app.feedback.decisions import Action
from app.feedback.models import Reason, Verdict
from app.jobs.models import Queue
from app.patterns import annotating, browsing, discoveries, suggestions
from app.patterns.annotating import Description, Totals, Words
from app.patterns.atlas import Atlas, Cluster, Tile, View
from app.patterns.browsing import BiasInfo, PagedView
from app.patterns.discoveries import DiscoveryInfo, Wanted
from app.patterns.models import Annotation, Discovery
from app.patterns.suggestions import Suggestion
from app.runs import prototypes
from app.runs import service as runs
from app.web.dependencies import CurrentBroker, CurrentHome, Reader, Researcher, Reviewer
from ml.patterns.clustering import Choice

router = APIRouter(tags=["patterns"])

Viewed = Annotated[View, Query()]
_CLUSTER = "/discoveries/{discovery_id}/clusters/{cluster}"


class Discard(BaseModel, extra="forbid"):
    reason: Reason


class Name(BaseModel, extra="forbid"):
    name: Words


@router.post("/datasets/{dataset_id}/discoveries", status_code=202)
def discover(
    dataset_id: int, wanted: Wanted, home: CurrentHome, broker: CurrentBroker, user: Researcher
) -> DiscoveryInfo:
    with home.write() as session:
        discovery = discoveries.request(session, user, fetch(session, Dataset, dataset_id), wanted)
        log.record(session, f"started discovery {discovery.id}", dataset_id)
    broker.wake(Queue.TRAIN)
    return discoveries.info(discovery)


@router.get("/discoveries/{discovery_id}")
def get_discovery(discovery_id: int, session: Reader, _: Reviewer) -> DiscoveryInfo:
    return discoveries.info(fetch(session, Discovery, discovery_id))


@router.get("/discoveries/{discovery_id}/clusters")
def list_clusters(
    discovery_id: int, view: Viewed, home: CurrentHome, session: Reader, _: Reviewer
) -> list[Cluster]:
    return Atlas(home, session, discoveries.finished(session, discovery_id), view).clusters()


@router.get(f"{_CLUSTER}/tiles")
def list_tiles(
    discovery_id: int,
    cluster: int,
    view: Annotated[PagedView, Query()],
    home: CurrentHome,
    session: Reader,
    _: Reviewer,
) -> Page[Tile]:
    """The most central first."""
    atlas = Atlas(home, session, discoveries.finished(session, discovery_id), view)
    return browsing.tiles(atlas, cluster, view.page)


@router.put(f"{_CLUSTER}/annotation")
def annotate(
    discovery_id: int,
    cluster: int,
    said: Description,
    view: Viewed,
    home: CurrentHome,
    user: Reviewer,
) -> Cluster:
    with home.write() as session:
        atlas = Atlas(home, session, discoveries.finished(session, discovery_id), view)
        annotating.describe(session, user, atlas, cluster, said)
        what = f"described cluster {cluster} of discovery {discovery_id}"
        log.record(session, what, atlas.discovery.dataset_id)
        return atlas.cluster(cluster)


@router.delete("/annotations/{annotation_id}", status_code=204)
def remove_annotation(annotation_id: int, home: CurrentHome, user: Reviewer) -> None:
    with home.write() as session:
        annotating.remove(session, user, fetch(session, Annotation, annotation_id))


@router.post(f"{_CLUSTER}/keep")
def keep_cluster(
    discovery_id: int, cluster: int, view: Viewed, home: CurrentHome, user: Reviewer
) -> Action:
    with home.write() as session:
        atlas = Atlas(home, session, discoveries.finished(session, discovery_id), view)
        return annotating.decide(session, user, atlas, cluster, Verdict.KEEP, None)


@router.post(f"{_CLUSTER}/discard")
def discard_cluster(
    discovery_id: int, cluster: int, why: Discard, view: Viewed, home: CurrentHome, user: Reviewer
) -> Action:
    with home.write() as session:
        atlas = Atlas(home, session, discoveries.finished(session, discovery_id), view)
        return annotating.decide(session, user, atlas, cluster, Verdict.DISCARD, why.reason)


@router.get("/discoveries/{discovery_id}/bias")
def list_biases(
    discovery_id: int, home: CurrentHome, session: Reader, _: Reviewer
) -> list[BiasInfo]:
    """Clusters outside the lesions, those that go most with one class first."""
    discovery = discoveries.finished(session, discovery_id)
    return browsing.biases(Atlas(home, session, discovery, View(skin=True)))


@router.get("/discoveries/{discovery_id}/totals")
def annotation_totals(
    discovery_id: int, home: CurrentHome, session: Reader, _: Reviewer, by: Choice = "compactness"
) -> Totals:
    discovery = discoveries.finished(session, discovery_id)
    return annotating.totals(session, discovery, annotating.by_class(home, session, discovery, by))


@router.get("/discoveries/{discovery_id}/annotations.csv", response_class=Response)
def export_annotations(
    discovery_id: int, home: CurrentHome, session: Reader, _: Reviewer, by: Choice = "compactness"
) -> Response:
    discovery = discoveries.finished(session, discovery_id)
    content = annotating.table_csv(
        session, discovery, annotating.by_class(home, session, discovery, by)
    )
    headers = {"Content-Disposition": 'attachment; filename="annotations.csv"'}
    return Response(content, media_type="text/csv", headers=headers)


@router.get("/runs/{run_id}/suggestions")
def suggest_names(
    run_id: int, home: CurrentHome, broker: CurrentBroker, session: Reader, _: Reviewer
) -> dict[int, Suggestion]:
    """By prototype: the nearest named pattern, where one is near enough."""
    return suggestions.suggest(home, broker, session, runs.finished(session, run_id))


@router.put("/runs/{run_id}/prototypes/{prototype_id}/name")
def name_prototype(
    run_id: int, prototype_id: int, said: Name, home: CurrentHome, user: Reviewer
) -> Name:
    """An empty name takes it away."""
    with home.write() as session:
        card = runs.card_of(home, run := runs.finished(session, run_id))
        what = f"named prototype {prototype_id} of run {run_id} “{said.name}”"
        log.record(session, what, run.dataset_id)
        source = prototypes.find(card, prototype_id).source
        names.confirm(session, user.id, source.image_id, card.grid.box(source.cell), said.name)
    return said
