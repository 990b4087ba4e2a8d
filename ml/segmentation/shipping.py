"""Makes the head that Protoloupe ships: `python -m ml.segmentation.shipping HAM10000`."""

import argparse
import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import nn

from ml.device import choose_compute
from ml.fit import Outcome
from ml.folders import samples_in
from ml.inputs import Inputs
from ml.progress import silent
from ml.samples import Sample
from ml.segmentation.clinics import elsewhere
from ml.segmentation.head import SIDE, Head
from ml.segmentation.learning import Views, pixels_and_masks, teach
from ml.segmentation.outlines import outline_of
from ml.segmentation.segmenter import SEEN, SHIPPED_FILE, fingerprints
from ml.settings import OUTLINING

CHANGED_COPIES, EPOCHS, RATE = 1, 8, 3e-3
_CHUNK = 16


@torch.no_grad()
def views(inputs: Inputs, samples: Sequence[Sample], changed: Sequence[bool]) -> Views:
    """One copy of each image for each of `changed`: as it is, or as if from another clinic."""
    random, parts = torch.Generator().manual_seed(0), []
    for chunk in itertools.batched(samples, _CHUNK):
        plain = [
            each.to(inputs.compute.device) for each in pixels_and_masks(chunk, OUTLINING.pixels)
        ]
        for is_changed in changed:
            pixels, lesion = elsewhere(plain[0], plain[1], random) if is_changed else plain
            both = torch.cat([pixels, lesion[..., None]], dim=-1).permute(0, 3, 1, 2)
            small = nn.functional.interpolate(both, SIDE, mode="bilinear", antialias=True)
            colours = small[:, :3].permute(0, 2, 3, 1).round().byte()
            parts.append((inputs.backbone(pixels), colours, small[:, 3].clamp(0, 1)))
    return Views(*map(torch.cat, zip(*parts, strict=True)))


@torch.no_grad()
def mean_dice(head: Head, given: Views) -> float:
    batches = zip(given.features.split(_CHUNK), given.pixels.split(_CHUNK), strict=True)
    maps = torch.cat([head(features.float(), pixels) for features, pixels in batches])
    pairs = zip(maps.cpu().numpy(), (given.lesion > 0.5).cpu().numpy(), strict=True)
    return float(np.mean([outline_of(odds).dice_with(mask) for odds, mask in pairs]))


def new_head(inputs: Inputs, train: Views, checks: dict[str, Views]) -> Head:
    torch.manual_seed(0)
    head = Head()
    spread, mean = torch.std_mean(train.features[::20].flatten(0, 1).float(), dim=0)
    head.feature_mean.copy_(mean)
    head.feature_spread.copy_(spread.clamp_min(1e-3))

    def validate(epoch: int, _random: torch.Generator) -> Outcome:
        scores = (f"{mean_dice(head, each):.4f} {name}" for name, each in checks.items())
        print(f"epoch {epoch + 1}, validation Dice: {', '.join(scores)}", flush=True)
        return Outcome({})

    teach(head, train, EPOCHS, RATE, inputs.compute, silent, validate)
    return head


def save(head: Head, seen: Sequence[Sample]) -> None:
    tensors = {name: each.cpu().half().contiguous() for name, each in head.state_dict().items()}
    tensors[SEEN] = torch.tensor(sorted({each for one in seen for each in fingerprints(one)}))
    safetensors.torch.save_file(tensors, SHIPPED_FILE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="With images/, masks/ and metadata.csv.")
    folder = parser.parse_args().folder
    train, val = samples_in(folder, "train"), samples_in(folder, "val")
    inputs = Inputs(OUTLINING, choose_compute())
    checks = {"plain": views(inputs, val, [False]), "changed": views(inputs, val, [True])}
    head = new_head(inputs, views(inputs, train, [False] + [True] * CHANGED_COPIES), checks)
    save(head, train + val)


if __name__ == "__main__":
    main()
