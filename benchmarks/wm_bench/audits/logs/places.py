"""Where a latent finds what tells episodes apart, and which frames it takes for alike."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from wm_bench.audits.logs.scores import episode_means

DIRECTIONS = 32
"""Of a wider latent only so many principal ones count, as the others' spread is poorly known."""
FLOOR = 0.001
"""Of the latent's variance. It is added to that within episodes, so that none is 0."""
QUERIES, NEIGHBOURS = 5, 3


class Maps(NamedTuple):
    clips: np.ndarray
    """(pairs, 2): the clip whose first frame is changed, and the one that lends its pixels."""
    heat: np.ndarray
    """(pairs, cells, cells): how much of the way to the lender's episode each cell goes."""

    @property
    def mean(self) -> np.ndarray:
        """Its cells sum to 1, or are all 0."""
        heat = self.heat.mean(0).clip(min=0)
        return heat / (heat.sum() or 1)


def maps(
    encode: Callable[[np.ndarray], Tensor],
    frames: np.ndarray,
    latents: Tensor,
    groups: np.ndarray,
    cells: int,
    pairs: int,
    seed: int,
) -> Maps:
    """Each cell of a frame is taken from another episode in turn.

    The task differs between two frames as well, and often moves the latent further. So the move
    is measured along Fisher's discriminant of the two episodes, which weighs each direction of the
    latent by how still it stays within episodes.
    """
    generator, means = np.random.default_rng(seed), episode_means(latents, groups).double()
    rows = latents.flatten(0, 1).double()
    axes = torch.linalg.svd((rows - rows.mean(0))[:: 1 + len(rows) // 512], False).Vh[:DIRECTIONS].T
    within = (latents - means[groups][:, None]).flatten(0, 1) @ axes
    floor = FLOOR * rows.var(0).sum() / axes.shape[1] + 1e-30
    spread = within.T @ within / len(within) + floor * torch.eye(axes.shape[1])
    index = np.arange(frames.shape[2]) * cells // frames.shape[2]
    cell = (cells * index[:, None] + index)[..., None]
    chosen, heat = [], []
    for own in generator.choice(len(groups), pairs, replace=pairs > len(groups)):
        other = generator.choice(np.flatnonzero(groups != groups[own]))
        way = means[groups[other]] - means[groups[own]]
        along = axes @ torch.linalg.solve(spread, way @ axes)
        # The first has no cell changed, and is rounded as the others are.
        lent = cell == np.arange(-1, cells**2)[:, None, None, None]
        reached = encode(np.where(lent, frames[other, 0], frames[own, 0])).double() @ along
        heat.append((reached[1:] - reached[0]) / (way @ along).clamp(min=1e-30))
        chosen.append((own, other))
    return Maps(np.array(chosen), torch.stack(heat).view(-1, cells, cells).numpy())


def neighbours(latents: Tensor, episodes: np.ndarray, steps: np.ndarray, seed: int) -> np.ndarray:
    """(queries, 1 + neighbours, 2): a clip and an observation of it, and then the nearest ones.

    Each is of another clip. Frames within a clip's length of the query come last, as any latent
    finds those near.
    """
    generator, found, span = np.random.default_rng(seed), [], np.ptp(steps[0])
    for clip in np.sort(generator.permutation(len(latents))[:QUERIES]):
        beside = (episodes == episodes[clip])[:, None] & (abs(steps - steps[clip, 0]) <= span)
        squares = (latents - latents[clip, 0]).square().sum(-1)
        distances, nearest = squares.masked_fill(torch.from_numpy(beside), torch.inf).min(1)
        distances[clip], nearest[clip] = -1, 0
        found.append([(other, nearest[other]) for other in distances.argsort()[: 1 + NEIGHBOURS]])
    return np.array(found)
