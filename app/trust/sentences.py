"""Each part of a trust report in plain words."""

from app.datasets.classes import class_title
from app.datasets.models import Split
from app.trust.report import Facts
from app.trust.sets import SetFigures
from app.wording import count
from ml.probing.edits import JPEG_QUALITY
from ml.probing.results import Probes
from ml.uncertainty import Estimate

# Shares from which a finding is worded as a fault.
_POORLY_CALIBRATED, _SHORTCUT, _FAITHFUL, _MUCH_OUTSIDE = 0.05, 0.1, 0.7, 0.2
_NOT_PROBED = "This has not been tried yet."
_NO_IMAGES = "It has not been evaluated on any image that it did not learn from."


class Report(Facts):
    findings: dict[str, str]
    """A sentence for each topic."""
    limits: list[str]
    """What these data cannot show."""


def told(facts: Facts) -> Report:
    main, probes = facts.sets[0] if facts.sets else None, facts.probes
    findings = {
        "data": _data(facts),
        "review": _review(facts),
        "accuracy": _accuracy(facts, main) if main else _NO_IMAGES,
        "calibration": _calibration(facts, main) if main else _NO_IMAGES,
        "groups": _groups(main) if main else _NO_IMAGES,
        "background": _background(probes) if probes else _NOT_PROBED,
        "stability": _stability(probes) if probes else _NOT_PROBED,
    }
    if not facts.run.summary.black_box:
        findings |= {
            "evidence": _evidence(facts, main) if main else _NO_IMAGES,
            "covering": _covering(probes) if probes else _NOT_PROBED,
            "redundancy": _redundancy(facts),
        }
    return Report(**vars(facts), findings=findings, limits=_limits(facts))


def _with_interval(estimate: Estimate) -> str:
    return f"{estimate.value:.0%} ({estimate.low:.0%} to {estimate.high:.0%})"


def _data(facts: Facts) -> str:
    run = facts.run
    return f"It learnt from {count(run.summary.images[Split.TRAIN], 'image')} of {run.dataset}."


def _review(facts: Facts) -> str:
    summary = facts.run.summary
    if not summary.kept + summary.discarded:
        return "No review went into it."
    names = "; ".join(each.name for each in facts.reviewers or ())
    return (
        f"It was given {summary.kept:,} kept and {summary.discarded:,} discarded patches"
        f"{f', decided by {names}' if names else ''}."
    )


def _accuracy(facts: Facts, main: SetFigures) -> str:
    text = (
        f"On {facts.title_of(main)}, it calls {_with_interval(main.balanced_accuracy)} of a "
        "class's images right, on average"
    )
    worst = min(facts.sets, key=lambda each: each.balanced_accuracy.value)
    if worst.dataset_id != main.dataset_id:
        text += f", and on {facts.title_of(worst)} only {_with_interval(worst.balanced_accuracy)}"
    return f"{text}."


def _calibration(facts: Facts, main: SetFigures) -> str:
    if facts.run.summary.operating_point:
        return "Its operating point tilts the probabilities on purpose, so they are no chances."
    worst = max(facts.sets, key=lambda each: each.calibration_error)
    is_poor = main.calibration_error > _POORLY_CALIBRATED
    text = (
        f"Where classes are equally common, how sure it says it is differs from how often it is "
        f"right by {main.calibration_error:.1%}, which is {'a lot' if is_poor else 'little'}"
    )
    if worst.dataset_id != main.dataset_id:
        text += f", and on {facts.title_of(worst)} by {worst.calibration_error:.1%}"
    return f"{text}."


def _groups(main: SetFigures) -> str:
    gaps = []
    for column, groups in main.groups.items():
        fair = {value: each.balanced_accuracy for value, each in groups.items() if not each.scarce}
        if len(fair) > 1:
            first, *_, last = sorted(fair.items(), key=lambda each: each[1].value)
            gaps.append((last[1].value - first[1].value, column, first, last))
    if not gaps:
        return "Its table has no column, such as sex or age, with groups large enough to compare."
    _, column, (worst, low), (best, high) = max(gaps, key=lambda each: each[0])
    verdict = "it could be chance" if low.high >= high.low else "their intervals do not overlap"
    return (
        f"The widest gap is by {column}, from {low.value:.0%} for “{worst}” to {high.value:.0%} "
        f"for “{best}”, and {verdict}."
    )


def _evidence(facts: Facts, main: SetFigures) -> str:
    if not (outside := main.evidence_outside):
        return "These images have no masks, so nothing says where the evidence lies."
    text = f"{_with_interval(outside)} of the evidence lies outside the lesion"
    if outside.value > _MUCH_OUTSIDE:
        return f"{text}, so it leans on skin or marks."
    if not facts.run.summary.grid.window_side:
        return f"{text}, which proves little, since each cell sees nearly the whole image."
    return f"{text}."


def _background(probes: Probes) -> str:
    other, own = probes.skin_of_another_class, probes.skin_of_its_class
    if not (other and own):
        return "Too few of these images have a mask and skin around it to try this."
    is_shortcut = other.changed - own.changed > _SHORTCUT
    return (
        f"With a lesion set in the skin of another class, {other.changed:.0%} of the predictions "
        f"change, against {own.changed:.0%} in other skin of its own class, "
        + (
            "so the model reads the class from the surroundings."
            if is_shortcut
            else "which shows no clear shortcut."
        )
    )


def _covering(probes: Probes) -> str:
    if not (covering := probes.covering):
        return "Its highlighted regions are too large to compare with another."
    share = covering.highlighted_matters_more
    return (
        f"Covering the highlighted region lowers its prototype's similarity more than covering "
        f"another in {share:.0%} of images, so the highlights "
        f"{'mostly show what counts' if share >= _FAITHFUL else 'can mislead'}."
    )


def _stability(probes: Probes) -> str:
    return (
        f"Mirroring an image changes {probes.flipped.changed:.0%} of the predictions, and saving "
        f"it as a JPEG of quality {JPEG_QUALITY} changes {probes.compressed.changed:.0%}."
    )


def _redundancy(facts: Facts) -> str:
    if not facts.alike:
        return "There are too few unseen images to tell which prototypes say the same."
    total = sum(map(len, facts.alike))
    if total == len(facts.alike):
        return f"All {total} prototypes are distinct."
    return (
        f"Its {total} prototypes make only {count(len(facts.alike), 'distinct point')}, so an "
        "explanation shows the same reason several times."
    )


def _limits(facts: Facts) -> list[str]:
    run = facts.run
    limits = [
        f"It knows only {', '.join(map(class_title, run.summary.classes))}. Any other lesion is "
        "called one of these.",
        "In a clinic the classes are far from equally common, so its probabilities are not a "
        "patient's risk.",
        "The labels were taken as given. Intervals leave out their errors, and the variation "
        "between seeds.",
    ]
    if not any(each.has_skin_types for each in facts.sets):
        limits.insert(
            0,
            "No table here tells skin types apart. Public dermoscopy collections show mostly "
            "light skin, and nothing here says how it does on dark skin.",
        )
    if all(each.dataset_id == run.dataset_id for each in facts.sets):
        limits.append("It has met no other data set. At other clinics, models usually do worse.")
    if not facts.calibrated:
        limits.append("It had no validation images to calibrate its probabilities on.")
    return limits
