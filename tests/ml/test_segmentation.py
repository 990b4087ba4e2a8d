from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageFilter

from ml.folders import samples_in
from ml.images import read_mask
from ml.inputs import Inputs
from ml.progress import silent
from ml.samples import File
from ml.segmentation.doubts import dice, doubts_about
from ml.segmentation.learning import soft_dice
from ml.segmentation.outlines import outline_of
from ml.segmentation.segmenter import SHIPPED_FILE, Segmenter
from ml.settings import OUTLINING
from tests import drawn
from tests.ml.small import COMPUTE

ROWS, COLUMNS = np.indices((200, 260))


def disc(row, column, radius):
    return np.hypot(ROWS - row, COLUMNS - column) < radius


def mean_dice(segmenter, samples):
    pairs = zip(segmenter.outlines([each.image for each in samples]), samples, strict=True)
    return np.mean([outline.dice_with(read_mask(each.mask.path)) for outline, each in pairs])


@given(arrays(bool, (2, 5, 6)))
def test_dice_is_twice_the_overlap_over_both_areas(masks):
    first, second = (set(zip(*mask.nonzero(), strict=True)) for mask in masks)
    overlap, areas = 2 * len(first & second), len(first) + len(second)
    assert dice(*masks) == pytest.approx(overlap / areas if areas else 1)
    soft = soft_dice(*torch.tensor(masks, dtype=torch.float)[:, None])
    assert float(soft) == pytest.approx((overlap + 1) / (areas + 1))


@pytest.mark.parametrize(
    ("mask", "uncertainty", "flaws"),
    [
        (disc(100, 130, 60), 0.02, []),
        (disc(100, 130, 0), 0, ["empty"]),
        (disc(100, 130, 160), 0, ["whole image"]),
        (disc(50, 50, 25) | disc(150, 60, 25) | disc(100, 200, 25), 0, ["ragged"]),
        (disc(100, 130, 60), 0.2, ["uncertain"]),
    ],
)
def test_a_doubtful_mask_says_why_and_ranks_first(mask, uncertainty, flaws):
    doubts = doubts_about(mask, uncertainty)
    assert (doubts.flaws, doubts.rank >= 1) == (flaws, bool(flaws))


def test_an_outline_has_no_specks_and_no_holes():
    lesion = disc(100, 130, 60)
    found = (lesion & ~disc(100, 130, 10)) | disc(15, 15, 6)
    outline = outline_of(np.where(found, 8, -8).astype(np.float32))
    assert np.array_equal(outline.mask((260, 200)), lesion)


def test_the_shipped_head_outlines_real_lesions_that_it_never_saw(real_data):
    segmenter = Segmenter(Inputs(OUTLINING, COMPUTE))
    test = samples_in(real_data / "ham10000", "test")[::25]
    (seen, *_) = samples_in(real_data / "ham10000", "val", ["df"])
    assert SHIPPED_FILE.stat().st_size < 2_000_000
    assert segmenter.has_seen(seen)
    assert segmenter.has_seen(replace(test[0], name=f"{seen.name}.png"))
    assert not any(map(segmenter.has_seen, test))
    assert mean_dice(segmenter, test) > 0.88


def test_it_learns_how_a_data_set_draws_its_masks(samples, cache, tmp_path):
    def drawn_wide(sample):
        wide = Image.open(sample.mask.path).filter(ImageFilter.MaxFilter(13))
        return replace(sample, mask=File.at(drawn.save(wide, tmp_path / f"{sample.name}.png")))

    wide = list(map(drawn_wide, samples))
    segmenter = Segmenter(Inputs(OUTLINING, COMPUTE, cache))
    before = mean_dice(segmenter, wide[::5])
    segmenter.learn([each for each in wide if each not in wide[::5]], silent)
    assert mean_dice(segmenter, wide[::5]) > before + 0.03
