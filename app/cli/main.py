"""The command line's surface. The work is imported only when a command runs, so help is quick."""

import gc
import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer
lazy import sqlalchemy.exc

from ml.errors import InputError
lazy from app.cli import (
    data,
    experiments,
    importing,
    masks,
    models,
    operating,
    patterns,
    reviewing,
    serving,
    trusting,
    users,
)

cli = Typer(
    help="Make a skin-lesion classifier look at the right things. A research tool, not a medical "
    "device.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
user = Typer(help="Manage access.", no_args_is_help=True)
cli.add_typer(user, name="user")
bundle = Typer(help="Move a model between installations.", no_args_is_help=True)
cli.add_typer(bundle, name="bundle")
valid_set_commands = Typer(help="List, export and import valid sets.", no_args_is_help=True)
cli.add_typer(valid_set_commands, name="valid-set")

AsJson = Annotated[bool, Option("--json", help="Print one JSON document.")]
RunId = Annotated[int, Argument(metavar="RUN", help="The run's number.")]
DatasetName = Annotated[str, Argument(help="The data set's name or number.")]
Classes = Annotated[str | None, Option(help="Such as mel,nv. All, if not given.")]
Changes = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a setting, such as main.epochs=20."),
]
Others = Annotated[
    list[str] | None, Option("--on", metavar="DATASET", help="Evaluate on this data set too.")
]
NewName = Annotated[str | None, Option(help="The new data set's name.")]
Into = Annotated[str | None, Option(metavar="DATASET", help="Add to this data set instead.")]
Column = Annotated[
    str | None, Option(help="Its heading, or '' for none.", rich_help_panel="Which column is which")
]
BACKBONES = "resnet18, resnet50, efficientnet_b3, densenet169, vgg16 or dinov2"


@cli.command()
def serve(
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    browser: Annotated[bool, Option(help="Open the sign-in link.")] = True,
) -> None:
    """Start the web app and its workers, and print a link that signs you in."""
    serving.serve(host, port, browser=browser)


@cli.command()
def worker(
    queue: Annotated[Literal["train", "interactive"], Option(help="What to work on.")] = "train",
) -> None:
    """Run a worker: in team mode for each queue, or else one more than `serve` starts."""
    serving.work(queue)


@user.command()
def token(as_json: AsJson = False) -> None:
    """Print a new API token for the owner. The earlier one stops working."""
    users.token(as_json=as_json)


@user.command()
def invite(
    name: Annotated[str, Argument(help="What they will sign in as.")],
    role: Literal["reviewer", "researcher", "administrator"] = "reviewer",
    dataset: Annotated[list[str] | None, Option(help="One that they may see.")] = None,
    as_json: AsJson = False,
) -> None:
    """Add a person, and print the link with which they choose their password."""
    users.invite(name, role, dataset or [], as_json=as_json)


@user.command()
def reset(name: str, as_json: AsJson = False) -> None:
    """Print a link with which a person chooses a new password."""
    users.reset(name, as_json=as_json)


@user.command("list")
def list_users(as_json: AsJson = False) -> None:
    """List everyone, with their role."""
    users.list_users(as_json=as_json)


@cli.command()
def doctor(
    only: Annotated[list[str] | None, Option(help="One check. May be repeated.")] = None,
    as_json: AsJson = False,
) -> None:
    """Check the database, broker, workers, device, weights and disk."""
    operating.examine(only or [], as_json=as_json)


@cli.command()
def migrate() -> None:
    """Bring the database up to date, as every other command does first."""
    operating.migrate()


@cli.command()
def backup(
    file: Annotated[Path, Argument(help="A new .tar file.")], as_json: AsJson = False
) -> None:
    """Save the database and every stored file. The server may keep running."""
    operating.back_up(file, as_json=as_json)


@cli.command()
def restore(file: Annotated[Path, Argument(help="A backup.")], as_json: AsJson = False) -> None:
    """Fill an empty installation, embedded or on PostgreSQL, from a backup of either."""
    operating.restore(file, as_json=as_json)


@bundle.command("export")
def export_bundle(
    run: RunId, out: Annotated[Path, Option(help="The zip to write.")], as_json: AsJson = False
) -> None:
    """Write a run's model as one zip."""
    data.export_run(run, out, as_json=as_json)


