"""What a review did, in one plain sentence that claims no more than the figures show."""

from pydantic import BaseModel

from ml.uncertainty import Estimate


class Figure(BaseModel):
    before: Estimate
    after: Estimate
    change: Estimate


def sentence(
    cause: str,
    figures: dict[str, Figure],
    on_ignored: tuple[float | None, float | None],
) -> str:
    clauses = []
    if outside := figures.get("evidence_outside"):
        clauses.append(f"the share of the evidence that lies outside the lesion {_moved(outside)}")
    elif None not in on_ignored:
        before, after = on_ignored
        clauses.append(
            "the share of the evidence that lies on what was discarded went "
            f"from {before:.0%} to {after:.0%}"
        )
    if accuracy := figures.get("balanced_accuracy"):
        clauses.append(f"accuracy {_moved(accuracy)}")
    return f"{cause}, {', and '.join(clauses) or 'there are no validation images to judge by'}."


def _moved(figure: Figure) -> str:
    before, after = f"{figure.before.value:.0%}", f"{figure.after.value:.0%}"
    if before == after or abs(figure.change.value) < 0.005:
        return f"stayed near {after}"
    if figure.change.could_be_zero:
        return f"went from {before} to {after}, which may be chance"
    return f"{'rose' if figure.change.value > 0 else 'fell'} from {before} to {after}"
