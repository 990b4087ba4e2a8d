"""What remembering 50 examples adds to a step of `paper`, with the two timed in turn."""

import statistics
import time
from dataclasses import replace

import torch

from bench.commands import CLASSES, DATA
from ml.device import choose_compute
from ml.folders import samples_in
from ml.inputs import Inputs
from ml.prototypes.batches import TrainingBatches
from ml.prototypes.objective import Objective
from ml.prototypes.presets import PAPER
from ml.samples import a_few_of

EXAMPLES, STEPS = 50, 7


def main() -> None:
    classes, inputs = CLASSES.split(","), Inputs(PAPER.encoder, choose_compute("cpu"))
    plain = a_few_of(samples_in(DATA / "ham10000", "train", classes), PAPER.batch_size)
    kept = [replace(each, kept=(PAPER.encoder.grid.box(24),)) for each in plain[:EXAMPLES]]
    shares = inputs.lesion_shares(plain)
    arms = [
        TrainingBatches(PAPER, inputs, each, shares) for each in (plain, kept + plain[EXAMPLES:])
    ]
    objective = Objective(PAPER, inputs.part_to_train(), len(classes), arms[0].labels)

    def seconds(batches: TrainingBatches) -> float:
        batch, started = next(batches.epoch(torch.Generator())), time.perf_counter()
        with inputs.compute.autocast():
            terms = objective(batch)
        sum(terms.values()).backward()
        return time.perf_counter() - started

    pairs = [list(map(seconds, arms)) for _ in range(STEPS)]
    without, remembering = map(statistics.median, zip(*pairs, strict=True))
    print(f"a step of paper: {without:.2f} s, remembering {remembering / without - 1:+.1%}")


if __name__ == "__main__":
    main()
