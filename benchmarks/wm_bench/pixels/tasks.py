"""A batch of goal tasks, and the reference agents that every world has."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor

from wm_agents.planner import Planner, PlannerSettings
from wm_envs.scene import ACTION_SIZE

if TYPE_CHECKING:
    from wm_bench.pixels.drawn import DrawnWorld

TASKS_PER_SEED = 1_000_000
"""Seed s is tested on the env seeds from s × this on, so no two seeds share a task."""

Policy = Callable[[dict[str, np.ndarray]], np.ndarray]
"""From the tasks' observations to their next actions, (steps, tasks, m)."""


class GoalTasks:
    """One batch of held-out tasks, the same for every agent and nuisance."""

    def __init__(self, env_id: str, count: int, seed: int, **keywords: Any) -> None:
        env: Any = gym.make_vec(env_id, count, **keywords)
        self.env = env
        self.observations, _ = self.env.reset(seed=seed * TASKS_PER_SEED)
        self.solved = np.zeros(count, bool)
        self.lengths = np.zeros(count, int)
        """The steps that each task has taken."""
        self.states = [self.env.get_state()]
        """The env's state at every step."""

    def attempt(self, policy: Policy) -> np.ndarray:
        """Whether each task was solved, as bool (tasks,). Only an env's first episode counts."""
        observations, over = self.observations, np.zeros_like(self.solved)
        while not over.all():
            for actions in policy(observations):
                observations, _, terminated, truncated, _ = self.env.step(actions)
                self.states.append(self.env.get_state())
                self.solved |= terminated & ~over
                self.lengths += ~over
                over |= terminated | truncated
        return self.solved


def random_policy(tasks: GoalTasks, seed: int) -> Policy:
    """Uniform actions."""
    tasks.env.action_space.seed(seed)
    return lambda observations: tasks.env.action_space.sample()[None]


def oracle_policy(
    world: "DrawnWorld", tasks: GoalTasks, settings: PlannerSettings, seed: int
) -> Policy:
    """The same planner on the true simulator, with the errors that decide success as its cost."""
    goals = torch.from_numpy(tasks.env.get_state()["goal"])[:, None]
    planner = Planner(
        _Simulator(world, settings.block),
        lambda states, actions: world.miss(states[-1], goals),
        ACTION_SIZE,
        settings,
        torch.Generator().manual_seed(seed),
    )
    return lambda _: planner.plan(torch.from_numpy(tasks.env.get_state()[world.simulated])).numpy()


class _Simulator:
    """The physics as a world model, whose latent is the true state."""

    def __init__(self, world: "DrawnWorld", block: int) -> None:
        self.world, self.block = world, block

    def encode(self, observations: Tensor) -> Tensor:
        return observations

    def predict(self, latents: Tensor, actions: Tensor) -> Tensor:
        states = latents.flatten(0, -2).numpy().copy()
        for action in actions.flatten(0, -2).double().split(ACTION_SIZE, dim=-1)[-self.block :]:
            self.world.simulate(states, action.contiguous().numpy())
        return torch.from_numpy(states).view(latents.shape)