@bundle.command("import")
def import_bundle(file: Path, as_json: AsJson = False) -> None:
    """Read a model that another installation exported."""
    data.import_run(file, as_json=as_json)


@cli.command("import")
def import_(
    path: Annotated[Path, Argument(help="A folder or a zip.")],
    name: NewName = None,
    into: Into = None,
    labels: Annotated[
        list[Path] | None, Option(help="A label table, in place of those found. May be repeated.")
    ] = None,
    masks: Annotated[
        Path | None, Option(help="A folder of masks, in place of those found.")
    ] = None,
    only_masks: Annotated[
        bool, Option("--only-masks", help="With --into: every picture is a mask.")
    ] = False,
    image_column: Column = None,
    label_column: Column = None,
    split_column: Column = None,
    lesion_column: Column = None,
    patient_column: Column = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what was found.")] = False,
    as_json: AsJson = False,
) -> None:
    """Bring in images, with their labels and masks."""
    source: dict[str, object] = {
        "path": path,
        "labels": labels or [],
        "masks": masks,
        "only_masks": only_masks,
        "columns": {
            "image": image_column,
            "label": label_column,
            "split": split_column,
            "lesion": lesion_column,
            "patient": patient_column,
        },
    }
    importing.import_images(source, name, into, dry_run=dry_run, as_json=as_json)


@cli.command()
def download(
    name: NewName = None,
    into: Into = None,
    collection: Annotated[int | None, Option(help="Its number. HAM10000 is 212.")] = None,
    diagnoses: Annotated[str | None, Option(help="Such as mel,nv.")] = None,
    most: Annotated[int | None, Option(help="Of each diagnosis, drawn at random.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only give the size.")] = False,
    as_json: AsJson = False,
) -> None:
    """Import from the ISIC Archive. Run it again to go on where it stopped."""
    wanted: dict[str, object] = {"collection": collection, "most": most}
    wanted["diagnoses"] = _listed(diagnoses) or []
    importing.download(wanted, name, into, dry_run=dry_run, as_json=as_json)


@cli.command()
def health(dataset: DatasetName, as_json: AsJson = False) -> None:
    """List a data set's duplicates, leaks, conflicting labels, tiny classes and odd masks."""
    data.check_health(dataset, as_json=as_json)


@cli.command()
def export(
    dataset: DatasetName,
    out: Annotated[Path, Option(help="The zip to write.")],
    as_json: AsJson = False,
) -> None:
    """Write a data set, with its masks and splits, as a zip that imports again."""
    data.export_dataset(dataset, out, as_json=as_json)


@cli.command()
def delete(
    dataset: DatasetName,
    with_runs: Annotated[bool, Option("--with-runs", help="Delete its runs too.")] = False,
    yes: Annotated[bool, Option("--yes", help="Do not ask.")] = False,
    as_json: AsJson = False,
) -> None:
    """Delete a data set, after saying what goes with it."""
    data.delete(dataset, with_runs=with_runs, yes=yes, as_json=as_json)


