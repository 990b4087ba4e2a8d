import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ml.cache import Cache
from ml.close_ups.cutting import FILLED, SIDE, close_up, lesion_and_shown
from ml.close_ups.inputs import CloseUpInputs, cell_weights
from ml.close_ups.tuning import moved, recoloured
from ml.close_ups.viewer import Viewer
from ml.fit import Checkpoints
from ml.inputs import Inputs
from ml.progress import silent
from ml.prototypes import equations
from ml.prototypes.bundle import save_bundle
from ml.prototypes.explanation import evidence_map
from ml.prototypes.pooling import BLANK, pooled_shares
from tests.ml.small import COMPUTE, SMALL_BEST, score

seeds = st.integers(0, 2**31)


def odds_of_disc(x, y, radius):
    rows, columns = (np.indices((64, 64)) + 0.5) / 64
    return (50 * (radius - np.hypot(columns - x, rows - y))).astype(np.float32)


def noise(seed, size):
    pixels = np.random.default_rng(seed).integers(256, size=(*size[::-1], 3), dtype=np.uint8)
    return Image.fromarray(pixels)


@given(
    st.floats(0, 1),
    st.floats(0, 1),
    st.floats(0.05, 0.3),
    st.integers(60, 400),
    st.integers(60, 400),
)
def test_nothing_beyond_the_rim_reaches_a_close_up(x, y, radius, width, height):
    odds, size = odds_of_disc(x, y, radius), (width, height)
    shown = Image.fromarray(lesion_and_shown(odds, size)[1]).convert("L")
    shown = shown.resize(size, Image.Resampling.BILINEAR).point(lambda level: 255 * bool(level))
    image = noise(0, size)
    elsewhere = Image.composite(image, noise(1, size), shown)
    assert elsewhere != image
    assert np.array_equal(close_up(image, odds).pixels, close_up(elsewhere, odds).pixels)


@pytest.mark.parametrize("radius", [0.06, 0.15, 0.35])
def test_a_lesion_of_any_size_fills_the_same_share(radius):
    cut = close_up(noise(0, (600, 450)), odds_of_disc(0.45, 0.55, radius))
    assert cut.pixels[..., 3].mean() / 255 == pytest.approx(FILLED, abs=0.02)
    left, top, right, bottom = cut.frame
    assert 600 * (right - left) == pytest.approx(450 * (bottom - top))
    assert ((left + right) / 2, (top + bottom) / 2) == pytest.approx((0.45, 0.55), abs=0.01)


@pytest.mark.parametrize("size", [(600, 450), (1, 1), (20_000, 50)])
def test_with_no_lesion_the_whole_picture_is_shown(size):
    cut = close_up(noise(0, size), odds_of_disc(0.5, 0.5, -1))
    assert cut.pixels.shape == (SIDE, SIDE, 4)
    assert cut.cells_inside(16).all()


@given(st.floats(0, 0.4), st.floats(0, 0.4), st.floats(0.3, 0.6))
def test_a_cell_takes_the_tokens_at_its_own_place(left, top, width):
    centres = (torch.arange(14) + 0.5) / 14 * width
    places = torch.cartesian_prod(top + centres, left + centres)
    weights = cell_weights((left, top, left + width, top + width), 16, 14)
    found = weights @ places / weights.sum(1, keepdim=True)
    for cell, (y, x) in enumerate(found.tolist()):
        row, column = ((each + 0.5) / 16 for each in divmod(cell, 16))
        if abs(row - top - width / 2) < width / 4 > abs(column - left - width / 2):
            assert math.dist((y, x), (row, column)) < 0.01


@given(seeds, st.integers(1, 49), st.integers(1, 49))
def test_pooling_takes_the_same_share_of_the_cells_that_are_not_blank(seed, seen, k):
    random = torch.Generator().manual_seed(seed)
    cells, prototype = torch.rand(1, 49, 5, generator=random), torch.rand(1, 5, generator=random)
    cells[0, torch.randperm(49, generator=random)[seen:]] = BLANK
    distances = equations.exact_distances(cells, prototype)
    maps = equations.similarity(distances)[0].numpy()
    best_first = sorted(maps[0, cells[0, :, 0] < BLANK], reverse=True)
    plain = sum(best_first[math.floor(step * seen / 49)] for step in range(k)) / k

    pooled = equations.pooled_similarity(equations.nearest_cells(distances, k)[0])
    assert pooled.item() == pytest.approx(plain, rel=1e-4)
    assert pooled_shares(maps, k).sum() == pytest.approx(plain, rel=1e-4)


