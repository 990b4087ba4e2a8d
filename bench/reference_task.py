"""Speed and accuracy on melanoma against nevus in HAM10000, beside the plain epoch."""

import csv

from bench import commands
from bench.commands import DATA, Installation


def describe(protoloupe: Installation, run: int) -> dict[str, float]:
    with (DATA / "ham10000/metadata.csv").open() as table:
        rows = {f"{row['image_id']}.jpg": row for row in csv.DictReader(table)}
    prototypes = protoloupe.run("prototypes", run).report
    sources = [rows[each["image"]] for each in prototypes]
    files = [DATA / "ham10000/images" / each["image"] for each in prototypes]
    own_boxes = [
        next(found["box"] for found in explained["evidence"] if found["prototype"] == each["id"])
        == each["box"]
        for each, explained in zip(
            prototypes, protoloupe.run("explain", run, *files).report, strict=True
        )
    ]
    test = protoloupe.run("evaluate", run, "ham10000").report
    external = protoloupe.run("evaluate", run, "isic2017").report
    return {
        "test AUC": test["auc"],
        "test balanced accuracy": test["balanced_accuracy"],
        "test recall, mel": test["recall"]["mel"],
        "test recall, nv": test["recall"]["nv"],
        "test evidence outside": test["evidence_outside"],
        "isic2017 AUC": external["auc"],
        "isic2017 balanced accuracy": external["balanced_accuracy"],
        "prototypes in the lesion": sum(each["in_lesion"] for each in prototypes),
        "from distinct training lesions": len(
            {row["lesion_id"] for row in sources if row["split"] == "train"}
        ),
        "found in their own box": sum(own_boxes),
    }


def main() -> None:
    chosen = commands.options(__doc__).parse_args()
    with commands.installation(chosen.home) as protoloupe:
        baseline = commands.plain_seconds_per_image()
        imported = protoloupe.run("import", DATA / "ham10000", "--name=ham10000")
        protoloupe.run("import", DATA / "isic2017", "--name=isic2017")
        options = commands.training_options(chosen)
        runs = [
            protoloupe.run("train", "ham10000", *options, f"--seed={seed}") for seed in chosen.seeds
        ]
        baseline = min(baseline, commands.plain_seconds_per_image())
        figures = [describe(protoloupe, run.report["run"]) for run in runs]

    plain_epoch = baseline * runs[0].report["summary"]["images"]["train"]
    print(f"plain epoch: {plain_epoch:.1f} s")
    print(f"import of {imported.report['images']} images: {imported.seconds:.1f} s")
    for index, (seed, run) in enumerate(zip(chosen.seeds, runs, strict=True)):
        print(
            f"train, seed {seed}, {'warm' if index else 'cold'}: {run.seconds:.1f} s, "
            f"{run.seconds / plain_epoch:.3f} plain epochs, {run.peak_gb:.2f} GB"
        )
    for name in figures[0]:
        print(f"{name}: {commands.over_seeds([each[name] for each in figures])}")


if __name__ == "__main__":
    main()
