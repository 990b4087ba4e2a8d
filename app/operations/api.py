from fastapi import APIRouter

from app.database import fetch
from app.datasets.models import Dataset
from app.operations import deleting
from app.operations.deleting import Consequences
from app.web.dependencies import CurrentHome, Reader, Researcher

router = APIRouter(tags=["operations"])


@router.get("/health")
async def health() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/datasets/{dataset_id}/deletion")
def what_would_go(
    dataset_id: int, home: CurrentHome, session: Reader, _: Researcher
) -> Consequences:
    return deleting.consequences(home, session, fetch(session, Dataset, dataset_id))


@router.delete("/datasets/{dataset_id}", status_code=204)
def delete_dataset(
    dataset_id: int, home: CurrentHome, _: Researcher, with_runs: bool = False
) -> None:
    deleting.delete_dataset(home, dataset_id, with_runs=with_runs)


@router.delete("/runs/{run_id}", status_code=204)
def delete_run(run_id: int, home: CurrentHome, _: Researcher) -> None:
    """One that has outlived its data set."""
    deleting.delete_run(home, run_id)
