"""Refusals of NaN, which would otherwise be scored as a failure, or saved as a model."""

import torch
from torch import Tensor, nn


def latents(values: Tensor) -> Tensor:
    if not values.isfinite().all():
        raise ValueError("the model gives latents that hold NaN or infinity")
    return values


def costs(values: Tensor) -> Tensor:
    """Of plans (tasks, samples). A rollout may overflow, which rules that plan out."""
    lost = ~values.isfinite()
    if (values.isnan().float().mean() > 0.5) | lost.all():
        raise ValueError(
            "the plans cannot be compared, as their costs are NaN or infinite; check what the "
            "model's predict gives"
        )
    return values.masked_fill(lost, torch.finfo(values.dtype).max)


def faults(model: nn.Module) -> dict[str, Tensor]:
    """Whether (1,) each weight holds what is no number. A buffer may be infinite, as a mask is."""
    tests = [(name, ~own.isfinite()) for name, own in model.named_parameters()]
    tests += [(name, own.isnan()) for name, own in model.named_buffers()]
    return {name: found.any()[None] for name, found in tests}
