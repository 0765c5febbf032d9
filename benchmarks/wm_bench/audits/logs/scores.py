"""Scores of latents (clips, observations, k), each with its interval over the episodes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from wm_agents import probes
from wm_bench import stats

RIVALS = 31
"""Other episodes' actions, among which a model must find the logged ones."""
RIDGE = 1e-3
ALL = slice(None)

RollOut = Callable[[np.ndarray, Tensor], Tensor]
"""From clips' numbers (n,) and plans (n, plans, steps, m), to each plan's cost (n, plans)."""


class Score(NamedTuple):
    value: float
    low: float
    high: float
    """The ends of its 95% interval. They are NaN if there is only one episode."""


class Plans(NamedTuple):
    moves: Tensor
    """(n, 1 + steps, m): the last action before each, and then its own."""
    episodes: np.ndarray


def share(parts: Tensor, wholes: Tensor, groups: np.ndarray, least: float = 0) -> Score:
    """Σ parts / Σ wholes, from those of each clip. It is 0 if there is nothing to share."""
    tops, bottoms = (np.bincount(groups, own.double().numpy()) for own in (parts, wholes))
    if not bottoms.any():
        return Score(0.0, 0.0, 0.0)
    ends = stats.ratio_interval(tops, bottoms) if len(tops) > 1 else (np.nan, np.nan)
    return Score(*np.clip([tops.sum() / bottoms.sum(), *ends], least, 1).tolist())


def episode_share(latents: Tensor, groups: np.ndarray) -> Score:
    """The share of their variance that lies between the episodes' means."""
    centred = _centred(latents)
    between = episode_means(centred, groups)[groups].square().sum(-1)
    return share(between, centred.square().sum(-1).mean(-1), groups)


def episode_means(latents: Tensor, groups: np.ndarray) -> Tensor:
    """(episodes, k)"""
    return torch.stack([own.mean(0) for own in latents.mean(1).split([*np.bincount(groups)])])


def nuisance_share(latents: Tensor, groups: np.ndarray) -> Score:
    """As `probes.nuisance_share`, of latents (frames, draws, k)."""
    centred, count = _centred(latents), len(latents)
    wholes = (centred - centred.mean(0)).square().sum(-1).mean(1) * count / max(count - 1, 1)
    within = centred.var(1).sum(-1)
    return share(within, wholes if wholes.any() else within, groups)


def values_r2(
    latents: Tensor,
    values: Tensor,
    names: Sequence[str],
    groups: np.ndarray,
    seed: int,
    scored: slice = ALL,
) -> dict[str, Score]:
    """A probe's R² for each of the `values` (clips, observations, n), in the `scored` clips."""
    generator = torch.Generator().manual_seed(seed)
    inputs = probes.features(latents.flatten(0, 1), generator)
    errors = _errors(inputs, values, groups, generator)[scored].sum(1)
    wholes = _centred(values[scored]).square().sum(1)
    return {
        name: share(whole - error, whole, groups[scored], -np.inf)
        for name, error, whole in zip(names, errors.T, wholes.T, strict=True)
    }


def action_r2(
    latents: Tensor, moves: Tensor, groups: np.ndarray, seed: int, scored: slice = ALL
) -> Score:
    """How much of a block's mean action a probe reads from z and z′ − z.

    A person's action is much like the last one, so only what that leaves open counts. `moves` are
    (clips, blocks, steps, m), and the first block serves only for its last action.
    """
    generator = torch.Generator().manual_seed(seed)
    targets, last = moves[:, 1:].mean(2), moves[:, :-1, -1].flatten(0, 1)
    starts, changes = latents[:, 1:-1].flatten(0, 1), latents[:, 1:].diff(dim=1).flatten(0, 1)
    rows = torch.from_numpy(groups.repeat(targets.shape[1]))
    guessed = probes.cross_validated(last, targets.flatten(0, 1), rows, generator)
    unknown = targets - guessed.view_as(targets)
    inputs = torch.cat([probes.features(torch.cat([starts, changes], 1), generator), last], 1)
    errors, wholes = _errors(inputs, unknown, groups, generator)[scored], unknown[scored].square()
    return share((wholes - errors).sum((1, 2)), wholes.sum((1, 2)), groups[scored], -np.inf)


