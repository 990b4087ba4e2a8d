"""Makes an installation large, by repeating its rows."""

import random
from typing import Any

from sqlalchemy import Table, insert, select
from sqlalchemy.orm import Session

from app.accounts.models import Role, User
from app.datasets.models import Image, Membership, Split
from app.feedback.models import Decision, Patch
from app.jobs.models import Job
from app.runs.models import Evaluation, PrototypePatch, Run
from ml.grid import Grid


def _rows(session: Session, table: Table, **wanted: object) -> list[dict[str, Any]]:
    found = session.execute(select(table).filter_by(**wanted)).mappings()
    return [{name: value for name, value in row.items() if name != "id"} for row in found]


def _add(session: Session, table: Table, rows: list[dict[str, Any]]) -> list[int]:
    return list(session.scalars(insert(table).returning(table.c.id), rows))


def repeat_images(session: Session, times: int) -> None:
    """The copies share their files, and count as other lesions."""
    originals = _rows(session, Image.__table__)
    for copy in range(1, times):
        named = ("name", "lesion", "look")
        renamed = [row | {key: f"{copy}-{row[key]}" for key in named} for row in originals]
        _add(session, Image.__table__, renamed)


def repeat_run(session: Session, times: int) -> None:
    """The copies share the folders of run 1."""
    (run,) = _rows(session, Run.__table__, id=1)
    (job,) = _rows(session, Job.__table__, id=run["job_id"])
    evaluations, patches = (
        _rows(session, t.__table__, run_id=1) for t in (Evaluation, PrototypePatch)
    )
    for seed, job_id in enumerate(_add(session, Job.__table__, [job] * (times - 1)), 1):
        changes = {"job_id": job_id, "choices": run["choices"] | {"seed": seed}}
        (run_id,) = _add(session, Run.__table__, [run | changes])
        own = {"run_id": run_id, "job_id": job_id}
        _add(session, Evaluation.__table__, [row | own for row in evaluations])
        _add(session, PrototypePatch.__table__, [row | {"run_id": run_id} for row in patches])


def add_decisions(session: Session, people: int, each: int) -> None:
    """The owner is one. About five decide on each patch, and each slips one time in ten."""
    chance, grid = random.Random(0), Grid(16)
    others = [{"name": f"reviewer {n}", "role": Role.REVIEWER} for n in range(1, people)]
    users = [1, *_add(session, User.__table__, others)]
    _add(session, Membership.__table__, [{"user_id": user, "dataset_id": 1} for user in users[1:]])
    images = session.scalars(select(Image.id).filter_by(split=Split.TRAIN)).all()
    places = chance.sample(range(len(images) * grid.cells), max(each, people * each // 5))
    boxes = [
        dict(zip(("left", "top", "right", "bottom"), grid.box(cell), strict=True))
        | {"image_id": images[row]}
        for row, cell in (divmod(place, grid.cells) for place in places)
    ]
    patches = _add(session, Patch.__table__, boxes)
    verdicts = [{"verdict": "keep", "reason": None}, {"verdict": "discard", "reason": "not_lesion"}]
    for user in users:
        rows = [
            verdicts[(patch + (chance.random() < 0.1)) % 2]
            | {"user_id": user, "patch_id": patch, "action": f"{user}-{patch}"}
            for patch in chance.sample(patches, each)
        ]
        _add(session, Decision.__table__, rows)
