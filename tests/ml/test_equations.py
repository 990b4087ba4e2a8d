"""Each equation against a plain version written from the paper."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from ml.prototypes import equations

IMAGES, SIDE, DEPTH, PER_CLASS = 3, 7, 5, 2
seeds = st.integers(0, 2**31)


class Case:
    def __init__(self, seed, classes=3):
        random = torch.Generator().manual_seed(seed)
        self.cells = torch.rand(IMAGES, SIDE**2, DEPTH, generator=random, dtype=torch.double)
        self.prototypes = torch.rand(
            classes * PER_CLASS, DEPTH, generator=random, dtype=torch.double
        )
        self.labels = torch.randint(classes, (IMAGES,), generator=random).tolist()
        self.classes = [j // PER_CLASS for j in range(len(self.prototypes))]
        self.own = torch.tensor([[c == y for c in self.classes] for y in self.labels])
        self.distances = equations.quick_distances(self.cells, self.prototypes)
        self.random = random

    def plain_distances(self, i, j):
        return [math.dist(z, self.prototypes[j].tolist()) for z in self.cells[i].tolist()]


def plain_similarity(distance):
    return math.log((distance + 1) / (distance + 1e-4))


@given(seeds, st.integers(1, SIDE**2))
def test_pooled_similarity_is_the_mean_of_the_top_k(seed, k):
    case = Case(seed)
    for measure in (equations.quick_distances, equations.exact_distances):
        nearest, _ = equations.nearest_cells(measure(case.cells, case.prototypes), k)
        pooled = equations.pooled_similarity(nearest)
        for i in range(IMAGES):
            for j in range(len(case.prototypes)):
                best = sorted(map(plain_similarity, case.plain_distances(i, j)))[-k:]
                assert pooled[i, j].item() == pytest.approx(sum(best) / k)


@given(seeds, st.integers(1, SIDE**2), st.integers(2, 4))
def test_cluster_and_separation(seed, k, classes):
    case = Case(seed, classes)

    def plain(own):
        return sum(
            min(
                sum(sorted(case.plain_distances(i, j))[:k]) / k
                for j, class_ in enumerate(case.classes)
                if (class_ == label) == own
            )
            for i, label in enumerate(case.labels)
        )

    nearest, _ = equations.nearest_cells(case.distances, k)
    assert equations.cluster_loss(nearest, case.own).item() == pytest.approx(plain(True) / IMAGES)
    assert equations.separation_loss(nearest, case.own).item() == pytest.approx(
        -plain(False) / IMAGES
    )


def test_sparsity_counts_only_weights_to_other_classes():
    weights = torch.tensor([[5.0, -2.0], [0.5, 7.0]])
    assert equations.sparsity_loss(weights, torch.eye(2).bool()) == 2.5


@given(seeds)
def test_mask_loss_equals_scaling_every_map_up_to_224(seed):
    case = Case(seed)
    masks = (
        torch.rand(IMAGES, 224, 224, generator=case.random) < torch.linspace(0, 1, 224)
    ).double()
    total = 0
    for i, label in enumerate(case.labels):
        for j in (j for j, class_ in enumerate(case.classes) if class_ == label):
            values = [plain_similarity(distance) for distance in case.plain_distances(i, j)]
            activation = torch.tensor(values).view(1, SIDE, SIDE)
            total += (
                (masks[i] * torch.nn.functional.adaptive_avg_pool2d(activation, 224)).norm().item()
            )

    background = torch.nn.functional.avg_pool2d(masks, 224 // SIDE).flatten(1)
    loss = equations.mask_loss(case.distances, background, case.own)
    assert loss.item() == pytest.approx(75 * total / IMAGES, rel=1e-5)


@given(seeds)
def test_remembering_loss(seed):
    case = Case(seed)
    plain = sum(
        plain_similarity(case.plain_distances(i, j)[0])
        for i, label in enumerate(case.labels)
        for j, class_ in enumerate(case.classes)
        if class_ == label
    )
    loss = equations.remembering_loss(case.cells[:, 0], case.prototypes, case.own)
    assert loss.item() == pytest.approx(-plain / IMAGES)


@given(seeds)
def test_forgetting_loss_counts_the_prototypes_of_every_class(seed):
    case = Case(seed)
    plain = sum(
        plain_similarity(case.plain_distances(i, j)[0])
        for i in range(IMAGES)
        for j in range(len(case.classes))
    )
    loss = equations.forgetting_loss(case.cells[:, 0], case.prototypes)
    assert loss.item() == pytest.approx(plain / IMAGES)


def test_gradients_are_finite_on_a_prototypes_own_patch_and_with_no_background():
    cells = torch.rand(1, 4, 8, generator=torch.Generator().manual_seed(0))
    prototypes = cells[0, :2].clone().requires_grad_()
    own = torch.ones(1, 2, dtype=torch.bool)
    masked = equations.mask_loss(
        equations.quick_distances(cells, prototypes), torch.zeros(1, 4), own
    )
    (masked + equations.remembering_loss(cells[:, 0], prototypes, own)).backward()
    assert masked == 0
    assert prototypes.grad.isfinite().all()


def test_exact_distance_to_a_prototypes_own_patch_is_zero():
    cells = torch.rand(1, 256, 512, generator=torch.Generator().manual_seed(0))
    assert (equations.exact_distances(cells, cells[0, :40])[0].diagonal() == 0).all()
