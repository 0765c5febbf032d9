"""The one training loop, for every objective and every kind of network."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import torch
from rich.console import Console
from rich.progress import track

from wm_agents import device as devices
from wm_agents.batch import Batch
from wm_agents.objectives import Objective

Progress = Callable[[range], Iterable[int]]
"""Wraps a range of steps, to show how far a loop has come."""


@dataclass(frozen=True)
class TrainSettings:
    """AdamW with a linear warm-up and a cosine decay."""

    steps: int
    learning_rate: float
    warmup: int = 0
    betas: tuple[float, float] = (0.9, 0.99)
    weight_decay: float = 0.0
    clip: float | None = None
    """The largest norm of the gradient."""
    bf16: bool = False
    """Use bf16 for matrix products, where the hardware has it."""


def progress_bar(steps: range) -> Iterable[int]:
    """A bar on standard error."""
    return track(steps, "training", console=Console(stderr=True), transient=True)


def train(
    model: Objective,
    next_batch: Callable[[], Batch],
    settings: TrainSettings,
    device: torch.device | None = None,
    progress: Progress = progress_bar,
) -> float:
    """Train `model` in place, and leave it on `device` (a GPU if there is one) in eval mode.

    Returns the mean loss over the last 2% of the steps.
    """
    device = device or devices.choose()
    model.to(device).train()
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(
        parameters, betas=settings.betas, weight_decay=settings.weight_decay, fused=True
    )
    tail = math.ceil(settings.steps / 50)
    final_loss = 0.0
    for step in progress(range(settings.steps)):
        warm = min((step + 1) / (settings.warmup + 1), 1.0)
        decay = (1 + math.cos(math.pi * step / settings.steps)) / 2
        optimiser.param_groups[0]["lr"] = settings.learning_rate * warm * decay
        batch = next_batch().to(device)
        with devices.mixed_precision(device, settings.bf16):
            loss = model.total_loss(batch).sum()
        optimiser.zero_grad()
        loss.backward()
        if settings.clip is not None:
            torch.nn.utils.clip_grad_norm_(parameters, settings.clip, foreach=True)
        optimiser.step()
        if step >= settings.steps - tail:
            final_loss += loss.item() / tail
    if not math.isfinite(final_loss):
        raise FloatingPointError(f"training diverged: the loss is {final_loss}")
    model.eval()
    return final_loss
