import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from ml.grid import Grid
from ml.images import read_image
from ml.inputs import Inputs
from ml.lessons import find_lessons
from ml.prototypes.presets import QUICK
from ml.samples import File
from ml.spreading import guess as guessing
from ml.spreading.guess import Answers, Guess
from ml.spreading.questions import Pool, questions
from ml.spreading.survey import Survey
from ml.spreading.surveying import survey_of
from tests import drawn
from tests.ml.small import COMPUTE, SMALL_QUICK, score

GRID = QUICK.encoder.grid
MIDDLE, SKIN = 8 * 16 + 8, (0, 30, 97, 223, 247)
NO_MASK_LOSS = replace(SMALL_QUICK, mask_loss=False, least_steps=QUICK.least_steps)
seeds = st.integers(0, 2**31)


@pytest.fixture(scope="module")
def inputs(cache):
    return Inputs(QUICK.encoder, COMPUTE, cache)


@pytest.fixture(scope="module")
def survey(inputs, samples):
    return survey_of(inputs, samples)


@pytest.fixture(scope="module")
def masks(inputs, samples):
    return inputs.lesion_shares(samples).numpy()


def random_case(seed, count=30):
    random = np.random.default_rng(seed)
    survey = Survey(random.normal(0, 0.3, (6, 64, 20)).astype(np.float16), None, None)
    places = [divmod(place, 64) for place in random.permutation(6 * 64)[:count].tolist()]
    return survey, places, Answers.listed((*place, n % 2) for n, place in enumerate(places))


def decided(samples, *, keep=True, discard=True):
    """The middle of every third image kept, and skin of its neighbour discarded."""
    given = list(samples)
    for turn, row in enumerate(range(0, len(samples), 3)):
        skin = (GRID.box(SKIN[turn % len(SKIN)]),) * discard
        given[row] = replace(samples[row], kept=(GRID.box(MIDDLE),) * keep)
        given[row + 1] = replace(samples[row + 1], discarded=skin, not_lesion=skin)
    return given


@given(seeds)
def test_the_guess_is_scikit_learns_gaussian_process(seed):
    survey, _, answers = random_case(seed)
    cells = survey.describe(np.array([0]))[0]
    kernel = kernels.RBF(guessing.LENGTH) + kernels.ConstantKernel(guessing.LEVEL_VARIANCE)
    plain = GaussianProcessRegressor(kernel, alpha=guessing.NOISE_VARIANCE, optimizer=None).fit(
        survey.describe_cells(answers.rows, answers.cells), np.where(answers.is_lesion, 1, -1)
    )
    mean, covariance = plain.predict(cells, return_cov=True)

    guess = Guess(survey, answers)

    rows, each_cell = np.divmod(np.arange(survey.looks[..., 0].size), survey.grid.cells)
    whole = survey.describe(np.arange(len(survey.looks))).reshape(len(rows), -1)
    assert survey.describe_cells(rows, each_cell) == pytest.approx(whole, abs=1e-4)
    explained = guess.explained(guess.prior(cells))
    assert guess.mean(cells) == pytest.approx(mean, abs=1e-4)
    assert guessing.covariance(cells, cells) - explained @ explained.T == pytest.approx(
        covariance, abs=1e-4
    )


@given(seeds, st.integers(0, 40))
def test_questions_never_share_a_window_with_an_answer_or_each_other(seed, count):
    survey, places, answers = random_case(seed, count)
    grid, pool = (
        Grid(8, 2),
        Pool.draw(survey, np.arange(6) % 2, np.zeros((6, 1), dtype=int), None, [seed]),
    )

    asked = list(itertools.islice(questions(Guess(survey, answers), pool, grid, places), 20))

    windows = {(row, grid.window(cell)) for row, cell in asked}
    assert len(windows) == 20
    assert not windows & {(row, grid.window(cell)) for row, cell in places}


