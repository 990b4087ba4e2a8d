"""Where tensors live, and in which precision backbones run."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass

import torch

from ml.errors import InputError
from ml.settings import Encoder

# What a step may keep for its gradients, off a GPU. The process peaks at about three times this.
_TRAINING_BYTES = 2e9


@dataclass(frozen=True)
class Compute:
    device: torch.device
    dtype: torch.dtype

    @property
    def title(self) -> str:
        model = (
            f" ({torch.cuda.get_device_name(self.device)})" if self.device.type == "cuda" else ""
        )
        return f"{self.device}{model}, {str(self.dtype).removeprefix('torch.')}"

    def try_out(self) -> None:
        """Raises if the driver or the build of PyTorch does not fit the device."""
        ones = torch.ones(8, 8, device=self.device, dtype=self.dtype)
        (ones @ ones).sum().item()

    def autocast(self) -> AbstractContextManager[object]:
        mixed = self.dtype != torch.float32
        return torch.autocast(self.device.type, self.dtype if mixed else None, enabled=mixed)


def choose_compute(name: str = "auto") -> Compute:
    """The fastest device there is, with bfloat16 where the hardware has it."""
    available = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    device = torch.device(next(filter(available.get, available)) if name == "auto" else name)
    if not available.get(device.type):
        raise InputError(f"This machine has no {device.type} device that PyTorch can use.")

    if device.type == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    elif device.type == "cpu":
        # Emulated bfloat16 is slower than float32.
        capabilities = torch.cpu.get_capabilities()
        has_bfloat16 = bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
    else:
        has_bfloat16 = False
    return Compute(device, torch.bfloat16 if has_bfloat16 else torch.float32)


def sent(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    """From the CPU. A plain copy would wait until a GPU has done all that it was given."""
    if device.type == "cuda":
        tensor = tensor.pin_memory()  # From other memory, the driver may wait all the same.
    # On Apple's, the tensor could change before it is copied.
    return tensor.to(device, non_blocking=device.type != "mps")


def pieces_to_fit(encoder: Encoder, pixels: torch.Tensor, *, is_mixed: bool) -> int:
    """Into how many pieces a batch must be cut for a backbone to learn from it."""
    room = _TRAINING_BYTES
    if pixels.is_cuda:
        room = torch.cuda.get_device_properties(pixels.device).total_memory / 2
    each = (encoder.pixels / 224) ** 2 * encoder.architecture.training_mb * 1e6
    return math.ceil(len(pixels) / max(1, room // (each if is_mixed else 2 * each)))


def on_each_core[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """One item on each core at a time, which beats sharing small operations between cores."""
    threads = torch.get_num_threads()
    try:
        with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as pool:
            for chunk in itertools.batched(items, 32 * threads):
                yield from pool.map(work, chunk)
    finally:
        torch.set_num_threads(threads)
