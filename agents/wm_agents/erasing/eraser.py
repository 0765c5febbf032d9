"""The layer that blanks values, and how it learns which."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from wm_agents.batch import Batch
from wm_agents.device import CPU
from wm_agents.erasing import following, groups, relevance

TRANSITIONS = 16_384
FEWEST = 100
"""A value that departs from its median in fewer of them cannot be judged, and is left alone."""
MOST_GROUPS = 16
"""In a frame, the smaller ones beyond these are tested as one."""
FAINT = 0.01
"""A group of pixels with a smaller share of a frame's variance stays only if it is relevant."""
MOST_SIDE, MOST_COLUMNS = 72, 256


class Eraser(nn.Module):
    """Gives the values that `fit` finds irrelevant their medians. Until then it changes nothing."""

    erased: Tensor
    fill: Tensor

    def __init__(self, networks: Any) -> None:
        super().__init__()
        if hasattr(networks, "background"):
            fill, limit = torch.zeros_like(networks.background), MOST_SIDE
        elif hasattr(networks, "sizes"):
            dtype = getattr(networks, "dtype", None)
            fill, limit = torch.zeros(networks.observation_size, dtype=dtype), MOST_COLUMNS
        else:
            raise ValueError("erase needs neural networks, not linear maps")
        if len(fill) > limit:
            raise ValueError(
                f"erase takes frames of up to {MOST_SIDE} px, or up to {MOST_COLUMNS} columns; "
                f"got {len(fill)}"
            )
        self.register_buffer("fill", fill)
        self.register_buffer("erased", torch.zeros(fill.shape, dtype=torch.bool))

    def forward(self, observations: Tensor) -> Tensor:
        place = observations.device
        return torch.where(self.erased.to(place), self.fill.to(observations), observations)

    def ahead_of(self, method: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
        """Call a model's method, whose last input is observations. A training's come erased."""
        return method(*inputs) if self.training else method(*inputs[:-1], self(inputs[-1]))

    def fitted_to(self, next_batch: Callable[[], Batch], transitions: int) -> Callable[[], Batch]:
        """Fit, and give the batches that follow erased too, as a decoder's targets must be."""
        self.fit(next_batch, transitions)
        return lambda: (batch := next_batch()).showing(self(batch.observations))

    def fit(self, next_batch: Callable[[], Batch], transitions: int = TRANSITIONS) -> None:
        """On the CPU, mostly from the first transition of each window."""
        values, targets = _sample(next_batch, transitions)
        before = values[0]
        usual = before[: relevance.SPANNING].median(0).values
        varying = (before != usual).count_nonzero(0) >= FEWEST
        labels = groups.groups(values[:2], groups.pairs(self.fill.shape))
        if of_vectors := self.fill.ndim == 1:  # Columns have units of their own, unlike pixels.
            values = (values - usual) / torch.where(varying, before.std(0), 1)
        spread = values[0, : relevance.SPANNING].float().var(0)
        largest = labels.bincount(spread).argsort(descending=True, stable=True)
        largest = largest if of_vectors else largest[:MOST_GROUPS]
        members = [varying & (labels == label) for label in largest]
        members.append(varying & ~torch.isin(labels, largest))
        members = [own for own in members if own.any()]
        kept = [True] * len(members)
        if len(members) > 1:
            summaries = [relevance.summary(values[:2, :, own]) for own in members]
            kept = relevance.relevant(summaries, targets)
            eligible = [of_vectors or spread[own].sum() > FAINT * spread.sum() for own in members]
            kept = following.with_followers(summaries, targets, kept, [*map(bool, eligible)])
            if of_vectors:  # A sensor's noise may hide the change of one transition.
                summaries = [relevance.summary(values[::2, :, own]) for own in members]
                kept = following.with_followers(summaries, targets, kept, [True] * len(kept))
        if members and not any(kept):
            warnings.warn("erase blanks nothing: no value here tells of the actions", stacklevel=2)
            return
        erased = torch.zeros_like(varying)
        for own, keeps in zip(members, kept, strict=True):
            erased[own] = not keeps
        self.erased.copy_(erased.view_as(self.erased))
        self.fill.copy_(usual.view_as(self.fill))


def eraser_of(model: object) -> Eraser | None:
    return getattr(model, "_eraser", None)


def in_words(erased: Tensor, names: Sequence[str]) -> str:
    """`erased` marks the columns of those `names`, or the values (size, size, 3) of a frame."""
    if not erased.any():
        return "the eraser blanked nothing"
    if erased.ndim == 1:
        blanked = [name for name, own in zip(names, erased, strict=True) if own]
        return f"the eraser blanked {len(blanked)} of {len(names)} columns: {', '.join(blanked)}"
    rows, columns = erased.any(-1).nonzero().T
    return (
        f"the eraser blanked {int(erased.sum()):,} of a frame's {erased.numel():,} values, within "
        f"rows {rows.min()}-{rows.max()} and columns {columns.min()}-{columns.max()}"
    )


def _sample(next_batch: Callable[[], Batch], transitions: int) -> tuple[Tensor, Tensor]:
    """Values (2, n, d) before and after a step, and its action and reward (n, ·).

    Vectors have a third: those at the window's end.
    """
    values, targets, count = [], [], 0
    while count < transitions:
        batch = next_batch().to(CPU)
        steps = [0, 1, -1] if batch.observations.ndim == 3 else [0, 1]
        values.append(batch.observations[steps].flatten(2))
        rewards = [] if batch.rewards is None else [batch.rewards[0, :, None]]
        targets.append(torch.cat([batch.actions[0], *rewards], 1).float())
        count += len(targets[-1])
    return torch.cat(values, 1), torch.cat(targets)
