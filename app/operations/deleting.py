"""Deleting a data set, with all that hangs on it."""

import heapq
import shutil
from collections.abc import Iterable, Sequence

from pydantic import BaseModel
from sqlalchemy import ColumnElement, delete, func, select, update
from sqlalchemy.orm import Session

from app.accounts import log
from app.database import Table, fetch
from app.datasets.models import Dataset, Image, Import, Label
from app.experiments.models import Member, Sweep
from app.explanations.models import Upload
from app.feedback.models import Decision, Example, Patch, PatchName, ValidSet
from app.home import Home
from app.jobs import service as jobs
from app.jobs.models import UNFINISHED, Job, State
from app.masks.models import Segmentation
from app.operations import backup, files
from app.patterns.models import Annotation, Discovery
from app.practice import service as practice
from app.practice.models import Practice
from app.runs import service as runs
from app.runs.models import Evaluation, PrototypePatch, Run
from app.trust.models import Probing
from ml.errors import InputError

_TOLD: dict[type[Table], str] = {
    Image: "image",
    Decision: "decision",
    PatchName: "prototype name",
    ValidSet: "valid set",
    Evaluation: "evaluation",
    Sweep: "sweep",
    Discovery: "discovery",
    Annotation: "annotation",
}

_WEIGHED = 1000

type Doomed = dict[type[Table], ColumnElement[bool]]


class Consequences(BaseModel):
    goes: dict[str, int]
    """How many of each thing."""
    bytes: int
    """Of the images and masks that no other data set has, judged by up to a thousand of them."""
    runs: list[int]
    """Its finished runs, which stay unless they are deleted too."""


def consequences(home: Home, session: Session, dataset: Dataset) -> Consequences:
    doomed = _of_dataset(dataset)
    counts = {
        noun: session.scalars(select(func.count(table.id)).where(doomed[table])).one()
        for table, noun in _TOLD.items()
    }
    counts["practice set"] = len(practice.sets_made_from(session, dataset))
    own = files.digests(session, Image.dataset_id == dataset.id)
    own -= files.digests(session, Image.dataset_id != dataset.id)
    sizes = [home.stored_file(digest).stat().st_size for digest in heapq.nsmallest(_WEIGHED, own)]
    return Consequences(
        goes={noun: count for noun, count in counts.items() if count},
        bytes=sum(sizes) * len(own) // max(len(sizes), 1),
        runs=[run.id for run in reversed(runs.all_runs(session, dataset.id)) if run.finished],
    )


def delete_dataset(home: Home, dataset_id: int, *, with_runs: bool) -> None:
    with backup.holding_off(home):
        with home.write() as session:
            dataset = fetch(session, Dataset, dataset_id)
            # They are copies of its images, which may be in someone else's hands alone.
            copies = [
                session.get_one(Dataset, n) for n in practice.sets_made_from(session, dataset)
            ]
            left = [_empty(home, session, each, with_runs=True) for each in copies]
            left.append(_empty(home, session, dataset, with_runs=with_runs))
        _remove(home, [path for paths, _ in left for path in paths])
        files.release(home, {digest for _, digests in left for digest in digests})


def _empty(
    home: Home, session: Session, dataset: Dataset, *, with_runs: bool
) -> tuple[list[str], set[str]]:
    """Delete its rows, and give the folders and stored files that they had."""
    its_runs = session.scalars(select(Run).filter_by(dataset_id=dataset.id)).all()
    paths, digests = [], files.digests(session, Image.dataset_id == dataset.id)
    for frozen in (runs.inputs_of(home, run) for run in its_runs):
        digests |= files.masks_of(frozen)
        paths.append(frozen.survey)
    going = [run for run in its_runs if with_runs or not run.finished]
    paths += _delete_rows(session, _of_runs(session, going))
    session.execute(update(Run).filter_by(dataset_id=dataset.id).values(valid_set_id=None))
    paths += _delete_rows(session, _of_dataset(dataset))
    log.record(session, f"deleted {dataset.name}{' and its runs' * with_runs}", dataset.id)
    dataset.name, dataset.deleted = f"{dataset.name} (data set {dataset.id}, deleted)", True
    return paths, digests


