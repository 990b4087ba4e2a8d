from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageFilter

from ml import familiarity
from ml.familiarity import Familiarity
from ml.images import read_image
from ml.inputs import Inputs
from ml.probing import edits
from ml.probing.probing import Prober
from ml.progress import silent
from ml.prototypes.bundle import save_bundle
from ml.samples import File, Sample
from tests import drawn
from tests.ml.small import CLASSES, COMPUTE, SMALL_QUICK, score

RECIPE = replace(
    SMALL_QUICK,
    encoder=replace(SMALL_QUICK.encoder, size=112, blocks=(2,)),
    head=replace(SMALL_QUICK.head, top_k=4),
)


def test_a_lesion_keeps_its_pixels_on_skin_that_shows_no_other_lesion():
    (own, own_mask), (other, other_mask) = (
        (
            np.asarray(each.resize((100, 100), Image.Resampling.NEAREST))
            for each in drawn.lesion(name)
        )
        for name in ("nv", "mel")
    )
    moved = edits.on_skin(own, own_mask > 0, edits.skin_alone(other // 2, other_mask > 0))
    assert np.array_equal(moved[own_mask > 0], own[own_mask > 0])
    assert np.array_equal(moved[:5], other[:5] // 2)
    assert moved[own_mask == 0][:, 0].min() > 80


@pytest.mark.parametrize("telltale", ["lesion", "skin"])
def test_new_skin_exposes_a_model_that_reads_the_skin(telltale, train, tmp_path):
    samples = []
    for number in range(16):
        label = number % 2
        image, mask = drawn.lesion(CLASSES[label * (telltale == "lesion")], number)
        if label and telltale == "skin":
            image.paste("blue", (0, 0, 15, 90))
        files = (drawn.save(e, tmp_path / f"{number}{e.mode}.png") for e in (image, mask))
        samples.append(Sample(number, "", *map(File.at, files), label, number))
    model = train(replace(RECIPE, mask_loss=telltale == "lesion"), samples, classes=CLASSES[:2])
    card = save_bundle(model, score(model.scorer, samples), tmp_path / "bundle")

    found = Prober(model.scorer, card, card.classes, tmp_path).probe(samples[:8], None, silent)

    assert found.skin_of_its_class.changed < 0.2
    assert (found.skin_of_another_class.changed > 0.7) == (telltale == "skin")
    assert found.covering.highlighted > found.covering.other


def test_real_lesions_are_familiar_and_other_pictures_are_not(real_data, tmp_path):
    files = sorted((real_data / "ham10000/images").iterdir())[:12]
    train = [Sample(n, "", File.at(file), None, 0, n) for n, file in enumerate(files[:10])]
    inputs = Inputs(familiarity.ENCODER, COMPUTE)
    Familiarity.of(inputs, train, silent).save(tmp_path)

    def knows(image):
        file = File.at(drawn.save(image, tmp_path / "new.png"))
        return Familiarity.load(tmp_path).knows(inputs, file)

    lesions = [read_image(file) for file in files[10:]]
    noise = np.random.default_rng(0).integers(256, size=(200, 200, 3), dtype=np.uint8)
    assert all(map(knows, lesions))
    assert not knows(lesions[0].filter(ImageFilter.GaussianBlur(10)))
    assert not knows(Image.new("RGB", (60, 45), "#e0b0a0"))
    assert not knows(Image.fromarray(noise))
