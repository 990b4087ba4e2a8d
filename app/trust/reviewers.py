"""Whose decisions lie behind a valid set."""

from collections import Counter, defaultdict

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session, aliased

from app.accounts.models import User
from app.feedback.models import Decision, Example, ValidSet, Verdict
from app.team.votes import SETTLED


class Reviewer(BaseModel):
    name: str
    kept: int
    discarded: int


def behind(session: Session, valid_set: ValidSet) -> list[Reviewer]:
    """Each author's last word, when the valid set was made, on the patches that it holds."""
    undo, made = aliased(Decision), valid_set.created_at
    undone = select(undo.undoes_id).where(undo.undoes_id.is_not(None), undo.created_at <= made)
    rows = (
        select(User.id, User.name, Decision.rule, Decision.patch_id, Decision.verdict)
        .join(Decision)
        .where(
            Decision.patch_id.in_(select(Example.patch_id).filter_by(valid_set_id=valid_set.id)),
            Decision.created_at <= made,
            Decision.verdict.is_not(None),
            Decision.id.not_in(undone),
        )
    )
    users, rules = (valid_set.authors.get(kind, ()) for kind in ("users", "rules"))
    verdicts: defaultdict[str, dict[int, str | None]] = defaultdict(dict)
    for user, name, rule, patch, verdict in session.execute(rows.order_by(Decision.id)):
        if rule is None and user in users:
            verdicts[name][patch] = verdict
        elif rule == SETTLED and "by" in valid_set.authors:
            verdicts[f"{name}, settling disputes"][patch] = verdict
        elif rule in rules:
            verdicts["a rule that reads masks"][patch] = verdict
    counts = {name: Counter(each.values()) for name, each in sorted(verdicts.items())}
    found = [
        Reviewer(name=name, kept=each[Verdict.KEEP], discarded=each[Verdict.DISCARD])
        for name, each in counts.items()
    ]
    if valid_set.imported:
        given = session.get_one(ValidSet, valid_set.imported)
        name = f"the makers of imported valid set {given.id}"
        found.append(Reviewer(name=name, kept=given.kept, discarded=given.discarded))
    return [each for each in found if each.kept + each.discarded]
