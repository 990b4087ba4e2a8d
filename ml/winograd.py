"""3×3 convolutions that learn faster on a CPU in float32, by Lavin and Gray's F(4×4, 3×3).

It takes a quarter of the multiplications. PyTorch's CPU kernels do not use it.
"""

from typing import Any

import torch
from torch import Tensor, nn

# Two dimensions at once, so that each transform is one matrix product.
_TO_INPUT, _TO_FILTER, _FROM_PRODUCT = (
    torch.kron(torch.tensor(rows), torch.tensor(rows))
    for rows in (
        [
            [4.0, 0, -5, 0, 1, 0],
            [0, -4, -4, 1, 1, 0],
            [0, 4, -4, -1, 1, 0],
            [0, -2, -1, 2, 1, 0],
            [0, 2, -1, -2, 1, 0],
            [0, 4, 0, -5, 0, 1],
        ],
        [
            [1 / 4, 0, 0],
            [-1 / 6, -1 / 6, -1 / 6],
            [-1 / 6, 1 / 6, -1 / 6],
            [1 / 24, 1 / 12, 1 / 6],
            [1 / 24, -1 / 12, 1 / 6],
            [0, 0, 1],
        ],
        [[1.0, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]],
    )
)
_TILES_AT_ONCE = 256  # For each thread. They stay in the processor's cache.
# With fewer, the transforms cost more than they save.
_LEAST_CHANNELS, _LEAST_PIXELS = 64, 1000


def speed_up(network: nn.Module) -> None:
    for each in network.modules():
        if (
            type(each) is nn.Conv2d
            and (each.kernel_size, each.groups) == ((3, 3), 1)
            and each.stride == each.padding == each.dilation == (1, 1)
            and each.in_channels >= _LEAST_CHANNELS
        ):
            each.__class__ = _Convolution


class _Convolution(nn.Conv2d):
    def forward(self, input: Tensor) -> Tensor:
        learns = torch.is_grad_enabled() and self.weight.requires_grad
        is_large = input[:, 0].numel() >= _LEAST_PIXELS
        if not (learns and is_large and input.is_cpu) or torch.is_autocast_enabled("cpu"):
            return super().forward(input)
        function: Any = _Function
        maps: Tensor = function.apply(input.permute(0, 2, 3, 1), self.weight)
        return (maps if self.bias is None else maps + self.bias).permute(0, 3, 1, 2)


class _Function(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, maps: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(maps, weight)
        return _convolve(maps, weight, None)[0]

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor]:
        maps, weight = ctx.saved_tensors
        # Backwards is a convolution by the mirrored filter, and its tiles serve both gradients.
        to_maps, to_mirrored = _convolve(gradients[0], weight.flip(2, 3).transpose(0, 1), maps)
        return to_maps, to_mirrored.transpose(0, 1).flip(2, 3)


def _convolve(maps: Tensor, weight: Tensor, against: Tensor | None) -> tuple[Tensor, Tensor]:
    """Maps (B, H, W, C) convolved, and the weight's gradient of their product with `against`."""
    (count, height, width, channels), filters = maps.shape, len(weight)
    rows, columns = -(-height // 4), -(-width // 4)
    right, below = 4 * columns - width, 4 * rows - height
    kernels = (_TO_FILTER @ weight.permute(2, 3, 1, 0).reshape(9, -1)).view(36, channels, filters)
    result = maps.new_empty(count, rows, 4, columns, 4, filters)
    gradient = torch.zeros_like(kernels)
    step = max(1, _TILES_AT_ONCE * torch.get_num_threads() // (rows * columns))
    for part in (slice(start, start + step) for start in range(0, count, step)):
        padded = nn.functional.pad(maps[part], (0, 0, 1, right + 1, 1, below + 1))
        tiles = padded.unfold(1, 6, 4).unfold(2, 6, 4).permute(4, 5, 0, 1, 2, 3)
        tiles = (_TO_INPUT @ tiles.reshape(36, -1)).view(36, -1, channels)
        blocks = _FROM_PRODUCT @ tiles.bmm(kernels).view(36, -1)
        result[part] = blocks.view(4, 4, -1, rows, columns, filters).permute(2, 3, 0, 4, 1, 5)
        if against is not None:
            blocks = against[part]
            if right or below:
                blocks = nn.functional.pad(blocks, (0, 0, 0, right, 0, below))
            blocks = blocks.reshape(-1, rows, 4, columns, 4, filters).permute(2, 4, 0, 1, 3, 5)
            spread = (_FROM_PRODUCT.T @ blocks.reshape(16, -1)).view(36, -1, filters)
            gradient.baddbmm_(tiles.transpose(1, 2), spread)
    whole = result.view(count, 4 * rows, 4 * columns, filters)[:, :height, :width]
    gradient = (_TO_FILTER.T @ gradient.view(36, -1)).view(3, 3, channels, filters)
    return whole.clone(memory_format=torch.contiguous_format), gradient.permute(3, 2, 0, 1)
