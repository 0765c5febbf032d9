"""Which groups of values help to tell the action, or the reward, from two observations.

A group helps if actions change it, if it changes what they do, or if rewards depend on it. This is
the split of Denoised MDPs (Wang et al., 2022), tested with an inverse model (Efroni et al., 2022).
"""

import torch
from torch import Tensor

from wm_agents.networks.mlp import mlp

COMPONENTS = 32
"""The principal components by which the model knows a group."""
SPANNING = 2_048
"""Samples from which those are found."""
HIDDEN, STEPS, BATCH, RATE = (64, 64), 400, 256, 0.01
ROWS_A_STEP = 16
"""With few rows the model takes fewer steps, as it would learn them by heart."""
LEAST_SCORE = 5.0
"""Standard errors by which the error must rise without a group."""
LEAST_GAIN = 0.002
"""The same as a share of a target's variance."""


def summary(values: Tensor) -> Tensor:
    """Of a group's values (2, n, d) before and after a step: (n, ·) its state, and its change."""
    centre = values[0, :SPANNING].double().mean(0)
    spanning = (values[0, :SPANNING] - centre).float()
    directions = torch.svd_lowrank(spanning, min(COMPONENTS, *spanning.shape))[2]
    chunks = values.split(SPANNING // 4, 1)
    before, after = torch.cat([(own - centre).float() @ directions for own in chunks], 1)
    # Each half has one scale, as to whiten it would magnify the faintest components.
    return torch.cat([own / _scale(own) for own in (before, after - before)], 1)


def _scale(components: Tensor) -> Tensor:
    """A clock's change has a size, but no spread."""
    return torch.maximum(components.std(0), components.mean(0).abs()).max().clamp(min=1e-20)


def relevant(summaries: list[Tensor], targets: Tensor, effort: int = 1) -> list[bool]:
    """For each group, whether a held-out error rises without it.

    It is replaced by another transition's, and by its mean. Those that fail stay replaced, so
    that many small losses cannot add up to a large one.
    """
    targets = (targets - targets.mean(0)) / targets.std(0).clamp(min=1e-20)
    inputs, split = torch.cat(summaries, 1), 3 * len(targets) // 4
    model = fitted(inputs[:split], targets[:split], effort)

    def errors(parts: list[Tensor]) -> Tensor:
        return (model(torch.cat(parts, 1)) - targets[split:]).square()

    parts, order = [own[split:] for own in summaries], torch.randperm(len(targets) - split)
    usual, found = errors(parts), []
    for number, part in enumerate(parts):
        # A model can know an episode by its nuisance. That does not beat having none at all.
        for stand_in in (part[order], torch.zeros_like(part), part):
            parts[number] = stand_in
            rises = errors(parts) - usual
            least = (LEAST_SCORE * rises.std(0) / len(rises) ** 0.5).clamp(min=LEAST_GAIN)
            if not (rises.mean(0) > least).any():
                break
        found.append(parts[number] is part)
    return found


@torch.enable_grad()
def fitted(inputs: Tensor, targets: Tensor, effort: int) -> torch.nn.Module:
    """A small network. Its steps are multiplied by `effort`."""
    model = mlp(inputs.shape[1], *HIDDEN, targets.shape[1])
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.1, fused=True)
    steps = effort * min(STEPS, len(inputs) // ROWS_A_STEP)
    for step, rows in enumerate(torch.randint(len(inputs), (steps, BATCH))):
        optimiser.param_groups[0]["lr"] = RATE * (1 - step / steps)
        optimiser.zero_grad()
        (model(inputs[rows]) - targets[rows]).square().mean().backward()
        optimiser.step()
    return model.requires_grad_(False)
