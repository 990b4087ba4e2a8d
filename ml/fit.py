"""The one training loop: device, precision, progress and checkpoints for every network."""

import copy
import functools
import io
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from ml.device import Compute
from ml.errors import InputError
from ml.files import write_whole
from ml.progress import Report, Stage
from ml.settings import Schedule

STEP_EPOCHS, STEP_FACTOR = 5, 0.1
ONE_CYCLE_RISE = 0.3


type MakeOptimizer = Callable[[list[dict[str, Any]]], torch.optim.Optimizer]


def adam(*, decoupled_decay: bool) -> MakeOptimizer:
    return functools.partial(torch.optim.Adam, decoupled_weight_decay=decoupled_decay, fused=True)


class Batches[Batch](Protocol):
    def __len__(self) -> int: ...

    def epoch(self, random: torch.Generator) -> Iterator[Batch]: ...


@dataclass(frozen=True)
class Group:
    """Parameters that learn at one rate."""

    parameters: list[nn.Parameter]
    rate: float
    weight_decay: float = 0


@dataclass(frozen=True)
class Outcome:
    figures: dict[str, float | None]
    merit: float | None = None
    """The state with the highest merit is the one kept. None is no candidate."""


@dataclass(frozen=True)
class Phase:
    name: str
    epochs: int
    groups: list[Group]
    schedule: Schedule
    optimizer: MakeOptimizer
    after_epoch: Callable[[int, torch.Generator], Outcome]
    """Given the epoch within the phase. It may change the model, as projection does."""
    cost: float = 1
    """Of a step, against those of other phases, for the time left."""
    patience: float = math.inf
    """Training ends after so many epochs in which the merit did not rise."""
    longest_gradient: float | None = None


@dataclass(frozen=True)
class Checkpoints:
    save_to: Path
    resume_from: Path | None = None


@dataclass
class _State:
    curves: list[dict[str, float | None]] = field(default_factory=list)
    """One entry for each finished epoch."""
    best_merit: float = -math.inf
    last_rise: int = 0
    best_model: dict[str, Tensor] | None = None
    model: dict[str, Tensor] | None = None
    optimizer: dict[str, Any] | None = None


def fit[Batch](
    model: nn.Module,
    batches: Batches[Batch],
    phases: Sequence[Phase],
    *,
    compute: Compute,
    seed: int,
    report: Report,
    checkpoints: Checkpoints | None,
) -> list[dict[str, float | None]]:
    """Train `model`, which maps a batch to its named loss terms, and leave it at its best.

    A batch that is a list is gone through piece by piece, and the pieces' losses add up.
    Returns each epoch's losses and figures.
    """
    model.to(compute.device)
    state = _resume(model, checkpoints.resume_from if checkpoints else None)
    epochs = [(phase, within) for phase in phases for within in range(phase.epochs)]
    costs = [phase.cost * len(batches) for phase, _ in epochs]
    stage = Stage(report, "", sum(costs), done=sum(costs[: len(state.curves)]))

    optimizer = None
    for number in range(len(state.curves), len(epochs)):
        phase, within = epochs[number]
        if state.best_model is not None and number - state.last_rise > phase.patience:
            break
        if optimizer is None or within == 0:
            optimizer = _optimizer(model, phase, state.optimizer if within else None)
        stage.name = f"{phase.name}, epoch {number + 1} of {len(epochs)}"
        # From the seed and the epoch alone, so that a resumed run is the same run.
        entropy = np.random.SeedSequence([seed, number]).generate_state(1)
        random = torch.Generator().manual_seed(int(entropy[0]))

        model.train()
        totals: defaultdict[str, Tensor | float] = defaultdict(float)
        for step, batch in enumerate(batches.epoch(random)):
            factor = rate_factor(phase.schedule, within + (step + 0.5) / len(batches), phase.epochs)
            for name, term in _step(model, batch, optimizer, phase, factor, compute).items():
                totals[name] += term.detach()
            stage.advance(phase.cost, state.curves)
        losses = {name: float(total) / len(batches) for name, total in totals.items()}
        if not math.isfinite(sum(losses.values())):
            raise InputError("Training diverged. Lower the learning rates or the loss weights.")

        model.eval()
        outcome = phase.after_epoch(within, random)
        state.curves.append({"epoch": number + 1, **losses, **outcome.figures})
        if outcome.merit is not None and outcome.merit >= state.best_merit:
            if outcome.merit > state.best_merit:
                state.last_rise = number
            state.best_merit, state.best_model = outcome.merit, copy.deepcopy(model.state_dict())
        state.model, state.optimizer = model.state_dict(), optimizer.state_dict()
        if checkpoints:
            _save(state, checkpoints.save_to)

    if state.best_model is not None:
        model.load_state_dict(state.best_model)
    model.eval()
    stage.advance(0, state.curves)
    return state.curves


def rate_factor(schedule: Schedule, epoch: float, epochs: int) -> float:
    """What the learning rates are multiplied by, at a fractional `epoch` of a phase."""
    match schedule:
        case "constant":
            return 1
        case "steps":
            return STEP_FACTOR ** int(epoch // STEP_EPOCHS)
        case "one-cycle":
            done = epoch / epochs
            height = min(done / ONE_CYCLE_RISE, (1 - done) / (1 - ONE_CYCLE_RISE))
            return (1 - math.cos(math.pi * height)) / 2


def _step(
    model: nn.Module,
    batch: object,
    optimizer: torch.optim.Optimizer,
    phase: Phase,
    factor: float,
    compute: Compute,
) -> dict[str, Tensor]:
    for settings, group in zip(optimizer.param_groups, phase.groups, strict=True):
        settings["lr"] = group.rate * factor
    optimizer.zero_grad()
    parts = []
    for piece in batch if isinstance(batch, list) else [batch]:
        with compute.autocast():
            terms: dict[str, Tensor] = model(piece)
        parts.append(torch.stack(list(terms.values())))
        parts[-1].sum().backward()
    if phase.longest_gradient:
        nn.utils.clip_grad_norm_(model.parameters(), phase.longest_gradient)
    optimizer.step()
    return dict(zip(terms, torch.stack(parts).sum(0), strict=True))


def _optimizer(
    model: nn.Module, phase: Phase, saved: dict[str, Any] | None
) -> torch.optim.Optimizer:
    model.requires_grad_(False)
    for group in phase.groups:
        for parameter in group.parameters:
            parameter.requires_grad_(True)
    optimizer = phase.optimizer(
        [{"params": each.parameters, "weight_decay": each.weight_decay} for each in phase.groups]
    )
    if saved:
        optimizer.load_state_dict(saved)
    return optimizer


def _resume(model: nn.Module, checkpoint: Path | None) -> _State:
    if checkpoint is None:
        return _State()
    saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
    model.load_state_dict(saved["model"])
    return _State(**saved)


def _save(state: _State, path: Path) -> None:
    buffer = io.BytesIO()
    torch.save(vars(state), buffer)
    write_whole(path, buffer.getbuffer())
