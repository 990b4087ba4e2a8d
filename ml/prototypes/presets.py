from dataclasses import replace

from ml.close_ups.settings import CloseUps
from ml.prototypes.recipes import (
    Augmentation,
    Head,
    LastLayer,
    Learning,
    Losses,
    Projection,
    Recipe,
)
from ml.settings import Encoder

_QUICK_LEARNING = Learning(
    epochs=10,
    backbone_rate=0,
    add_on_rate=3e-3,
    prototype_rate=3e-2,
    weight_decay=0.5,
    decoupled_decay=True,
    schedule="one-cycle",
)
QUICK = Recipe(
    mask_loss=True,
    batch_size=32,
    least_steps=30,
    spreading=True,
    encoder=Encoder("dinov2", frozen=True, size=224, windows=4, blocks=(5, 7, 12)),
    head=Head(prototypes_per_class=9, depth=128, top_k=26, standardise=True),
    losses=Losses(
        cluster_weight=0.1,
        separation_weight=0.01,
        mask_weight=2e-4,
        remembering_weight=0.004,
        forgetting_weight=0.004,
        examples_per_step=16,
    ),
    augmentation=Augmentation(
        flips=False, jitter=0, hue=0, cell_share=0.25, swap_background=True, telltale_score=0.9
    ),
    warm_up=replace(_QUICK_LEARNING, epochs=0),
    main=_QUICK_LEARNING,
    projection=Projection(every=0, anywhere=False),
    last_layer=LastLayer(
        "l-bfgs", passes=100, rate=1e-3, sparsity_weight=1e-4, start_weight=2, anchor_weight=1e-3
    ),
)

BEST = replace(
    QUICK,
    encoder=replace(QUICK.encoder, windows=1, blocks=(12,)),
    close_ups=CloseUps(
        size=168,
        views=2,
        epochs=4,
        least_steps=30,
        tuned_blocks=6,
        rate=3e-5,
        token_share=0.66,
        zoom=0.2,
        colour=0.4,
    ),
    head=replace(QUICK.head, top_k=64),
    losses=replace(QUICK.losses, diversity_weight=1, distillation_weight=10),
    main=replace(_QUICK_LEARNING, epochs=5),
    augmentation=replace(QUICK.augmentation, cell_share=1, swap_background=False),
)

_PAPER_LEARNING = Learning(
    epochs=16,
    backbone_rate=2e-4,
    add_on_rate=3e-3,
    prototype_rate=3e-3,
    weight_decay=1e-3,
    decoupled_decay=False,
    schedule="steps",
)
PAPER = Recipe(
    mask_loss=True,
    batch_size=75,
    least_steps=1,
    spreading=False,
    encoder=Encoder("resnet18", frozen=False, size=224, windows=1, blocks=()),
    head=Head(prototypes_per_class=9, depth=256, top_k=28, standardise=False),
    losses=Losses(
        cluster_weight=0.8,
        separation_weight=0.08,
        mask_weight=1e-3,
        remembering_weight=0.02,
        forgetting_weight=0,
        examples_per_step=5,
    ),
    augmentation=Augmentation(
        flips=True, jitter=0.4, hue=0.1, cell_share=1, swap_background=False, telltale_score=0.9
    ),
    warm_up=replace(
        _PAPER_LEARNING, epochs=5, backbone_rate=0, add_on_rate=2e-3, schedule="constant"
    ),
    main=_PAPER_LEARNING,
    projection=Projection(every=5, anywhere=True),
    last_layer=LastLayer(
        "adam", passes=10, rate=1e-3, sparsity_weight=1e-4, start_weight=1, anchor_weight=0
    ),
)
