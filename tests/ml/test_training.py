from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

from ml.augmentation import jitter_colours
from ml.cache import Cache
from ml.device import choose_compute
from ml.fit import rate_factor
from ml.inputs import Inputs
from ml.presets import PRESETS
from ml.prototypes.batches import TrainingBatches
from ml.prototypes.bundle import load_scorer, save_bundle
from ml.prototypes.explanation import evidence_map, evidence_outside, explain
from ml.prototypes.objective import Objective
from ml.prototypes.presets import PAPER, QUICK
from ml.prototypes.telltales import telltale_cells
from ml.samples import File, Sample
from tests import drawn
from tests.ml.small import CLASSES, COMPUTE, SMALL_BEST, SMALL_PAPER, SMALL_QUICK, score

both_recipes = pytest.mark.parametrize("recipe", [SMALL_QUICK, SMALL_PAPER], ids=["quick", "paper"])
every_recipe = pytest.mark.parametrize(
    "recipe", [SMALL_QUICK, SMALL_BEST, SMALL_PAPER], ids=["quick", "best", "paper"]
)


def same_weights(first, second):
    ours, theirs = first.scorer.network.state_dict(), second.scorer.network.state_dict()
    return first.weights == second.weights and all(
        torch.equal(ours[name], theirs[name]) for name in ours
    )


@every_recipe
def test_prototypes_are_real_patches_that_a_saved_model_finds_again(
    recipe, samples, train, tmp_path
):
    model = train(recipe, samples, val=samples[::4])
    evaluated = score(model.scorer, samples)
    card = save_bundle(model, evaluated, tmp_path / "bundle")
    scorer = load_scorer(tmp_path / "bundle", Inputs(recipe.encoder, COMPUTE))

    rows = {sample.id: row for row, sample in enumerate(samples)}
    sources = [samples[rows[each.source.image_id]] for each in card.prototypes]
    assert [sample.label for sample in sources] == [0, 0, 1, 1, 2, 2]
    assert len({sample.lesion for sample in sources}) == 6
    for index, prototype in enumerate(card.prototypes):
        uploaded, _ = scorer.look_at([File.at(tmp_path / "bundle" / prototype.source_file)])
        assert uploaded.peak[0, index] == prototype.source.cell
        assert uploaded.peak_similarity[0, index] == pytest.approx(np.log(1e4))
        in_evaluation = evaluated.similarity[rows[prototype.source.image_id]]
        assert uploaded.similarity[0] == pytest.approx(in_evaluation, abs=5e-3)
        assert len({samples[rows[match.image_id]].lesion for match in prototype.matches}) == 5


def test_points_add_up_and_evidence_outside_follows_its_definition(samples, train, tmp_path):
    model = train(replace(SMALL_QUICK, mask_loss=False, least_steps=QUICK.least_steps), samples)
    scores = score(model.scorer, samples)
    card = save_bundle(model, scores, tmp_path / "bundle")
    found = evidence_outside(card, scores.similarity, scores.outside)
    assert found.max() > 0

    for row, sample in enumerate(samples):
        told = explain(card, scores.similarity[row], scores.peak[row])
        assert told.prediction == CLASSES[sample.label]
        for name in CLASSES:
            assert told.points[name] == pytest.approx(
                sum(each.points[name] for each in told.evidence)
            )

        maps = model.scorer.look_at([sample.image])[1][0]
        in_lesion = model.scorer.inputs.lesion_shares([sample])[0] >= 0.25
        earned = [
            (weight * activation[cell], bool(in_lesion[cell]))
            for weight, activation in zip(card.weights[sample.label], maps, strict=True)
            for cell in np.argsort(activation)[-card.recipe.head.top_k :]
            if weight > 0
        ]
        plain = sum(points for points, inside in earned if not inside) / sum(p for p, _ in earned)
        assert found[row] == pytest.approx(plain, abs=1e-3)
        by_cell = evidence_map(card, maps)
        assert by_cell[~in_lesion].sum() / by_cell.sum() == pytest.approx(plain, abs=1e-3)


def test_the_mask_loss_moves_the_evidence_into_the_lesion(samples, train):
    def outside(mask_weight):
        recipe = replace(SMALL_QUICK, losses=replace(QUICK.losses, mask_weight=mask_weight))
        return score(train(recipe, samples).scorer, samples).outside.mean()

    assert outside(QUICK.losses.mask_weight) < outside(0) - 0.05


@every_recipe
def test_without_the_mask_loss_masks_play_no_part(recipe, samples, train):
    recipe = replace(recipe, mask_loss=False)
    bare = [replace(sample, mask=None) for sample in samples]
    assert same_weights(train(recipe, samples), train(recipe, bare))


@both_recipes
def test_a_resumed_run_is_the_same_run(recipe, samples, train, tmp_path):
    def stop_in_third_epoch(phase, *_):
        if "epoch 3 " in phase:
            raise KeyboardInterrupt

    kept = [replace(sample, kept=((0.4, 0.4, 0.5, 0.5),)) for sample in samples]
    whole = train(recipe, kept)
    with pytest.raises(KeyboardInterrupt):
        train(recipe, kept, stop_in_third_epoch)
    phases = []
    resumed = train(recipe, kept, lambda phase, *_: phases.append(phase), tmp_path / "checkpoint")
    assert "epoch 3 " in phases[0]
    assert same_weights(whole, resumed)


