import time
from pathlib import Path

from app.accounts import service as accounts
from app.cli import terminal
from app.datasets import service as datasets
from app.explanations import findings
from app.explanations import service as explanations
from app.explanations.service import ExplanationInfo
from app.home import Home
from app.jobs import service as jobs
from app.jobs.attempts import claim
from app.operations.housekeeping import tidy
from app.runs import evaluations, prototypes, weights
from app.runs import service as runs
from app.runs.choices import Choices
from app.runs.evaluations import EvaluationInfo, Part
from app.runs.models import Evaluation
from app.wording import confidence, count, decimal, duration, percent
from ml.errors import InputError
from ml.samples import File

EVIDENCE_SHOWN = 3


def stored_weights(home: Home, file: Path) -> str:
    with file.open("rb") as stream:
        return weights.store(home, str(file), stream)


def train(choices: dict[str, object], weights_file: Path | None, *, as_json: bool) -> None:
    started, home = time.monotonic(), terminal.open_home()
    choices["weights"] = weights_file and stored_weights(home, weights_file)
    with home.write() as session:
        run = runs.create(home, session, accounts.owner(session), Choices.model_validate(choices))
        attempt = claim(home, session, run.job, foreground=True)
    for note in runs.info(run).summary.notes():
        terminal.err.print(note, soft_wrap=True)
    terminal.see_through(home, run.job_id, attempt)
    tidy(home)

    with home.read() as session:
        results = [evaluations.info(each) for each in evaluations.of_run(session, run)]
        summary = runs.info(runs.finished(session, run.id)).summary
    seconds = time.monotonic() - started
    if as_json:
        terminal.print_json(
            {"run": run.id, "seconds": seconds, "summary": summary, "evaluations": results}
        )
    else:
        _print_results(results)
        terminal.say(f"Run {run.id} took {duration(seconds)}.")


def evaluated(home: Home, run_id: int, dataset: str, split: Part | None) -> EvaluationInfo:
    with home.write() as session:
        run = runs.with_model(session, run_id)
        evaluation = evaluations.request(home, session, run, datasets.find(session, dataset), split)
        attempt = claim(home, session, evaluation.job, foreground=True)
    if evaluation.metrics is None:
        terminal.see_through(home, evaluation.job_id, attempt)
        tidy(home)

    with home.read() as session:
        return evaluations.info(session.get_one(Evaluation, evaluation.id))


def evaluate(run_id: int, dataset: str, split: Part | None, *, as_json: bool) -> None:
    result = evaluated(terminal.open_home(), run_id, dataset, split)
    if as_json:
        terminal.print_json(result)
        return
    _print_results([result])
    terminal.print_table(
        ["true class", *(f"called {name}" for name in result.recall), "recall"],
        (
            [name, *row, percent(rate)]
            for (name, rate), row in zip(result.recall.items(), result.confusion, strict=True)
        ),
    )
    for reason, images in result.left_out.items():
        terminal.say(f"Left out: {count(images, 'image')} {reason}.")


def list_prototypes(run_id: int, *, as_json: bool) -> None:
    home = terminal.open_home()
    with home.read() as session:
        found = prototypes.describe(home, session, runs.finished(session, run_id))
    if as_json:
        terminal.print_json(found)
        return
    places = {True: "yes", False: "no", None: "no mask"}
    terminal.print_table(
        ["id", "class", "image", "box", "in lesion"],
        (
            [
                each.id,
                each.class_name,
                each.image,
                " ".join(map(decimal, each.box)),
                places[each.in_lesion],
            ]
            for each in found
        ),
    )


def explain(run_id: int, paths: list[Path], *, as_json: bool) -> None:
    home = terminal.open_home()
    with home.read() as session:
        run = runs.with_model(session, run_id)
    files = []
    for path in paths:
        with path.open("rb") as stream:
            files.append(File(path.resolve(), explanations.checked_digest(str(path), stream)))
    if new := [file for file in files if findings.get(home, run, file) is None]:
        with home.write() as session:
            job = jobs.add(session, findings.LOOK_JOB, findings.payload(home, run, new))
            attempt = claim(home, session, job, foreground=True)
        terminal.see_through(home, job.id, attempt)

    results = []
    for path, file in zip(paths, files, strict=True):
        found = findings.get(home, run, file)
        if found is None:
            raise InputError("The cache was emptied while the images were explained. Try again.")
        results.append(explanations.describe(home, run, str(path), found))
    if as_json:
        terminal.print_json(results)
        return
    for result in results:
        _print_explanation(result)
    if run.dataset.practice:
        terminal.say("This is a practice model: it learnt from images with a painted marker.")
    terminal.say("This is a research result, and no diagnosis.")


def _print_results(results: list[EvaluationInfo]) -> None:
    terminal.print_table(
        ["data set", "split", "images", "balanced accuracy", "AUC", "evidence outside"],
        (
            [
                each.dataset,
                each.split,
                each.images,
                percent(each.balanced_accuracy),
                decimal(each.auc, 3),
                percent(each.evidence_outside),
            ]
            for each in results
        ),
    )


def _print_explanation(result: ExplanationInfo) -> None:
    if result.unfamiliar:
        terminal.say(f"{result.file}: {result.warning}")
        return
    sureness = confidence(result.probabilities[result.prediction])
    terminal.say(
        f"{result.file}: {result.prediction} ({sureness}){', a close call' * result.close_call}"
    )
    if result.warning:
        terminal.say(result.warning)
    if not result.evidence:
        return
    shown, rest = result.evidence[:EVIDENCE_SHOWN], result.evidence[EVIDENCE_SHOWN:]
    rows = [
        [
            f"{each.prototype} ({each.class_name}) {each.name or ''}",
            decimal(each.similarity),
            *map(decimal, each.points.values()),
        ]
        for each in shown
    ]
    others = [sum(each.points[name] for each in rest) for name in result.points]
    rows.append([f"the other {len(rest)}", "", *map(decimal, others)])
    if any(result.offset.values()):
        rows.append(["offset", "", *map(decimal, result.offset.values())])
    rows.append(["total", "", *map(decimal, result.points.values())])
    terminal.print_table(
        ["prototype", "similarity", *(f"{name} points" for name in result.points)], rows
    )
