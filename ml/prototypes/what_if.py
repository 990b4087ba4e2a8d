"""A trained model with prototypes switched off or swapped, and its last layer fitted again."""

import copy
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from ml.metrics import Floats
from ml.prototypes import equations
from ml.prototypes.bundle import Model
from ml.prototypes.card import ModelCard
from ml.prototypes.last_layer import fit_last_layer
from ml.prototypes.scores import Scores
from ml.prototypes.scoring import Scorer, scores_of
from ml.samples import Sample

Place = tuple[int, int]
"""A training image's id, and a cell."""
Edits = Mapping[int, Place | None]
"""By prototype id: the patch that takes its place, or None to switch it off."""

_CHUNK = 64


class WhatIf:
    def __init__(
        self,
        card: ModelCard,
        scorer: Scorer,
        train: Sequence[Sample],
        val: Sequence[Sample],
        scores: Scores,
        scratch: Path,
    ) -> None:
        """`scores` are the model's own, for `train` and then `val`."""
        self._card, self._scorer, self._train = card, scorer, train
        self._samples = [*train, *val]
        self._rows = {sample.id: row for row, sample in enumerate(train)}
        self._labels = torch.tensor([sample.label for sample in train])
        self._embedded = 0
        self._lesion_shares = torch.empty(len(self._samples), card.grid.cells)
        # On disk, the size of every image's embedding does not matter.
        with tempfile.TemporaryFile(dir=scratch) as file:
            shape = *self._lesion_shares.shape, card.recipe.head.depth
            self._cells = torch.from_numpy(np.memmap(file, np.float32, "w+", shape=shape))
        self._columns = {
            place: (scores.similarity[:, index], scores.outside[:, index])
            for index, place in self._places({}).items()
        }

    def on_validation(self, edits: Edits) -> dict[str, Floats]:
        """The `weights` before calibration, and each image's `similarity` and share `outside`."""
        similarity, outside = (each[len(self._train) :] for each in self._table(edits))
        return {"weights": self._refit(edits), "similarity": similarity, "outside": outside}

    def model(self, edits: Edits) -> Model:
        places, network = self._places(edits), copy.deepcopy(self._scorer.network)
        vectors = [
            self._vector(place) if index + 1 in edits else network.prototypes[index]
            for index, place in places.items()
        ]
        network.prototypes = nn.Parameter(torch.stack(vectors))
        return Model(
            self._card.recipe,
            self._card.classes,
            Scorer(network, self._scorer.inputs, self._card.recipe.head.top_k),
            self._train,
            sources=[(self._rows[image_id], cell) for image_id, cell in places.values()],
            weights=self._refit(edits).tolist(),
        )

    def prepare_a_little(self) -> bool:
        """Embed a few more images, which a swap needs, and say whether any are left."""
        rows = slice(self._embedded, self._embedded + _CHUNK)
        if samples := self._samples[rows]:
            self._cells[rows] = self._scorer.embed([sample.image for sample in samples]).cpu()
            self._lesion_shares[rows] = self._scorer.inputs.lesion_shares(samples)
            self._embedded += len(samples)
        return self._embedded < len(self._samples)

    def _places(self, edits: Edits) -> dict[int, Place]:
        """Of the prototypes that remain, by their index in the card."""
        places = (
            edits.get(prototype.id, (prototype.source.image_id, prototype.source.cell))
            for prototype in self._card.prototypes
        )
        return {index: place for index, place in enumerate(places) if place}

    def _table(self, edits: Edits) -> tuple[Floats, Floats]:
        similarity, outside = zip(*map(self._column, self._places(edits).values()), strict=True)
        return np.stack(similarity, axis=1), np.stack(outside, axis=1)

    def _refit(self, edits: Edits) -> Floats:
        card, remaining = self._card, list(self._places(edits))
        weights = torch.from_numpy(card.learnt_weights).float()[:, remaining].contiguous()
        if edits:
            names = np.array([card.prototypes[index].class_name for index in remaining])
            own = torch.from_numpy(np.array(card.classes)[:, None] == names)
            similarity = torch.from_numpy(self._table(edits)[0][: len(self._train)])
            random = torch.Generator().manual_seed(0)
            weights = fit_last_layer(card.recipe, own, weights, similarity, self._labels, random)
        return weights.numpy()

    def _vector(self, place: Place) -> Tensor:
        image_id, cell = place
        return self._scorer.embed([self._train[self._rows[image_id]].image])[0, cell]

    def _column(self, place: Place) -> tuple[Floats, Floats]:
        if place not in self._columns:
            while self.prepare_a_little():
                pass
            distances = equations.exact_distances(self._cells, self._vector(place).cpu()[None])
            scores, _ = scores_of(distances, self._lesion_shares, self._card.recipe.head.top_k)
            self._columns[place] = scores.similarity[:, 0], scores.outside[:, 0]
        return self._columns[place]
