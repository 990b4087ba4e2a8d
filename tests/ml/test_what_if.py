import numpy as np
import pytest

from ml.inputs import Inputs
from ml.prototypes.bundle import load_scorer, save_bundle
from ml.prototypes.what_if import WhatIf
from tests.ml.small import COMPUTE, SMALL_PAPER, SMALL_QUICK, score


@pytest.mark.parametrize("recipe", [SMALL_QUICK, SMALL_PAPER], ids=["quick", "paper"])
def test_a_saved_what_if_gives_what_its_preview_promised(recipe, samples, train, tmp_path):
    learning, val = [each for each in samples if each not in samples[::5]], samples[::5]
    model = train(recipe, learning)
    card = save_bundle(model, score(model.scorer, learning), tmp_path / "parent")
    scores = score(model.scorer, learning + val)
    trial = WhatIf(card, model.scorer, learning, val, scores, tmp_path)
    edits = {1: None, 4: (learning[9].id, 3)}

    preview, edited = trial.on_validation(edits), trial.model(edits)
    child = save_bundle(edited, score(edited.scorer, learning), tmp_path / "child")

    found = score(load_scorer(tmp_path / "child", Inputs(recipe.encoder, COMPUTE)), val)
    assert [each.class_name for each in child.prototypes] == ["mel", "nv", "nv", "bcc", "bcc"]
    assert (child.prototypes[2].source.image_id, child.prototypes[2].source.cell) == edits[4]
    assert found.similarity == pytest.approx(preview["similarity"], abs=5e-3)
    assert found.outside == pytest.approx(preview["outside"], abs=0.05)
    assert np.array(child.weights) == pytest.approx(preview["weights"])
    assert not np.allclose(child.weights, np.array(card.weights)[:, 1:])
    assert trial.on_validation({})["weights"].tolist() == card.weights