def delete_run(home: Home, run_id: int) -> None:
    with backup.holding_off(home), home.write() as session:
        run = fetch(session, Run, run_id)
        if not run.dataset.deleted:
            raise InputError("A run is deleted with its data set, or after it.")
        log.record(session, f"deleted run {run.id}", run.dataset_id)
        paths = _delete_rows(session, _of_runs(session, [run]))
    _remove(home, paths)


def _of_dataset(dataset: Dataset) -> Doomed:
    """In an order in which no row is left pointing at a deleted one."""
    images = select(Image.id).filter_by(dataset_id=dataset.id)
    patches = select(Patch.id).where(Patch.image_id.in_(images))
    its_runs = select(Run.id).filter_by(dataset_id=dataset.id)
    return {
        Probing: Probing.evaluation_id.in_(select(Evaluation.id).filter_by(dataset_id=dataset.id)),
        Evaluation: Evaluation.dataset_id == dataset.id,
        Member: Member.sweep_id.in_(select(Sweep.id).filter_by(dataset_id=dataset.id)),
        Sweep: Sweep.dataset_id == dataset.id,
        Practice: (Practice.source_id == dataset.id) | Practice.run_id.in_(its_runs),
        PrototypePatch: PrototypePatch.patch_id.in_(patches),
        Example: Example.patch_id.in_(patches),
        ValidSet: ValidSet.dataset_id == dataset.id,
        Decision: Decision.patch_id.in_(patches),
        PatchName: PatchName.patch_id.in_(patches),
        Patch: Patch.image_id.in_(images),
        Annotation: Annotation.dataset_id == dataset.id,
        Discovery: Discovery.dataset_id == dataset.id,
        Segmentation: Segmentation.dataset_id == dataset.id,
        Import: (Import.dataset_id == dataset.id) | (Import.into_id == dataset.id),
        Image: Image.dataset_id == dataset.id,
        Label: Label.dataset_id == dataset.id,
    }


def _of_runs(session: Session, going: Sequence[Run]) -> Doomed:
    ids = [run.id for run in going]
    session.execute(update(Run).where(Run.parent_id.in_(ids)).values(parent_id=None))
    members = update(Member).where(Member.run_id.in_(ids))
    session.execute(members.values(run_id=None, error="Its run was deleted."))
    return {
        Upload: Upload.run_id.in_(ids),
        Probing: Probing.run_id.in_(ids),
        Evaluation: Evaluation.run_id.in_(ids),
        PrototypePatch: PrototypePatch.run_id.in_(ids),
        Practice: Practice.run_id.in_(ids),
        Run: Run.id.in_(ids),
    }


def _delete_rows(session: Session, doomed: Doomed) -> list[str]:
    """Cancels their waiting jobs, and gives their files and folders."""
    paths: list[str] = []
    for table, condition in doomed.items():
        columns = table.__table__.columns
        if "job_id" in columns:
            its_jobs = Job.id.in_(select(columns.job_id).where(condition))
            for job in session.scalars(select(Job).where(its_jobs, Job.state.in_(UNFINISHED))):
                if job.state == State.RUNNING:
                    raise InputError(
                        f"Job {job.id} ({job.kind}) is working on it. Wait for it, or cancel it."
                    )
                jobs.cancel(job)
        for name in {"folder", "file"}.intersection(columns.keys()):
            paths += session.scalars(select(columns[name]).where(condition))
        session.execute(delete(table).where(condition).execution_options(synchronize_session=False))
    return paths


def _remove(home: Home, paths: Iterable[str]) -> None:
    for path in map(home.folder.joinpath, filter(None, paths)):
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)
