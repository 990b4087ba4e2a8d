"""Training on PyTorch's meta device, which holds no values: a step that asks for one fails."""

import contextlib
import copy
from dataclasses import replace

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from ml.close_ups.inputs import CloseUpInputs
from ml.inputs import Inputs
from ml.progress import silent
from ml.prototypes import batches
from ml.prototypes.objective import Objective
from tests.ml.small import COMPUTE, SMALL_BEST, SMALL_PAPER, SMALL_QUICK

META = torch.device("meta")


class Waits(TorchDispatchMode):
    """Lists the copies to the device that a GPU would have to finish its work for."""

    def __init__(self):
        super().__init__()
        self.found, self.sent = [], 0

    def __torch_dispatch__(self, operation, _types, arguments=(), options=None):
        options = options or {}
        if operation is torch.ops.aten._to_copy.default and arguments[0].is_cpu:
            if options.get("device") == META:
                self.sent += 1
                self.found += [] if options.get("non_blocking") else [arguments[0].shape]
        elif operation is torch.ops.aten.index.Tensor and arguments[0].is_meta:
            self.found += [each.shape for each in arguments[1] if each is not None and each.is_cpu]
        return operation(*arguments, **options)


@pytest.mark.parametrize(
    "recipe", [SMALL_QUICK, SMALL_BEST, SMALL_PAPER], ids=["quick", "best", "paper"]
)
def test_a_step_on_prototypes_reads_no_value_and_asks_for_no_blocking_copy(
    recipe, samples, cache, monkeypatch
):
    box, inputs = recipe.encoder.grid.box(1), Inputs(recipe.encoder, COMPUTE, cache)
    if recipe.close_ups:
        inputs = CloseUpInputs(inputs, recipe.close_ups, {}).tuned_on(samples, 3, silent, None)
    inputs.prepare(samples, silent)
    reviewed = [replace(each, kept=(box,), not_lesion=(box,)) for each in samples]
    there, shares = copy.copy(inputs), inputs.lesion_shares(samples)
    there.compute = replace(COMPUTE, device=META)
    # Telltales are found once, before the first step, and this device has no autocast.
    monkeypatch.setattr(batches, "telltale_cells", lambda *_: shares > 0.9)
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: contextlib.nullcontext())
    monkeypatch.setattr(torch, "is_autocast_enabled", lambda _: False)
    steps = batches.TrainingBatches(recipe, there, reviewed, shares)
    objective = Objective(recipe, inputs.part_to_train(pretrained=False), 3, steps.labels)
    objective.to(META)

    with Waits() as waits:
        terms = objective(next(steps.epoch(torch.Generator())))
        sum(terms.values()).backward()

    assert {"mask", "remembering"} <= terms.keys()
    assert waits.sent > 0
    assert waits.found == []
