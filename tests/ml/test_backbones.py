from dataclasses import replace

import pytest
import safetensors.torch
import torch

from ml import device
from ml.backbones import Backbone, hub_weights
from ml.errors import InputError
from ml.presets import PRESETS
from ml.settings import BACKBONES, Encoder

SMALL = Encoder("resnet18", frozen=False, size=64, windows=1, blocks=())
FROM_A_FILE = replace(SMALL, weights="named")


def pixels(encoder, count=1):
    shape = count, encoder.pixels, encoder.pixels, 3
    return torch.randint(255, shape, generator=torch.Generator().manual_seed(0), dtype=torch.uint8)


@pytest.mark.parametrize("name", BACKBONES)
def test_each_backbone_gives_the_cells_and_channels_that_its_recipes_count_on(name):
    for preset in ("quick", "paper"):
        encoder = PRESETS[preset].recipe(name, mask_loss=True, remembering=False).encoder
        with torch.no_grad():
            features = Backbone(encoder, None).eval()(pixels(encoder))
        assert features.shape == (1, encoder.grid.cells, encoder.channels)
    assert encoder.grid.side == {"vgg16": 14, "dinov2": 16}.get(name, 7)


def test_a_named_file_is_what_the_backbone_holds(tmp_path):
    tensors = safetensors.torch.load_file(hub_weights(SMALL.architecture))
    tensors["conv1.weight"] = tensors["conv1.weight"] + 1
    safetensors.torch.save_file(tensors, file := tmp_path / "own.safetensors")
    assert torch.equal(Backbone(FROM_A_FILE, file).body.conv1.weight, tensors["conv1.weight"])


@pytest.mark.parametrize("fault", ["lacks", "other shapes"])
def test_a_file_that_does_not_fit_never_leaves_random_weights(tmp_path, fault):
    tensors = safetensors.torch.load_file(hub_weights(SMALL.architecture))
    if fault == "lacks":
        del tensors["layer4.1.conv2.weight"]
    else:
        tensors["layer4.1.conv2.weight"] = torch.zeros(3)
    safetensors.torch.save_file(tensors, file := tmp_path / "own.safetensors")
    with pytest.raises(InputError, match=f"does not fit ResNet-18.*{fault}"):
        Backbone(FROM_A_FILE, file)


def test_a_batch_too_large_for_memory_gives_the_same_gradients_in_pieces(monkeypatch):
    backbone, gradients = Backbone(SMALL, hub_weights(SMALL.architecture)).eval(), []
    for room in (1e12, 4e6):
        monkeypatch.setattr(device, "_TRAINING_BYTES", room)
        backbone.zero_grad()
        backbone(pixels(SMALL, 6)).square().mean().backward()
        gradients.append(backbone.body.conv1.weight.grad.clone())
    assert device.pieces_to_fit(SMALL, pixels(SMALL, 6), is_mixed=False) == 3
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-4)
