import math
from collections.abc import Iterator

import torch
from torch import Tensor


class Shuffle:
    """The rows of each step. A small data set is gone through again to reach `least_steps`."""

    def __init__(self, count: int, batch_size: int, least_steps: int = 1) -> None:
        self._count, self._steps_a_pass = count, math.ceil(count / batch_size)
        self._passes = math.ceil(least_steps / self._steps_a_pass)

    def __len__(self) -> int:
        return self._passes * self._steps_a_pass

    def epoch(self, random: torch.Generator) -> Iterator[Tensor]:
        for order in [torch.randperm(self._count, generator=random) for _ in range(self._passes)]:
            # Batches of even size: a last one of a single image would upset batch normalisation.
            yield from order.tensor_split(self._steps_a_pass)
