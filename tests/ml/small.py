"""Recipes small enough for the drawn images."""

from dataclasses import replace

from ml.device import choose_compute
from ml.progress import Stage, silent
from ml.prototypes.presets import BEST, PAPER, QUICK

CLASSES = ["mel", "nv", "bcc"]
COMPUTE = choose_compute()
SMALL_QUICK = replace(
    QUICK, batch_size=5, least_steps=12, head=replace(QUICK.head, prototypes_per_class=2)
)
SMALL_BEST = replace(
    BEST,
    batch_size=5,
    least_steps=12,
    encoder=replace(BEST.encoder, blocks=(3,)),
    close_ups=replace(BEST.close_ups, size=84, epochs=2, least_steps=1, tuned_blocks=1),
    head=replace(BEST.head, prototypes_per_class=2),
    main=replace(BEST.main, epochs=3),
)
SMALL_PAPER = replace(
    PAPER,
    batch_size=15,
    encoder=replace(PAPER.encoder, size=64),
    head=replace(PAPER.head, prototypes_per_class=2, depth=32, top_k=2),
    warm_up=replace(PAPER.warm_up, epochs=1),
    main=replace(PAPER.main, epochs=3),
    projection=replace(PAPER.projection, every=2),
)


def score(scorer, samples):
    return scorer.score(samples, Stage(silent, "", len(samples)))
