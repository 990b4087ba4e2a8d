"""From images to what a tile network is fed: pooled frozen features, or pixels."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch
from PIL import Image

from ml.cache import Cache
from ml.device import Compute, on_each_core
from ml.grid import Box
from ml.images import read_image, read_mask
from ml.inputs import Inputs
from ml.patterns import tiles
from ml.patterns.table import TileTable
from ml.patterns.tiles import Tiling
from ml.progress import Stage
from ml.samples import Sample
from ml.settings import Encoder

_CACHE_VERSION = 1


@dataclass(frozen=True)
class Reader:
    frozen: Encoder | None
    """With none, it gives pixels."""
    side: int
    compute: Compute
    cache: Cache | None = None
    constancy: bool = True

    def inputs(self, image: Image.Image, boxes: Sequence[Box]) -> np.ndarray:
        pixels = tiles.cut(image, boxes, self.side, constancy=self.constancy)
        if self.frozen is None:
            return pixels
        if not boxes:
            return np.zeros((0, self.frozen.channels), np.float16)
        backbone = Inputs(self.frozen, self.compute).backbone
        with torch.inference_mode():
            cells = backbone(torch.from_numpy(pixels).to(self.compute.device))
        return np.asarray(cells.float().mean(1).half().cpu())

    def read(
        self, samples: Sequence[Sample], tiling: Tiling | None, stage: Stage, scratch: Path
    ) -> tuple[TileTable, np.ndarray]:
        """The tiles in each lesion, or with no `tiling` those outside it, and their inputs."""

        def make(sample: Sample) -> bytes:
            assert sample.mask
            image, mask = read_image(sample.image.path), read_mask(sample.mask.path)
            size = image.size
            boxes = (
                tiles.lesion_tiles(mask, size, tiling) if tiling else tiles.skin_tiles(mask, size)
            )
            arrays = {"boxes": np.reshape(boxes, (-1, 4)), "inputs": self.inputs(image, boxes)}
            return safetensors.numpy.save(arrays)

        read_one = self._cached(make, tiling)
        boxes, shape, dtype = [], (0,), np.dtype(np.uint8)
        if self.frozen:
            _ = Inputs(self.frozen, self.compute).backbone  # Here, or each thread would load one.
        # On disk, since pixels come to gigabytes.
        with tempfile.TemporaryFile(dir=scratch) as file:
            for content in on_each_core(read_one, samples):
                arrays = safetensors.numpy.load(content)
                boxes.append(arrays["boxes"])
                shape, dtype = arrays["inputs"].shape, arrays["inputs"].dtype
                file.write(arrays["inputs"].tobytes())
                stage.advance()
            file.flush()
            table = TileTable.of(samples, boxes)
            shape = len(table), *shape[1:]
            return table, np.memmap(file, dtype, shape=shape) if len(table) else np.zeros(shape)

    def _cached(self, make: Callable[[Sample], bytes], tiling: object) -> Callable[[Sample], bytes]:
        cache, compute = self.cache, self.compute
        if not (cache and self.frozen):
            return make
        kind = "tiles", _CACHE_VERSION, self.frozen, tiling, str(compute.dtype), compute.device.type
        return lambda each: cache.get_or_make(
            (kind, each.image.digest, each.mask and each.mask.digest), lambda: make(each)
        )
