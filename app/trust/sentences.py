"""Each part of a trust report in plain words."""

import math
from collections.abc import Callable

from app.datasets.classes import class_title
from app.datasets.models import Split
from app.trust import gaps
from app.trust.report import Facts
from app.trust.sets import SetFigures
from app.wording import count
from ml.calibration import error_by_chance
from ml.probing.edits import JPEG_QUALITY
from ml.probing.results import Probes
from ml.uncertainty import Estimate

# Shares from which a finding is worded as a fault.
_POORLY_CALIBRATED, _SHORTCUT, _FAITHFUL, _MUCH_OUTSIDE = 0.05, 0.1, 0.7, 0.2
_UNSETTLED, _LEAST_PROBED = 0.25, 20
_NOT_PROBED = "This has not been tried yet."
_NO_IMAGES = "There is no evaluation here on images that it did not learn from."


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


def _worst_elsewhere(facts: Facts, badness: Callable[[SetFigures], float]) -> SetFigures | None:
    """Another data set, with every class, on which it does worse than on the main one."""
    main, *others = facts.sets
    fair = (each for each in others if each.dataset_id != main.dataset_id and not each.scarce)
    worst = max([main, *fair], key=badness)
    return None if worst is main else worst


def _accuracy(facts: Facts, main: SetFigures) -> str:
    text = (
        f"Averaged over the classes{'' if all(main.counts.values()) else ' that are there'}, it is "
        f"right for {_with_interval(main.balanced_accuracy)} of {facts.title_of(main)}"
    )
    if worst := _worst_elsewhere(facts, lambda each: -each.balanced_accuracy.value):
        text += f", but for {_with_interval(worst.balanced_accuracy)} of {facts.title_of(worst)}"
    return f"{text}."


def _calibration(facts: Facts, main: SetFigures) -> str:
    if facts.run.summary.operating_point:
        return "Its operating point tilts the probabilities on purpose, so they are no chances."
    error = main.calibration_error
    text = f"On {facts.title_of(main)}, its probabilities are off by {100 * error:.1f} points"
    if facts.calibrated and (main.dataset_id, main.split) == (facts.run.dataset_id, Split.VAL):
        text += ", though they were fitted there"
    elif error <= _POORLY_CALIBRATED:
        text += ", which is little"
    elif error <= 2 * error_by_chance(main.reliability):
        text += ", which so few images could give by chance"
    if worst := _worst_elsewhere(facts, lambda each: each.calibration_error):
        text += f", and on {facts.title_of(worst)} by {100 * worst.calibration_error:.1f}"
    return f"{text}."


def _groups(main: SetFigures) -> str:
    if not main.groups:
        return "Its table has no column, such as sex or age, that splits these images into groups."
    if not (found := gaps.clearest(main.groups)):
        return "No two groups have enough images of the same classes to be compared."
    gap, is_real = found
    return (
        f"The clearest gap is by {gap.column}: it is right for {gap.worse[0]:.0%} of "
        f"“{gap.worse[1]}” and {gap.better[0]:.0%} of “{gap.better[1]}”, which "
        f"{'is more than chance' if is_real else 'could be chance'}."
    )


def _evidence(facts: Facts, main: SetFigures) -> str:
    if not (outside := main.evidence_outside):
        return "These images have no masks, so nothing says where the evidence lies."
    text = f"{_with_interval(outside)} of the evidence lies outside the lesion"
    if outside.value > _MUCH_OUTSIDE:
        return f"{text}, so it leans on skin or marks."
    if facts.run.summary.close_ups:
        return f"{text}, which says only that the model's own outlines agree with the masks."
    if not facts.run.summary.grid.window_side:
        return f"{text}, which proves little, since each cell sees nearly the whole image."
    return f"{text}."


def _background(probes: Probes) -> str:
    other, own = probes.skin_of_another_class, probes.skin_of_its_class
    if not (other and own) or own.images < _LEAST_PROBED:
        return "Too few of these images have an outline, and skin around it, to tell."
    noise = 2 * math.sqrt((other.changed + own.changed) / own.images)
    if other.changed - own.changed > max(_SHORTCUT, noise):
        verdict = "so the model reads the class from the surroundings"
    elif own.changed > _UNSETTLED:
        verdict = "so any new surroundings unsettle it"
    else:
        verdict = "which shows no clear shortcut"
    return (
        f"With a lesion set in the skin of another class, {other.changed:.0%} of the predictions "
        f"change, against {own.changed:.0%} in other skin of its own class, {verdict}."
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
        f"Its {total} prototypes say only {count(len(facts.alike), 'distinct thing')}, so an "
        "explanation shows the same reason several times."
    )


def _limits(facts: Facts) -> list[str]:
    run = facts.run
    limits = [
        f"It calls every lesion {' or '.join(map(class_title, run.summary.classes))}, whatever "
        "it is.",
        "In a clinic the classes are far from equally common, so its probabilities are not a "
        "patient's risk.",
        "The labels were taken as given. Intervals leave out their errors, and the variation "
        "between seeds.",
    ]
    types = facts.sets[0].skin_types if facts.sets else []
    limits.insert(
        0,
        f"It says nothing of other skin types than {', '.join(types)}."
        if types
        else "No table here tells skin types apart. Public dermoscopy collections show mostly "
        "light skin, and nothing here says how it does on dark skin.",
    )
    if all(each.dataset_id == run.dataset_id for each in facts.sets):
        limits.append("No other data set is shown. At other clinics, models usually do worse.")
    if not facts.calibrated:
        limits.append("Its probabilities were not calibrated on validation images.")
    if run.practice:
        limits.append("It is a practice model, so these figures say nothing about real lesions.")
    return limits
