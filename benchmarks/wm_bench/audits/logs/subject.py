"""A model as it meets a log: the frames and actions that it takes, and what it never saw."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from wm_agents import finite
from wm_agents.actions import LoggedActions
from wm_agents.agent import Agent
from wm_agents.distance import to_goals
from wm_agents.world_model import StatefulModel, embed
from wm_bench.audits.logs.clips import Clips
from wm_bench.audits.logs.scores import RollOut, rolled
from wm_bench.audits.subject import Subject, outside
from wm_bench.pixels.recipes import STOCK, logged_frames
from wm_bench.worlds.logs.collected import LARGEST_ACTION
from wm_bench.worlds.logs.survey import Survey
from wm_envs.datasets import Dataset

MISFIT = "Its predictor takes other actions than this log's, so it is not used."
MOST_PIXELS = 2**22
"""Of the frames that a model is given at once."""


def subject_of(name: str, model: Any, dataset: Dataset, found: Survey) -> Subject:
    """A model from elsewhere gets the actions as they are stored, and frames of its own size."""
    if isinstance(model, Agent):
        fits = _takes(model, dataset, found)
        return Subject(name, model, replace(model), fits, () if fits else (MISFIT,))
    planner = replace(logged_frames().laptop.planner_of(), memory=0)
    subject = outside(name, model, planner, len(dataset.action_names), STOCK.data.size, MISFIT)
    # It enlarges small frames itself, and smoothly.
    subject.agent.size = min(getattr(subject.agent.model, "size"), max(dataset.shape))  # noqa: B009
    return subject


def unseen(subjects: Sequence[Subject], marks: Sequence[str]) -> tuple[np.ndarray, list[bool]]:
    """The episodes that all held out who held out any of this log, and which models those are."""
    each = [np.isin(marks, own.agent.origin.get("held_out", [])) for own in subjects]
    chosen = np.all([np.ones(len(marks), bool), *filter(np.any, each)], 0)
    if not chosen.any():
        raise ValueError("these models held out different episodes of the log; audit them apart")
    return np.flatnonzero(chosen), [bool(own.any()) for own in each]


def encoded(agent: Agent, observations: np.ndarray) -> Tensor:
    """(n, ...) as latents (n, k), on the CPU."""
    parts = np.array_split(observations, -(-observations.size // (3 * MOST_PIXELS)))
    return torch.cat([embed(agent.model, _given(agent, own)).float().cpu() for own in parts])


def roll_out(
    agent: Agent, clips: Clips, latents: Tensor, moves: Tensor, units: LoggedActions
) -> RollOut:
    """From each clip's second observation, with the distance that the agent plans by.

    `moves` (clips, steps, m) and the plans are in the log's `units`.
    """
    model, seen, block = agent.model, clips.seen[agent.size], clips.block
    width = (agent.planner.memory + 1) * block
    start = moves.shape[1] - block * (latents.shape[1] - 2)
    shape = model.encode(_given(agent, seen[:1, 0])).shape[1:]

    def taken(actions: Tensor) -> Tensor:
        stored = (units if agent.actions else replace(units, words=None)).to_env(actions.numpy())
        if agent.actions:
            stored = agent.actions.to_model(stored.reshape(-1, *stored.shape[actions.ndim - 1 :]))
        return torch.tensor(stored).float().view(*actions.shape[:-1], -1).to(agent.device)

    def costs(which: np.ndarray, plans: Tensor) -> Tensor:
        begun = torch.from_numpy(clips.begun[which, :start, None]).to(agent.device)
        past = (taken(moves[which, :start]) * begun)[:, -width:]
        if isinstance(model, StatefulModel):
            first, second = (_given(agent, seen[which, moment]) for moment in (0, 1))
            states = model.correct(model.predict(model.encode(first), past.flatten(1)), second)
        else:
            states = latents[which, 1].to(agent.device).unflatten(1, shape)
        states = rolled(model.predict, states, past, taken(plans), block)
        goals = latents[which, -1].to(agent.device)
        return finite.costs(to_goals(model, states, goals, agent.weights)).cpu()

    return costs


def _given(agent: Agent, observations: np.ndarray) -> Tensor:
    dtype = agent.model.networks.dtype if agent.sees_vectors else None  # type: ignore[attr-defined]
    return torch.tensor(observations, dtype=dtype, device=agent.device)


def _takes(agent: Agent, dataset: Dataset, found: Survey) -> bool:
    """Whether the log's actions are of the kind that it learned from."""
    names = dataset.action_names
    if not names or agent.origin.get("actions", names) != names:
        return False
    if agent.actions is None:
        reach = np.abs([*found.low, *found.high]).max(initial=0)
        return len(found.low) == agent.action_size and reach <= LARGEST_ACTION
    # A step for each number of an action, so that every label comes up.
    tried = found.actions.to_env(np.eye(found.actions.size))
    try:
        agent.actions.to_model(tried)
    except ValueError:
        return False
    return True