@cli.command()
def segment(
    dataset: DatasetName,
    check: Annotated[
        bool, Option("--check", help="Change nothing, and score against given masks.")
    ] = False,
    learn: Annotated[bool, Option(help="First learn from the training images' masks.")] = True,
    redo: Annotated[
        bool, Option("--redo", help="Replace the automatic masks that nobody has checked, too.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Make the lesion masks that a data set lacks."""
    masks.segment(dataset, check=check, learn=learn, redo=redo, as_json=as_json)


@cli.command()
def train(
    dataset: DatasetName,
    classes: Classes = None,
    recipe: Annotated[str, Option(help="quick, best, paper or black-box.")] = "quick",
    backbone: Annotated[str | None, Option(help=f"{BACKBONES}.")] = None,
    weights: Annotated[
        Path | None, Option(help="A safetensors file for the backbone, in place of the hub's.")
    ] = None,
    mask_loss: Annotated[bool, Option(help="Keep the evidence inside lesion masks.")] = True,
    valid_set: Annotated[
        str | None, Option(help="A valid set's number, or “mine” for your decisions so far.")
    ] = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1)] = 0,
    changes: Changes = None,
    as_json: AsJson = False,
) -> None:
    """Train a prototype network, or a black box to compare it with."""
    if valid_set not in (None, "mine") and not str(valid_set).isdecimal():
        raise InputError(f"--valid-set takes a number or “mine”, and not “{valid_set}”.")
    choices: dict[str, object] = {
        "dataset": dataset,
        "classes": _listed(classes),
        "recipe": recipe,
        "backbone": backbone,
        "mask_loss": mask_loss,
        "valid_set": valid_set,
        "seed": seed,
        "settings": dict(map(_key_and_value, changes or [])),
    }
    models.train(choices, weights, as_json=as_json)


@cli.command()
def evaluate(
    run: RunId,
    dataset: DatasetName,
    split: Annotated[
        Literal["train", "val", "test", "all"] | None,
        Option(help="By default test of the run's own data set, and all of another."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score a run on a data set."""
    models.evaluate(run, dataset, split, as_json=as_json)


@cli.command("operating-point")
def operating_point(
    run: RunId,
    catch: Annotated[str, Option(metavar="CLASS=SHARE", help="Such as mel=0.95.")],
    dry_run: Annotated[bool, Option("--dry-run", help="Only show the price.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make a run that catches this share of a class's validation images."""
    trusting.choose_operating_point(run, catch, dry_run=dry_run, as_json=as_json)


@cli.command()
def report(
    run: RunId,
    out: Annotated[Path | None, Option(help="An HTML file to write, fit to print.")] = None,
    probes: Annotated[bool, Option(help="Show the model changed images, if not yet done.")] = True,
    as_json: AsJson = False,
) -> None:
    """Say how far a run can be trusted."""
    trusting.report(run, out, probes=probes, as_json=as_json)


@cli.command()
def prototypes(run: RunId, as_json: AsJson = False) -> None:
    """List a run's prototypes."""
    models.list_prototypes(run, as_json=as_json)


@cli.command()
def explain(
    run: RunId,
    images: Annotated[list[Path], Argument(metavar="IMAGE...", help="Image files.")],
    as_json: AsJson = False,
) -> None:
    """Say what a run makes of images, and why."""
    models.explain(run, images, as_json=as_json)


@cli.command()
def review(
    run: RunId,
    by_masks: Annotated[bool, Option("--by-masks", help="Let the masks decide.")] = False,
    decisions: Annotated[int, Option(min=1, max=2000, help="How many to make.")] = 50,
    wrong: Annotated[float, Option(min=0, max=1, help="The share to get wrong on purpose.")] = 0,
    with_mine: Annotated[
        bool, Option("--with-mine", help="Put your own decisions in the valid set too.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """For experiments: keep the queue's next patches if in the lesion, and else discard them."""
    if not by_masks:
        raise InputError(
            f"Add --by-masks to let a rule decide. To decide yourself, run `protoloupe serve` "
            f"and open the Review tab of run {run}."
        )
    reviewing.review(run, decisions, wrong, with_mine=with_mine, as_json=as_json)


@cli.command()
def sweep(
    dataset: Annotated[str | None, Argument(help="The data set's name or number.")] = None,
    classes: Classes = None,
    preset: Annotated[str | None, Option(help="paper: the paper's whole grid.")] = None,
    recipe: Annotated[str | None, Option(help="quick, best or paper.")] = None,
    backbones: Annotated[str | None, Option(help=f"Any of {BACKBONES}.")] = None,
    objectives: Annotated[str | None, Option(help="Any of black-box,lp,lp+lm,lp+lr.")] = None,
    depths: Annotated[str | None, Option(help="Values of D, such as 128,256.")] = None,
    top_ks: Annotated[str | None, Option(help="Values of k, such as 1,7,25.")] = None,
    seeds: Annotated[str | None, Option(help="Such as 0,1,2.")] = None,
    best: Annotated[
        int | None, Option(help="Train lp+lr only with so many best D and k of lp. 0 is all.")
    ] = None,
    valid_set: Annotated[
        int | None, Option(help="For lp+lr. By default, the masks choose one.")
    ] = None,
    weights: Annotated[
        list[str] | None, Option(metavar="BACKBONE=FILE", help="In place of the hub's.")
    ] = None,
    others: Others = None,
    changes: Changes = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only count and estimate.")] = False,
    resume: Annotated[int | None, Option(metavar="SWEEP", help="Go on with this one.")] = None,
    as_json: AsJson = False,
) -> None:
    """Train a grid of runs, and choose between them on validation. Ctrl-C pauses it."""
    given = {
        "dataset": dataset,
        "classes": _listed(classes),
        "recipe": recipe,
        "backbones": _listed(backbones),
        "objectives": _listed(objectives),
        "depths": _listed(depths),
        "top_ks": _listed(top_ks),
        "seeds": _listed(seeds),
        "best": best,
        "valid_set": valid_set,
        "others": others,
        "settings": changes and dict(map(_key_and_value, changes)),
    }
    plan = {name: value for name, value in given.items() if value is not None}
    if resume is not None:
        if plan or preset or weights or dry_run:
            raise InputError("--resume goes on with a sweep as it was planned. Give it alone.")
        experiments.resume(resume, as_json=as_json)
    elif dataset is None:
        raise InputError("Name a data set, or a sweep to --resume.")
    else:
        files = dict(
            _key_and_value(each, "--weights", "vgg16=vgg.safetensors") for each in weights or []
        )
        experiments.sweep(plan, preset, files, dry_run=dry_run, as_json=as_json)


@cli.command()
def compare(
    runs: Annotated[
        list[int] | None, Argument(metavar="RUN...", help="Differences are from the first.")
    ] = None,
    sweep: Annotated[int | None, Option(help="Add the runs that this sweep chose.")] = None,
    others: Others = None,
    out: Annotated[
        Path | None, Option(help="A folder for the table, the figure and the predictions.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Set runs side by side, with intervals and paired differences."""
    experiments.compare(runs or [], sweep, others or [], out, as_json=as_json)


@cli.command()
def discover(
    dataset: DatasetName,
    encoder: Annotated[str, Option(help="quick, vgg16, efficientnet_b0 or autoencoder.")] = "quick",
    test_on: Annotated[
        str | None, Option(metavar="DATASET", help="Score on this, and not on the test split.")
    ] = None,
    changes: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Change a setting, such as tile_size=96."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Find a collection's recurring patterns, for a dermatologist to name."""
    settings = dict(map(_key_and_value, changes or []))
    patterns.discover(
        dataset, {"encoder": encoder, "test_on": test_on, **settings}, as_json=as_json
    )


@valid_set_commands.command("list")
def list_valid_sets(dataset: DatasetName, as_json: AsJson = False) -> None:
    """List a data set's valid sets."""
    reviewing.list_valid_sets(dataset, as_json=as_json)


@valid_set_commands.command("export")
def export_valid_set(
    valid_set: Annotated[int, Argument(help="The valid set's number.")], _as_json: AsJson = False
) -> None:
    """Print a valid set as JSON."""
    reviewing.export_valid_set(valid_set)


@valid_set_commands.command("import")
def import_valid_set(
    dataset: DatasetName,
    file: Annotated[Path, Argument(help="An exported valid set.")],
    as_json: AsJson = False,
) -> None:
    """Read a valid set that was made on the same images elsewhere."""
    reviewing.import_valid_set(dataset, file, as_json=as_json)


def _listed(text: str | None) -> list[str] | None:
    return None if text is None else [each.strip() for each in text.split(",") if each.strip()]


def _key_and_value(
    change: str, option: str = "--set", example: str = "main.epochs=20"
) -> tuple[str, str]:
    key, equals, value = change.partition("=")
    if not equals:
        raise InputError(f"{option} takes KEY=VALUE, such as {example}, and not “{change}”.")
    return key.strip(), value.strip()


def main() -> None:
    try:
        cli()
    except SystemExit:  # Before the next clauses, which would import SQLAlchemy for --help.
        raise
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    except sqlalchemy.exc.OperationalError as error:
        sys.exit(f"Error: The database cannot be used: {error.orig}")
    finally:
        gc.freeze()  # Collecting the libraries' objects on the way out takes half a second.
