"""A trained model as one folder, which explains images without its data set."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ml.close_ups.inputs import CloseUpInputs
from ml.grid import IN_LESION_SHARE
from ml.inputs import Inputs
from ml.networks import load_network, load_tuned, save_network
from ml.prototypes.card import MAPS_FILE, Match, ModelCard, Prototype
from ml.prototypes.network import PrototypeNetwork
from ml.prototypes.recipes import Recipe
from ml.prototypes.scores import Scores
from ml.prototypes.scoring import Scorer
from ml.samples import Sample

NEAREST_PATCHES = 8
# Heat maps saturate at a match that only this share of training images beats.
_STRONG_MATCH = 0.05


@dataclass(frozen=True)
class Model:
    """A finished model, and the images that it learnt from."""

    recipe: Recipe
    classes: Sequence[str]
    scorer: Scorer
    train: Sequence[Sample]
    sources: Sequence[tuple[int, int]]
    """The row in `train` and the cell that each prototype is."""
    weights: list[list[float]]


def load_scorer(bundle: Path, inputs: Inputs) -> Scorer:
    card = ModelCard.load(bundle)
    if close_ups := card.recipe.close_ups:
        inputs = CloseUpInputs(inputs, close_ups, load_tuned(bundle))
    backbone = inputs.part_to_train(pretrained=False)
    network = PrototypeNetwork(card.recipe, backbone, len(card.prototypes))
    return Scorer(load_network(network, bundle, inputs.compute), inputs, card.recipe.head.top_k)


def save_bundle(model: Model, scores: Scores, bundle: Path) -> ModelCard:
    """Write a model, given the `scores` of its training images."""
    bundle.mkdir(parents=True, exist_ok=True)
    scorer, samples = model.scorer, model.train
    cell_count = model.recipe.encoder.grid.cells
    maps = np.zeros((len(model.sources), 1 + NEAREST_PATCHES, cell_count), np.float32)

    prototypes = []
    for index, (source_row, source_cell) in enumerate(model.sources):
        peaks = scores.peak_similarity[:, index]
        rows = [source_row, *_nearest_lesions(samples, peaks, samples[source_row])]
        cells = [source_cell, *scores.peak[rows[1:], index].tolist()]
        shown = [samples[row] for row in rows]
        maps[index, : len(rows)] = scorer.look_at([each.image for each in shown])[1][:, index]
        shares = scorer.inputs.lesion_shares(shown)
        prototype = Prototype(
            id=index + 1,
            class_name=model.classes[shown[0].label],
            heat_scale=(
                float(np.median(scores.mean_similarity[:, index])),
                float(np.quantile(np.delete(peaks, source_row), 1 - _STRONG_MATCH)),
            ),
            matches=[
                Match(
                    image_id=sample.id,
                    image=sample.name,
                    cell=cell,
                    similarity=float(maps[index, rank, cell]),
                    in_lesion=bool(shares[rank, cell] >= IN_LESION_SHARE) if sample.mask else None,
                )
                for rank, (sample, cell) in enumerate(zip(shown, cells, strict=True))
            ],
        )
        shutil.copyfile(shown[0].image.path, bundle / prototype.source_file)
        prototypes.append(prototype)

    save_network(scorer.network, bundle, scorer.inputs.tuned)
    np.save(bundle / MAPS_FILE, maps)
    classes = list(model.classes)
    card = ModelCard(model.recipe, classes, prototypes, model.weights, offset=[0.0] * len(classes))
    card.save(bundle)
    return card


def _nearest_lesions(samples: Sequence[Sample], peaks: np.ndarray, source: Sample) -> list[int]:
    """The best-matching image of each of the nearest other lesions of the source's class."""
    best: dict[int, int] = {}
    for row in np.argsort(-peaks, kind="stable").tolist():
        sample = samples[row]
        if sample.label == source.label and sample.lesion != source.lesion:
            best.setdefault(sample.lesion, row)
        if len(best) == NEAREST_PATCHES:
            break
    return list(best.values())