def test_remembering_draws_prototypes_towards_kept_patches(samples, train):
    losses = replace(QUICK.losses, remembering_weight=PAPER.losses.remembering_weight)
    recipe, corner = replace(SMALL_QUICK, mask_loss=False, losses=losses), QUICK.encoder.grid.box(0)

    def similarity_at_corner(given):
        return train(recipe, given).scorer.look_at([samples[0].image])[1][0, :2, 0].mean()

    kept = [replace(samples[0], kept=(corner,)), *samples[1:]]
    assert similarity_at_corner(kept) > similarity_at_corner(samples) + 0.1


def test_a_discarded_patch_does_not_come_back(samples, train):
    before = {tuple(source) for source in train(SMALL_QUICK, samples).sources}
    discarding = list(samples)
    for row, cell in before:
        discarding[row] = replace(samples[row], discarded=(QUICK.encoder.grid.box(cell),))
    after = {tuple(source) for source in train(SMALL_QUICK, discarding).sources}
    assert not before & after


def test_a_cell_sees_its_own_window_and_nothing_else(tmp_path):
    image = drawn.lesion()[0].resize((224, 224))
    plain = File.at(drawn.save(image, tmp_path / "plain.png"))
    image.paste(Image.new("RGB", (10, 10), "blue"), (120, 60))
    marked = File.at(drawn.save(image, tmp_path / "marked.png"))

    before, after = Inputs(QUICK.encoder, COMPUTE).load([plain, marked])
    changed = (before != after).any(-1).nonzero().flatten().tolist()
    assert {QUICK.encoder.grid.window(cell) for cell in changed} == {(0.5, 0.25, 0.75, 0.5)}


def test_masks_flip_with_their_images(samples):
    still = replace(PAPER.augmentation, jitter=0, hue=0)
    recipe = replace(PAPER, augmentation=still)
    inputs = Inputs(recipe.encoder, choose_compute("cpu"))
    batches = TrainingBatches(recipe, inputs, samples[:10], inputs.lesion_shares(samples[:10]))
    (batch,) = batches.epoch(torch.Generator().manual_seed(0))
    skin = torch.nn.functional.avg_pool2d((batch.inputs[..., 0] > 137).float(), 32).flatten(1)
    assert (skin - batch.background).abs().max() < 0.1


def test_jitter_of_no_strength_changes_nothing_and_grey_stays_grey():
    random = torch.Generator().manual_seed(0)
    pixels = torch.randint(256, (4, 5, 5, 3), generator=random)
    assert torch.allclose(jitter_colours(pixels, 0, 0, random), pixels.float(), atol=1e-2)
    grey = jitter_colours(torch.full((50, 1, 1, 3), 100), 0.4, 0.1, random)
    assert grey.std(-1).max() < 0.01
    assert 60 <= grey.min() < 70
    assert 130 < grey.max() <= 140


def test_the_papers_schedule_steps_down_every_five_epochs():
    factors = [rate_factor(PAPER.main.schedule, epoch + 0.5, 16) for epoch in (0, 4, 5, 10, 15)]
    assert factors == pytest.approx([1, 1, 0.1, 0.01, 0.001])


@pytest.mark.parametrize(
    ("mask_loss", "remembering", "expected"),
    [(False, False, (512, 25)), (True, True, (256, 28)), (False, True, (256, 40))],
)
def test_the_paper_preset_takes_depth_and_k_from_table_s1(mask_loss, remembering, expected):
    head = PRESETS["paper"].recipe(None, mask_loss=mask_loss, remembering=remembering).head
    assert (head.depth, head.top_k) == expected


def test_windows_with_a_mark_beside_one_class_are_telltales(tmp_path):
    grid, marked = QUICK.encoder.grid, []
    for number in range(24):
        image, mask = (each.resize((224, 224)) for each in drawn.lesion("mel", number))
        if number % 2:
            image.paste("blue", (56, 56, 70, 70))
        mask.paste(0, (56, 56, 70, 70))
        files = [
            drawn.save(each, tmp_path / f"{n}-{number}.png") for n, each in enumerate((image, mask))
        ]
        marked.append(Sample(number, "", *map(File.at, files), label=number % 2, lesion=number))
    inputs = Inputs(QUICK.encoder, COMPUTE, Cache(tmp_path / "cache"))
    shares = inputs.lesion_shares(marked)

    hidden = telltale_cells(inputs, marked, shares, 0.9)

    beside = torch.tensor([grid.window(cell)[:2] == (0.25, 0.25) for cell in range(grid.cells)])
    assert hidden[1::2, beside].sum() > 0.8 * (shares[1::2, beside] > 0).sum()
    assert not hidden[shares == 0].any()
    assert ((shares * hidden).sum(1) <= shares.sum(1) / 2 + 1e-3).all()


def test_kept_patches_are_normalised_with_their_batch(samples):
    # Or a layer's scale would lower the remembering loss, unseen by the other losses.
    taught = [replace(sample, kept=((0.4, 0.4, 0.6, 0.6),)) for sample in samples]
    inputs = Inputs(SMALL_PAPER.encoder, COMPUTE)
    batches = TrainingBatches(SMALL_PAPER, inputs, taught, None)
    objective = Objective(SMALL_PAPER, inputs.part_to_train(), len(CLASSES), batches.labels)
    batch = next(batches.epoch(torch.Generator()))
    with torch.no_grad():
        before = objective.to(COMPUTE.device).train()(batch)["remembering"]
        objective.network.backbone.body.layer4[1].conv2.weight.mul_(20)
        assert float(objective(batch)["remembering"]) == pytest.approx(float(before), rel=2e-3)