@given(seeds)
def test_diversity_loss(seed):
    random = torch.Generator().manual_seed(seed)
    similarity = torch.rand(9, 1, generator=random) + 0.4 * torch.rand(9, 4, generator=random)
    matrix = np.corrcoef(similarity.T)
    plain = sum(max(matrix[i, j] - equations.TOLERATED, 0) for i in range(4) for j in range(i)) / 4
    assert equations.diversity_loss(similarity).item() == pytest.approx(plain, abs=1e-4)


def test_augmentation_keeps_the_blank_blank():
    pixels = close_up(noise(0, (300, 200)), odds_of_disc(0.5, 0.5, 0.2)).pixels
    close_ups = torch.from_numpy(pixels).permute(2, 0, 1).float().expand(6, -1, -1, -1)
    random = torch.Generator().manual_seed(0)
    changed = recoloured(moved(close_ups, 84, 0.2, random), 0.4, random)
    assert (changed[:, :3] <= changed[:, 3:] + 0.01).all()
    assert changed[:, 3].mean() / 255 == pytest.approx(FILLED, abs=0.15)
    assert len(changed[:, 0].sum((1, 2)).unique()) == 6


def test_the_viewer_is_the_backbone_and_eight_views_make_it_turn_with_the_lesion():
    plain = Inputs(SMALL_BEST.encoder, replace(COMPUTE, dtype=torch.float32))
    viewer = Viewer(plain, replace(SMALL_BEST.close_ups, views=8)).eval().requires_grad_(False)
    pixels = torch.from_numpy(np.array(noise(0, (84, 84)).convert("RGBA")))
    every_token = viewer(pixels.permute(2, 0, 1)[None].float(), torch.arange(36)[None])
    assert torch.allclose(every_token, viewer.backbone(pixels[None, ..., :3]), atol=1e-3)

    upright, turned = (viewer.look(each)[1].view(6, 6, -1) for each in (pixels, pixels.rot90()))
    assert torch.allclose(upright.rot90(), turned, atol=1e-3)


def test_tuning_resumes_and_is_not_repeated(samples, cache, tmp_path):
    def tuned(cache, report, resume_from=None):
        plain = Inputs(SMALL_BEST.encoder, COMPUTE, cache)
        inputs = CloseUpInputs(plain, SMALL_BEST.close_ups, {})
        inputs.segmenter.inputs.cache = shared
        checkpoints = Checkpoints(tmp_path / "checkpoint", resume_from)
        return inputs.tuned_on(samples, 3, report, checkpoints).tuned

    def stop_in_second_epoch(phase, *_):
        if "epoch 2 " in phase:
            raise KeyboardInterrupt

    shared, own, phases = cache, Cache(tmp_path), []
    whole = tuned(shared, silent)
    with pytest.raises(KeyboardInterrupt):
        tuned(own, stop_in_second_epoch)
    resumed = tuned(own, lambda phase, *_: phases.append(phase), tmp_path / "checkpoint")
    assert "epoch 2 " in next(each for each in phases if "epoch" in each)
    assert {name.split(".")[3] for name in whole if name.startswith("backbone")} == {"2"}
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)
    assert tuned(None, silent, tmp_path / "checkpoint").keys() == whole.keys()
    assert tuned(own, lambda *_: pytest.fail("It was tuned again.")).keys() == whole.keys()


def test_points_come_from_inside_the_outline_and_no_prototype_from_outside(
    samples, train, tmp_path
):
    model = train(replace(SMALL_BEST, mask_loss=False), samples)
    scores = score(model.scorer, samples)
    card = save_bundle(model, scores, tmp_path / "bundle")
    assert all(each.source.in_lesion for each in card.prototypes)
    for sample in samples[::7]:
        points = evidence_map(card, model.scorer.look_at([sample.image])[1][0])
        inside = model.scorer.inputs.cut(sample.image).cells_inside(card.grid.side)
        assert points[inside].sum() > 0 == points[~inside].sum()
