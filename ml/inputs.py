"""From files to the tensors that a network is fed, by way of the cache."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from ml.cache import Cache
from ml.device import Compute, on_each_core, sent
from ml.errors import InputError
from ml.images import lesion_shares, read_mask, read_square
from ml.progress import Report, Stage
from ml.samples import File, Sample
from ml.settings import Encoder

if TYPE_CHECKING:
    from ml.backbones import Backbone

# Raise this when the same file and settings would give other numbers.
CACHE_VERSION = 2
_HELD_BYTES = 1_450_000_000


def _make_backbone(encoder: Encoder, file: Path | None, *, pretrained: bool = True) -> "Backbone":
    # timm takes seconds to import, and a run on cached features never needs it.
    from ml.backbones import Backbone, hub_weights

    return Backbone(encoder, (file or hub_weights(encoder.architecture)) if pretrained else None)


@functools.lru_cache(maxsize=3)
def _frozen_backbone(encoder: Encoder, file: Path | None, compute: Compute) -> "Backbone":
    backbone = _make_backbone(encoder, file).eval().requires_grad_(False)
    backbone.body.to(compute.dtype)
    return backbone.to(compute.device)


class Inputs:
    """Features (L, C) for each image if the backbone is frozen, else its pixels (H, W, 3)."""

    def __init__(
        self,
        encoder: Encoder,
        compute: Compute,
        cache: Cache | None = None,
        weights: Path | None = None,
    ) -> None:
        """`weights` is the file whose hash the encoder names, if it names one."""
        if bool(encoder.weights) != bool(weights):
            raise ValueError("A weights file and its hash in the encoder go together.")
        self.encoder, self.compute, self.cache, self.weights = encoder, compute, cache, weights
        self._held: dict[str, Tensor] = {}
        self.tuned: Mapping[str, Tensor] = {}
        """With close-ups, the tensors that a model must keep to make the same features again."""
        if encoder.frozen:
            self._kind: object = ("features", encoder, str(compute.dtype), compute.device.type)
            self._shape: tuple[int, ...] = (encoder.grid.cells, encoder.channels)
            self._dtype = compute.dtype
        else:
            self._kind = ("pixels", encoder.pixels)
            self._shape, self._dtype = (encoder.pixels, encoder.pixels, 3), torch.uint8

    @property
    def backbone(self) -> "Backbone":
        return _frozen_backbone(self.encoder, self.weights, self.compute)

    def load_backbone(self) -> None:
        """Before several threads need it, or each would load its own."""
        if self.encoder.frozen:
            _ = self.backbone

    def new_backbone(self, encoder: Encoder) -> "Backbone":
        """With the same weights, for another size."""
        return _make_backbone(encoder, self.weights)

    def part_to_train(self, *, pretrained: bool = True) -> nn.Module:
        """What turns a batch of these inputs into features: a new backbone, or nothing."""
        if self.encoder.frozen:
            return nn.Identity()
        return _make_backbone(self.encoder, self.weights, pretrained=pretrained)

    def prepare(self, samples: Sequence[Sample], report: Report) -> None:
        """Fill the cache, with one image on each core at a time."""
        cache, kind = self.cache, self._kind
        missing = [each for each in samples if cache and self._key(kind, each.image) not in cache]
        if not missing:
            return
        report("Loading the pretrained network", 0)
        self.load_backbone()

        def fill(sample: Sample) -> None:
            try:
                self._image(sample.image)
                self.lesion_shares([sample])
            except InputError as error:
                raise InputError(f"{sample.name} cannot be used: {error}.") from error

        stage = Stage(report, "Looking at each image once", len(missing))
        for _ in on_each_core(fill, missing):
            stage.advance()

    def hold(self, samples: Sequence[Sample]) -> None:
        """Keep as many as fit at hand, since training comes back to them many times."""
        device, count = self.compute.device, math.prod(self._shape)
        if not (self.cache and (self.encoder.frozen or device.type == "cuda")):
            return
        room = torch.cuda.mem_get_info(device)[0] // 4 if device.type == "cuda" else _HELD_BYTES
        for sample in samples[: room // (count * self._dtype.itemsize)]:
            key = self._key(self._kind, sample.image)
            if path := self.cache.use(key):
                # Mapped, because touching a gigabyte of fresh memory can take seconds.
                mapped = torch.from_file(str(path), size=count, dtype=self._dtype)
                self._held[sample.image.digest] = mapped.view(self._shape).to(device)

    @contextlib.contextmanager
    def holding(self, image: File) -> Iterator[None]:
        """For an image that several uses need, and that may not go into the cache."""
        self._held[image.digest] = self.load([image])[0]
        try:
            yield
        finally:
            del self._held[image.digest]

    def load(self, images: Sequence[File], cells: list[int] | None = None) -> Tensor:
        """A batch, on the device. Of features, `cells` takes only those."""
        device = self.compute.device
        shape = self._shape if cells is None else (len(cells), self._shape[1])
        batch = torch.empty(len(images), *shape, dtype=self._dtype, device=device)
        wanted = None if cells is None else sent(torch.tensor(cells), device)
        for row, image in zip(batch, images, strict=True):
            whole = self._held.get(image.digest)
            if whole is None:
                content = bytearray(self._image(image))
                whole = sent(torch.frombuffer(content, dtype=self._dtype).view(self._shape), device)
            if wanted is None:
                row.copy_(whole)
            else:
                torch.index_select(whole, 0, wanted, out=row)
        return batch

    def lesion_shares(self, samples: Sequence[Sample]) -> Tensor:
        """(B, L): how much of each cell is lesion. NaN for an image with no mask."""
        grid = self.encoder.grid
        shares = np.full((len(samples), grid.cells), np.nan, np.float32)
        for row, sample in enumerate(samples):
            if sample.mask:
                content = self._cached(("lesion", grid.side), sample.mask, self._measure_mask)
                shares[row] = np.frombuffer(content, np.float32)
        return torch.from_numpy(shares)

    def _image(self, image: File) -> bytes:
        return self._cached(self._kind, image, self._encode)

    def _encode(self, image: File) -> bytes:
        if not self.encoder.frozen:
            return self._pixels(image).numpy().tobytes()
        # Always alone: rounding depends on the batch, and an upload must match its cached twin.
        with torch.inference_mode():
            return bytes(self._features(image).cpu().contiguous().view(torch.uint8).numpy())

    def _pixels(self, image: File) -> Tensor:
        return torch.from_numpy(read_square(image.path, self.encoder.pixels))

    def _features(self, image: File) -> Tensor:
        features: Tensor = self.backbone(self._pixels(image)[None].to(self.compute.device))
        return features

    def _measure_mask(self, mask: File) -> bytes:
        return lesion_shares(read_mask(mask.path), self.encoder.grid.side).tobytes()

    def _cached(self, kind: object, file: File, make: Callable[[File], bytes]) -> bytes:
        if self.cache is None:
            return make(file)
        return self.cache.get_or_make(self._key(kind, file), lambda: make(file))

    @staticmethod
    def _key(kind: object, file: File) -> object:
        return CACHE_VERSION, kind, file.digest
