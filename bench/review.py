"""What two rounds of 50 decisions by the rule do to the reference task, with no mask loss."""

from bench import commands
from bench.commands import DATA, Installation


def describe(protoloupe: Installation, run: int, split: str) -> dict[str, float]:
    figures = protoloupe.run("evaluate", run, "ham10000", f"--split={split}").report
    prototypes = protoloupe.run("prototypes", run).report
    return {
        "AUC": figures["auc"],
        "balanced accuracy": figures["balanced_accuracy"],
        "evidence outside": figures["evidence_outside"],
        "prototypes in the lesion": sum(each["in_lesion"] for each in prototypes),
    }


def main() -> None:
    parser = commands.options(__doc__)
    parser.add_argument("--split", choices=("val", "test"), default="test")
    chosen = parser.parse_args()
    results = []
    with commands.installation(chosen.home) as installation:
        installation.run("import", DATA / "ham10000", "--name=ham10000")
        for seed in chosen.seeds:
            options = [*commands.training_options(chosen), "--no-mask-loss", f"--seed={seed}"]
            with installation.copy() as protoloupe:
                first = protoloupe.run("train", "ham10000", *options).report["run"]
                runs = {
                    "before": first,
                    "after": protoloupe.reviewed(first, "ham10000", options),
                    "one in ten wrong": protoloupe.reviewed(first, "ham10000", options, wrong=0.1),
                }
                results.append(
                    {stage: describe(protoloupe, run, chosen.split) for stage, run in runs.items()}
                )
    for stage, figures in results[0].items():
        for name in figures:
            print(
                f"{stage}, {name}: {commands.over_seeds([each[stage][name] for each in results])}"
            )


if __name__ == "__main__":
    main()
