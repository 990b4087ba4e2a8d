import collections
import statistics
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ml.folders import samples_in
from ml.images import read_mask
from ml.patterns import bias, classifier, tiles
from ml.patterns.clustering import centres_of, cluster, compactness
from ml.patterns.learning import Tiles, embed, train_network, turned_and_zoomed
from ml.patterns.methods import METHODS
from ml.patterns.statistics import compare, holm
from ml.patterns.table import TileTable
from ml.patterns.tiles import PAPER_TILING
from ml.progress import Stage, silent
from tests.ml.small import COMPUTE


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


def table_of(images, labels):
    return TileTable(
        np.array(images), np.array(labels), np.array(images), np.zeros((len(images), 4))
    )


def test_tile_counts_are_those_of_table_s1(real_data):
    samples = samples_in(real_data / "ham10000", None, ["df", "vasc"])
    counts = collections.Counter()
    for each in samples:
        counts[each.label] += len(
            tiles.lesion_tiles(read_mask(each.mask.path), (600, 450), PAPER_TILING)
        )
    assert counts == {0: 825, 1: 432}


def test_a_larger_copy_of_an_image_has_the_same_tiles():
    mask = np.zeros((45, 60), bool)
    mask[5:38, 8:50] = True
    small, large = (
        tiles.lesion_tiles(mask, size, PAPER_TILING) for size in ((120, 90), (6000, 4500))
    )
    assert small == large != []


def test_colour_constancy_is_shades_of_gray():
    pixels = np.random.default_rng(0).integers(0, [220, 150, 120], (30, 40, 3)).astype(np.uint8)
    light = np.mean(pixels.astype(float) ** 6, axis=(0, 1)) ** (1 / 6)
    plain = pixels / (light / np.linalg.norm(light) * np.sqrt(3))
    ours = np.asarray(tiles.with_constant_colour(Image.fromarray(pixels)))
    assert np.abs(ours - plain).max() <= 0.5


@given(st.integers(0, 1000), st.integers(2, 6))
def test_w_agrees_with_a_plain_loop(seed, k):
    random = np.random.default_rng(seed)
    vectors, centres = unit(random.normal(size=(25, 5))), unit(random.normal(size=(k, 5)))
    images, members = np.sort(random.integers(7, size=25)), random.integers(k, size=25)
    terms = []
    for image in set(images):
        rows = [row for row in range(25) if images[row] == image]
        used = sorted({members[row] for row in rows})
        middle = sum(centres[each] for each in used) / len(used)
        distances = sum(1 - middle @ vectors[row] / np.linalg.norm(middle) for row in rows)
        terms.append(len(used) / min(k, len(rows)) * float(distances))
    assert compactness(vectors, images, members, centres) == pytest.approx(
        statistics.mean(terms), rel=1e-4
    )


def test_planted_patterns_are_found_at_the_elbow():
    random, truth = np.random.default_rng(0), np.arange(400) % 8
    vectors = unit(np.eye(16)[truth] + random.normal(0, 0.05, (400, 16)))
    found = cluster(vectors, np.arange(400) % 40, seed=0)
    members = found.members[7]
    assert found.k("elbow") == 8
    assert len(set(zip(members, truth, strict=True))) == len(set(members)) == 8
    assert found.inertia[7] == pytest.approx(
        (1 - (vectors * centres_of(vectors, members, 8)[members]).sum(1)).sum(), rel=1e-3
    )
    assert (np.diff(found.inertia) <= 1e-4).all()


@pytest.mark.parametrize("count", [1, 2, 30])
def test_identical_tiles_have_no_elbow(count):
    found = cluster(unit(np.ones((count, 4))), np.arange(count), seed=0)
    assert (found.chosen[0], found.k("elbow")) == (0, found.k("compactness"))


def test_balanced_frequencies_let_a_rare_class_win_its_cluster():
    members = np.array([0] * 10 + [1] * 4)
    learnt = table_of(range(14), [0] * 13 + [1]), np.eye(2, dtype=np.float32)[members]
    scored = table_of([20, 20, 20, 21], [0, 0, 0, 1]), np.eye(2, dtype=np.float32)[[0, 0, 1, 1]]
    raw, balanced = (
        classifier.score("ab", learnt, members, scored, balanced=each) for each in (False, True)
    )
    assert (raw.confusion, raw.mean_recall.value) == ([[1, 0], [1, 0]], 0.5)
    assert (balanced.confusion, balanced.mean_recall.value) == ([[1, 0], [0, 1]], 1)


def test_the_papers_counts_give_its_means_intervals_and_p_value():
    vgg = np.array([[23, 24, 28, 11, 25, 41, 21], [13, 10, 16, 14, 14, 14, 13]], float)
    paired = compare(vgg, vgg / 100)["clusters"]
    assert list(vars(paired.elbow).values()) == pytest.approx([24.7, 16.4, 33], abs=0.06)
    assert list(vars(paired.compactness).values()) == pytest.approx([13.4, 11.8, 15.1], abs=0.06)
    assert (paired.test, round(paired.p, 2)) == ("t-test", 0.03)
    assert holm(np.array([0.04, 0.01, 0.03])) == pytest.approx([0.06, 0.03, 0.06])


def test_bias_counts_images_and_not_tiles():
    table = table_of([0, 0, 0, 0, 1, 1, 2, 3, 3], [0, 0, 0, 0, 0, 0, 1, 1, 1])
    first, *_ = bias.ranked(table, np.array([2, 2, 2, 0, 0, 0, 1, 0, 1]))
    assert first == bias.Bias(cluster=1, label=1, share=1, others=0)


def test_augmentation_gives_all_eight_turns_of_a_tile():
    tile = torch.zeros(16, 16, 3)
    tile[1:5, 5:8] = 255
    moved = turned_and_zoomed(tile.expand(200, -1, -1, -1), torch.Generator().manual_seed(0))[
        ..., 0
    ]
    axis = torch.arange(16) - 7.5
    ys, xs = moved.sum(2) @ axis, moved.sum(1) @ axis
    assert (
        len(
            {(bool(y > 0), bool(x > 0), bool(abs(y) > abs(x))) for y, x in zip(ys, xs, strict=True)}
        )
        == 8
    )


def test_the_autoencoder_learns_to_redraw_tiles():
    method, curves = replace(METHODS["autoencoder"], epochs=12, batch_size=4), []
    pixels = (
        np.random.default_rng(0)
        .integers(255, size=(8, 1, 1, 3))
        .astype(np.uint8)
        .repeat(32, 1)
        .repeat(32, 2)
    )
    some = Tiles(method, pixels, np.zeros(8, int), np.arange(8), COMPUTE)

    def report(phase, fraction, seconds_left=None, so_far=()):
        curves[:] = so_far

    network = train_network(some, some, 1, 0, report, None)
    assert curves[-1]["validation_loss"] < 0.8 * curves[0]["validation_loss"]
    assert np.linalg.norm(
        embed(network, pixels, COMPUTE, Stage(silent, "", 8)), axis=1
    ) == pytest.approx(1, abs=1e-3)