def action_choice(
    roll_out: RollOut,
    logged: Plans,
    others: Plans,
    labels: Sequence[slice],
    seed: int,
) -> Score:
    """How often the logged actions end nearer to what followed than `RIVALS` of other episodes.

    An action may be a position, and then another episode's would be too easy to rule out. So each
    rival is shifted to go on from this clip's last action, as far as a linear fit says that actions
    do. `labels` are the one-hot parts, which stay as they are. Ties share the point.
    """
    generator, won = np.random.default_rng(seed), []
    fit = probes.fit_affine(others.moves[:, 0], others.moves[:, 1:].flatten(1), RIDGE)
    trend, theirs = (fit(own.moves[:, 0]).view_as(own.moves[:, 1:]) for own in (logged, others))
    for part in labels:
        trend[..., part] = theirs[..., part] = 0
    reach = others.moves.amin((0, 1)), others.moves.amax((0, 1))
    for which in np.array_split(np.arange(len(trend)), -(-len(trend) // 32)):
        chances = generator.random((len(which), len(theirs)))
        rivals = (chances + (others.episodes == logged.episodes[which, None])).argsort()[:, :RIVALS]
        shifted = (others.moves[rivals, 1:] - theirs[rivals] + trend[which, None]).clamp(*reach)
        costs = roll_out(which, torch.cat([logged.moves[which, None, 1:], shifted], 1))
        best = costs == costs.amin(1, keepdim=True)
        won.append(best[:, 0] / best.sum(1))
    groups = np.unique(logged.episodes, return_inverse=True)[1]
    score = share(torch.cat(won), torch.ones(len(trend)), groups)
    # Episodes that all agree would leave no interval at all.
    low, high = stats.wilson(score.value * len(trend), len(trend))
    return Score(score.value, min(score.low, low), max(score.high, high, score.value))


def rolled(
    predict: Callable[[Tensor, Tensor], Tensor],
    states: Tensor,
    past: Tensor,
    plans: Tensor,
    block: int,
) -> Tensor:
    """Where each plan ends, from states (n, ...) and the actions before them (n, steps, m).

    `predict` gets as many actions as `past` has, the newest last.
    """
    states, past = (
        own[:, None].expand(-1, plans.shape[1], *own.shape[1:]) for own in (states, past)
    )
    for actions in plans.split(block, 2):
        past = torch.cat([past[:, :, block:], actions], 2)
        states = predict(states, past.flatten(2))
    return states


def linear_roll_out(values: Tensor, moves: Tensor, block: int, groups: np.ndarray) -> RollOut:
    """That of a linear model of the values, which is fitted on the other half of the episodes.

    `moves` (clips, steps, m) begin before the clips, by as much as the model remembers.
    """
    width = moves.shape[1] - block * (values.shape[1] - 2)
    inputs = torch.cat([values[:, :-1], moves.unfold(1, width, block).mT.flatten(2)], -1)
    odd = torch.from_numpy(groups % 2 == 1)
    fits = [probes.fit_affine(inputs[own], values[own, 1:], RIDGE) for own in (odd, ~odd)]

    def costs(which: np.ndarray, plans: Tensor) -> Tensor:
        def predict(states: Tensor, actions: Tensor) -> Tensor:
            even, other = (fit(torch.cat([states, actions], -1)) for fit in fits)
            return other.where(odd[which, None, None], even)

        ends = rolled(predict, values[which, 1], moves[which, :width], plans, block)
        return (ends - values[which, -1:]).square().sum(-1).nan_to_num(torch.inf)

    return costs


def _centred(latents: Tensor) -> Tensor:
    """Exactly 0 where they never vary."""
    moved = latents - latents[0, 0]
    return moved - moved.mean((0, 1))


def _errors(
    inputs: Tensor, targets: Tensor, groups: np.ndarray, generator: torch.Generator
) -> Tensor:
    """A probe's squared errors, in the shape (clips, observations, m) of its targets."""
    rows = torch.from_numpy(groups.repeat(targets.shape[1]))
    predicted = probes.cross_validated(inputs, targets.flatten(0, 1), rows, generator)
    return (predicted.view_as(targets) - targets).square()