def test_chosen_questions_teach_more_than_random_ones(survey, masks):
    truth, rows = masks >= 0.25, np.arange(len(masks))
    pool = Pool.draw(survey, rows // 10, np.zeros((len(masks), 1), dtype=int), None, [0])

    def guess_from(places):
        return Guess(survey, Answers.listed((*place, truth[place]) for place in places))

    def mistakes(places):
        return ((guess_from(places).heeded(rows) >= 0.25) != truth).mean()

    chosen = []
    for _ in range(40):
        chosen.append(next(questions(guess_from(chosen), pool, GRID, chosen)))
    drawn_places = list(zip(pool.rows, pool.cells, strict=True))
    by_chance = [mistakes(drawn_places[start : start + 40]) for start in range(0, 400, 40)]
    assert mistakes(chosen) < min(0.08, np.mean(by_chance))


@pytest.mark.parametrize("keep", [True, False], ids=["with keeps", "only discards"])
def test_a_few_discards_spread_to_the_skin_of_every_image(samples, survey, masks, keep):
    answers = Answers.of(decided(samples, keep=keep), GRID)
    heeded = Guess(survey, answers).heeded(np.arange(len(samples)))
    assert (heeded[masks == 0] < 0.25).mean() > 0.85
    assert (heeded[masks == 1] >= 0.25).mean() > 0.95


def test_with_masks_a_discarded_mark_inside_the_lesion_spreads_and_the_lesion_stays(
    samples, masks, inputs, tmp_path
):
    marked = list(samples)
    for row in range(0, len(samples), 3):
        image = read_image(samples[row].image.path)
        image = image.resize((224, 224))
        image.paste("lime", (112, 112, 140, 140))
        marked[row] = replace(
            samples[row], image=File.at(drawn.save(image, tmp_path / f"{row}.png"))
        )
    mark = [MIDDLE, MIDDLE + 1, MIDDLE + 16, MIDDLE + 17]
    answers = Answers.listed(
        (row, cell, False) for row, cell in zip((0, 6, 15, 27), mark, strict=True)
    )

    heeded = Guess(survey_of(inputs, marked), answers, masks).heeded(np.arange(len(samples)))

    assert heeded[[3, 9, 12, 18, 21, 24]][:, mark].mean() < 0.15
    assert (heeded[1::3][masks[1::3] == 1] > 0.5).all()
    assert not heeded[masks == 0].any()


def test_spreading_moves_the_evidence_into_the_lesion_with_no_mask(samples, survey, train):
    unmasked = [replace(sample, mask=None) for sample in decided(samples)]

    def outside(recipe):
        return score(train(recipe, unmasked, survey=survey).scorer, samples).outside.mean()

    assert outside(NO_MASK_LOSS) < outside(replace(NO_MASK_LOSS, spreading=False)) - 0.05


def test_forgetting_pushes_prototypes_away_from_discarded_patches(samples, train):
    def similarity_there(weight):
        losses = replace(QUICK.losses, forgetting_weight=weight)
        recipe = replace(SMALL_QUICK, mask_loss=False, losses=losses)
        given = [replace(samples[0], not_lesion=(GRID.box(MIDDLE),)), *samples[1:]]
        return train(recipe, given).scorer.look_at([samples[0].image])[1][0, :, MIDDLE].mean()

    assert similarity_there(0.09) < similarity_there(0) - 0.02


def test_training_copes_when_the_lesions_themselves_are_discarded(samples, survey, train):
    boxes = (GRID.box(MIDDLE),)
    given = [replace(sample, discarded=boxes, not_lesion=boxes) for sample in samples]
    model = train(replace(SMALL_QUICK, mask_loss=False), given, survey=survey)
    assert len(model.sources) == 6
    assert MIDDLE not in {cell for _, cell in model.sources}


@pytest.mark.parametrize("has_masks", [True, False])
def test_lessons_show_what_they_claim(samples, masks, has_masks):
    given = [replace(sample, mask=sample.mask if has_masks else None) for sample in samples]
    rows = {sample.id: row for row, sample in enumerate(samples)}
    shares = {each.topic: masks[rows[each.image_id], each.cell] for each in find_lessons(given)}
    assert shares.keys() == {"lesion", "border", "skin"}
    assert shares["skin"] == 0 < shares["border"] < shares["lesion"] == 1


def test_a_saved_survey_comes_back_the_same(tmp_path):
    random = np.random.default_rng(0)
    looks, axes = random.normal(size=(3, 9, 5)), random.normal(size=(5, 7)).astype(np.float32).T
    Survey(looks.astype(np.float16), axes, axes[0]).save(tmp_path / "survey")
    found = Survey.load(tmp_path / "survey")
    np.testing.assert_array_equal(found.looks, looks.astype(np.float16))
    np.testing.assert_array_equal(found.axes, axes)
