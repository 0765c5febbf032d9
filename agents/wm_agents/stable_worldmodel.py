"""Our agents under stable-worldmodel's solvers. Nothing here imports that package."""

from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor

from wm_agents import finite
from wm_agents.agent import Agent
from wm_agents.distance import to_goals
from wm_agents.world_model import embed

PAST_ACTIONS = "past_actions"
_ENCODED = "_wm_agents_encoded"


class CostModel:
    """An agent's model and distance, as the `model` that a solver takes.

    Each plan starts from one frame: a recurrent model's state is not carried from plan to plan.
    """

    def __init__(self, agent: Agent) -> None:
        if agent.sees_vectors:
            raise ValueError("this agent was trained on vectors, and a solver's model needs frames")
        self.agent = agent

    def get_cost(self, info_dict: dict[str, Any], action_candidates: Tensor) -> Tensor:
        """How far from the goal each plan (envs, samples, horizon, block × m) is expected to end.

        `info_dict` has the uint8 frames `pixels` and `goal`, (envs, samples, time, size, size, 3).
        """
        agent, block = self.agent, self.agent.planner.block
        if action_candidates.shape[-1] != block * agent.action_size:
            raise ValueError(
                f"this agent predicts {block} actions of {agent.action_size} numbers at a time, "
                f"but got {action_candidates.shape[-1]} numbers; use action_block={block}"
            )
        # A solver passes one dict to all the iterations of a plan, so the frames are encoded once.
        if _ENCODED not in info_dict:
            with torch.no_grad():
                info_dict[_ENCODED] = (
                    agent.model.encode(self._frames(info_dict, "pixels")),
                    embed(agent.model, self._frames(info_dict, "goal")),
                )
        starts, goals = info_dict[_ENCODED]
        # Solvers sample without bounds, and the env clips what it is given.
        plans = action_candidates.to(agent.device).clamp(-1, 1).flatten(2)
        actions = torch.cat([self._past(info_dict, plans), plans], -1)
        states = starts[:, None].expand(-1, plans.shape[1], *starts.shape[1:])
        width = block * agent.action_size
        for window in actions.unfold(-1, (agent.planner.memory + 1) * width, width).unbind(-2):
            states = agent.model.predict(states, window)
        costs = to_goals(agent.model, states, goals, agent.weights)
        return finite.costs(costs).to(action_candidates.device)

    def _frames(self, info_dict: dict[str, Any], name: str) -> Tensor:
        if name not in info_dict:
            raise ValueError(f"the env gives no {name!r}; use a goal env with pixel observations")
        frames, size = info_dict[name], self.agent.size
        if frames.dtype != torch.uint8 or frames.shape[3:] != (size, size, 3):
            raise ValueError(
                f"this agent takes uint8 frames of {size} × {size} × 3, but {name!r} is "
                f"{frames.dtype} of shape {tuple(frames.shape[3:])}; make the World with "
                f"size={size} and add_pixels=False, and give the policy no transform"
            )
        return frames[:, 0, -1].to(self.agent.device)

    def _past(self, info_dict: dict[str, Any], plans: Tensor) -> Tensor:
        """The blocks that the model takes in front of a plan's first, (envs, samples, numbers)."""
        if not self.agent.planner.memory:
            return plans[..., :0]
        if PAST_ACTIONS not in info_dict:
            raise ValueError(
                "this agent's model also takes the actions before a plan; make the World with "
                "pre_wrappers=[lambda env: PastActions(env, agent)]"
            )
        return info_dict[PAST_ACTIONS][:, :1, -1].to(plans).expand(-1, plans.shape[1], -1)


class PastActions(gym.Wrapper):
    """Puts in `info` the last actions that an agent's model takes, oldest first: zeros at first."""

    def __init__(self, env: gym.Env, agent: Agent) -> None:
        super().__init__(env)
        steps = agent.planner.memory * agent.planner.block
        self._past = np.zeros(steps * agent.action_size, np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._past = np.zeros_like(self._past)
        return observation, info | {PAST_ACTIONS: self._past}

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        taken = np.clip(action, -1, 1).astype(np.float32)
        self._past = np.concatenate([self._past, taken])[len(taken) :]
        return observation, reward, terminated, truncated, info | {PAST_ACTIONS: self._past}
