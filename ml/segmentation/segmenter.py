import hashlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePath

import numpy as np
import safetensors.torch
import torch

from ml.images import read_square
from ml.inputs import Inputs
from ml.progress import Report
from ml.samples import File, Sample
from ml.segmentation.head import SIDE, Head
from ml.segmentation.learning import teach, views_of
from ml.segmentation.outlines import Outline, outline_of

SHIPPED_FILE = Path(__file__).with_name("head.safetensors")
SEEN = "seen"
"""The tensor in that file that holds the fingerprints of the images behind it."""
MOST_LEARNT = 500
_EPOCHS, _RATE = 4, 5e-4
_CHUNK = 16


def fingerprints(sample: Sample) -> list[int]:
    """Of content and of name, since a copy from another archive has other bytes."""
    return [
        int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], signed=True)
        for text in (sample.image.digest, PurePath(sample.name).stem)
    ]


class Segmenter:
    """The shipped head, on `inputs` of `OUTLINING`."""

    def __init__(self, inputs: Inputs, tensors: Mapping[str, torch.Tensor] | None = None) -> None:
        """`tensors` are those of a head that was shipped at another time."""
        self.tensors = tensors or safetensors.torch.load_file(SHIPPED_FILE)
        tensors = dict(self.tensors)
        self._seen = set(tensors.pop(SEEN).tolist())
        self.inputs, self._head = inputs, Head()
        self._head.load_state_dict(tensors)
        self._head.to(inputs.compute.device).eval()

    def has_seen(self, sample: Sample) -> bool:
        return not self._seen.isdisjoint(fingerprints(sample))

    def learn(self, samples: Sequence[Sample], report: Report) -> None:
        """Move towards the way that these masks are drawn."""
        self.inputs.prepare(samples, report)
        teach(
            self._head, views_of(self.inputs, samples), _EPOCHS, _RATE, self.inputs.compute, report
        )

    def outlines(self, images: Sequence[File]) -> Iterator[Outline]:
        compute = self.inputs.compute
        for chunk in itertools.batched(images, _CHUNK):
            small = np.stack([read_square(image.path, SIDE) for image in chunk])
            features, pixels = self.inputs.load(chunk), torch.from_numpy(small).to(compute.device)
            with torch.no_grad(), compute.autocast():
                maps = self._head(features, pixels).cpu().numpy()
            yield from map(outline_of, maps)
