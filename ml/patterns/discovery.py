"""The whole method: tiles, their vectors, clusters, and the figures about them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ml.cache import Cache
from ml.device import Compute
from ml.errors import InputError
from ml.fit import Checkpoints
from ml.metrics import Floats
from ml.networks import save_network
from ml.patterns import methods, statistics
from ml.patterns.classifier import score
from ml.patterns.clustering import CHOICES, Choice, cluster, unit_rows
from ml.patterns.learning import Tiles, embed, train_network
from ml.patterns.methods import Method
from ml.patterns.reading import Reader
from ml.patterns.results import SKIN, TOGETHER, VECTORS_FILE, Classifier, Figures, Group
from ml.patterns.table import TileTable
from ml.patterns.tiles import Tiling
from ml.progress import Report, Stage
from ml.samples import Sample

_SKIN_CLUSTERS, _SKIN_DIMENSIONS = 40, 48


@dataclass(frozen=True)
class Collection:
    """Images with masks."""

    classes: list[str]
    shown: Sequence[Sample]
    """Of every split: those in the atlas."""
    train: Sequence[Sample]
    val: Sequence[Sample]
    classifying: Sequence[Sample]
    """Those that give the classifier its clusters and frequencies."""
    scored: Sequence[Sample]
    skin: Sequence[Sample]
    """Those that are searched for bias."""


def reader_for(method: Method, compute: Compute, cache: Cache | None = None) -> Reader:
    return Reader(method.encoder if method.is_frozen else None, method.pixels, compute, cache)


@dataclass(frozen=True)
class Discovery:
    collection: Collection
    method: Method
    tiling: Tiling
    most_tiles: int | None
    """Of each class."""
    seed: int
    compute: Compute
    cache: Cache
    report: Report

    def run(self, folder: Path, checkpoints: Checkpoints) -> Figures:
        folder.mkdir(parents=True, exist_ok=True)
        classes = self.collection.classes
        everything, all_vectors = self._embedded(folder, checkpoints)
        shown, scored = self._shown(everything), everything.of_images(self.collection.scored)
        table, vectors = everything[shown], all_vectors[shown]
        np.save(folder / VECTORS_FILE, vectors.astype(np.float16))
        groups = self._cluster(table, vectors, folder)
        classifier = self._classify(
            groups[TOGETHER], vectors, (everything[scored], all_vectors[scored])
        )
        self._cluster_skin(folder)

        by_class = {name: groups[str(n)] for n, name in enumerate(classes) if str(n) in groups}
        ks = {name: {c: each.clusterings.k(c) for c in CHOICES} for name, each in by_class.items()}
        small = {n: {c: by_class[n].non_informative(k) for c, k in ks[n].items()} for n in ks}
        scored_images = len(np.unique(everything.images[scored]))
        return Figures(
            classes=classes,
            tiles={name: int((table.labels == n).sum()) for n, name in enumerate(classes)},
            clusters=ks,
            non_informative=small,
            without_elbow=[n for n, each in by_class.items() if not each.clusterings.chosen[0]],
            paired=statistics.compare(_pairs(ks), _pairs(small)),
            classifier=classifier,
            scored_images=scored_images,
            left_out={"with no tile": len(self.collection.scored) - scored_images},
        )

    def _cluster(self, table: TileTable, vectors: Floats, folder: Path) -> dict[str, Group]:
        parts = {str(label): table.labels == label for label in np.unique(table.labels)}
        parts[TOGETHER] = np.ones(len(table), bool)
        stage, groups = Stage(self.report, "Clustering", 2 * len(table)), {}
        for name, rows in parts.items():
            groups[name] = Group(table[rows], cluster(vectors[rows], table.images[rows], self.seed))
            groups[name].save(folder / name)
            stage.advance(int(rows.sum()))
        return groups

    def _classify(
        self, together: Group, vectors: Floats, scored: tuple[TileTable, Floats]
    ) -> dict[Choice, Classifier]:
        rows, clusterings = (
            together.table.of_images(self.collection.classifying),
            together.clusterings,
        )
        if not (len(scored[0]) and rows.any()):
            return {}
        learnt = together.table[rows], vectors[rows]
        if not rows.all():
            clusterings = cluster(learnt[1], learnt[0].images, self.seed)

        def scored_at(k: int) -> Classifier:
            given = self.collection.classes, learnt, clusterings.members[k - 1], scored
            return Classifier(k, score(*given, balanced=True), score(*given, balanced=False))

        return {choice: scored_at(clusterings.k(choice)) for choice in CHOICES}

    def _embedded(self, folder: Path, checkpoints: Checkpoints) -> tuple[TileTable, Floats]:
        collection, method, compute = self.collection, self.method, self.compute
        samples = list({each.id: each for each in (*collection.shown, *collection.scored)}.values())
        stage = Stage(self.report, "Cutting tiles", len(samples))
        table, inputs = reader_for(method, compute, self.cache).read(
            samples, self.tiling, stage, folder
        )
        train = Tiles(
            method, inputs, table.labels, np.flatnonzero(table.of_images(collection.train)), compute
        )
        if len(train.rows) < 2:
            raise InputError(
                "The training images give fewer than two tiles. Their lesions may be too small: "
                "lower the tile size or the lesion share."
            )
        val = replace(train, rows=np.flatnonzero(table.of_images(collection.val)))
        network = train_network(
            train, val, len(collection.classes), self.seed, self.report, checkpoints
        )
        save_network(network, folder)
        return table, embed(
            network, inputs, compute, Stage(self.report, "Describing each tile", len(table))
        )

    def _shown(self, table: TileTable) -> np.ndarray:
        rows = np.flatnonzero(table.of_images(self.collection.shown))
        mixed = np.random.default_rng(self.seed).permutation(rows)
        parts = (mixed[table.labels[mixed] == n] for n in range(len(self.collection.classes)))
        return np.sort(np.concatenate([each[: self.most_tiles] for each in parts]))

    def _cluster_skin(self, folder: Path) -> None:
        """On features that no label has shaped. Colour constancy would let the lesion tint them."""
        samples = self.collection.skin
        reader = Reader(
            methods.SKIN, methods.SKIN.pixels, self.compute, self.cache, constancy=False
        )
        stage = Stage(self.report, "Looking outside the lesions", len(samples))
        table, inputs = reader.read(samples, None, stage, folder)
        if len(table) > _SKIN_CLUSTERS:
            centred = inputs.astype(np.float32) - inputs.mean(axis=0, dtype=np.float32)
            vectors = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -_SKIN_DIMENSIONS:]
            clusterings = cluster(unit_rows(vectors), table.images, self.seed, _SKIN_CLUSTERS)
            Group(table, clusterings).save(folder / SKIN)


def _pairs(by_class: Mapping[str, Mapping[Choice, float]]) -> Floats:
    return np.array([[each[choice] for each in by_class.values()] for choice in CHOICES], float)
