"""Goal tasks in the pushing scene, and the agents that attempt them."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor

from wm_agents import device as devices
from wm_agents.planner import Planner, PlannerSettings
from wm_agents.world_model import WorldModel, embed, expect
from wm_envs.push import physics
from wm_envs.push.body import ANGLE, PUSHER_X, PUSHER_Y, X, Y
from wm_envs.push.geometry import CENTRE
from wm_envs.push.tasks import ANGLE_TOLERANCE, POSITION_TOLERANCE

ENV_ID = "NuisancePushGoal-v0"
TASKS_PER_SEED = 1_000_000
"""Seed s is tested on the env seeds from s × this on, so no two seeds share a task."""
WALKING_PACE = 0.3

Agent = Callable[[dict[str, np.ndarray]], np.ndarray]
"""From the tasks' observations to their next actions, (steps, tasks, 2)."""


class GoalTasks:
    """One batch of held-out tasks, the same for every agent and nuisance."""

    def __init__(self, count: int, seed: int, **keywords: Any) -> None:
        env: Any = gym.make_vec(f"wm_envs:{ENV_ID}", count, **keywords)
        self.env = env
        self.observations, _ = self.env.reset(seed=seed * TASKS_PER_SEED)
        self.solved = np.zeros(count, bool)
        self.lengths = np.zeros(count, int)
        """The steps that each task has taken."""
        self.states = [self.env.get_state()]
        """The env's state at every step."""

    def attempt(self, agent: Agent) -> np.ndarray:
        """Whether each task was solved, as bool (tasks,). Only an env's first episode counts."""
        observations, over = self.observations, np.zeros_like(self.solved)
        while not over.all():
            for actions in agent(observations):
                observations, _, terminated, truncated, _ = self.env.step(actions)
                self.states.append(self.env.get_state())
                self.solved |= terminated & ~over
                self.lengths += ~over
                over |= terminated | truncated
        return self.solved


def model_agent(
    model: WorldModel,
    tasks: GoalTasks,
    settings: PlannerSettings,
    seed: int,
    device: torch.device,
    weights: Tensor | None = None,
    bf16: bool = True,
) -> Agent:
    """Plans for the last latent to be near the goal image's. It sees only pixels.

    `weights` (k, k) multiply the difference between the two.
    """
    with torch.inference_mode():
        goals = embed(model, torch.from_numpy(tasks.observations["goal"]).to(device))[:, None]

    def cost(states: Tensor, actions: Tensor) -> Tensor:
        differences = expect(model, states[-1]) - goals
        with devices.full_precision(device):
            return (differences if weights is None else differences @ weights).square().sum(-1)

    planner = Planner(model, cost, 2, settings, torch.Generator().manual_seed(seed))

    def act(observations: dict[str, np.ndarray]) -> np.ndarray:
        with devices.mixed_precision(device, bf16):
            return planner.plan(torch.from_numpy(observations["pixels"]).to(device)).cpu().numpy()

    return act


def random_agent(tasks: GoalTasks, seed: int) -> Agent:
    """Uniform actions."""
    tasks.env.action_space.seed(seed)
    return lambda observations: tasks.env.action_space.sample()[None]


def walking_agent(tasks: GoalTasks) -> Agent:
    """Heads straight for the pusher's place in the goal, whatever the block does.

    It knows the true state. Its pace is the data policy's, at which the goal was made.
    """

    def act(observations: dict[str, np.ndarray]) -> np.ndarray:
        state = tasks.env.get_state()
        way = (state["goal"][:, :2] - state["pose"][:, :2]) / physics.RELATIVE_REACH
        length = np.linalg.norm(way, axis=1, keepdims=True)
        return (way * WALKING_PACE / np.maximum(length, WALKING_PACE))[None]

    return act


def oracle_agent(tasks: GoalTasks, settings: PlannerSettings, seed: int) -> Agent:
    """The same planner on the true simulator, with the errors that decide success as its cost."""
    goals = _landmarks(torch.from_numpy(tasks.env.get_state()["goal"]))[:, None]

    def cost(bodies: Tensor, actions: Tensor) -> Tensor:
        return (_landmarks(_poses(bodies[-1])) - goals).square().sum(-1)

    generator = torch.Generator().manual_seed(seed)
    planner = Planner(_Simulator(settings.block), cost, 2, settings, generator)
    return lambda _: planner.plan(torch.from_numpy(tasks.env.get_state()["body"])).numpy()


class _Simulator:
    """The physics as a world model, whose latent is the true state."""

    def __init__(self, block: int) -> None:
        self.block = block

    def encode(self, observations: Tensor) -> Tensor:
        return observations

    def predict(self, latents: Tensor, actions: Tensor) -> Tensor:
        bodies = latents.flatten(0, -2).numpy().copy()
        everyone = np.ones(len(bodies), bool)
        for action in actions.flatten(0, -2).double().split(2, dim=-1)[-self.block :]:
            physics.step(everyone, bodies, action.contiguous().numpy(), True, True)
        return torch.from_numpy(bodies).view(latents.shape)


def _poses(bodies: Tensor) -> Tensor:
    angle = bodies[..., ANGLE]
    block = [bodies[..., X] + CENTRE * angle.sin(), bodies[..., Y] - CENTRE * angle.cos()]
    return torch.stack([bodies[..., PUSHER_X], bodies[..., PUSHER_Y], *block, angle], dim=-1)


def _landmarks(poses: Tensor) -> Tensor:
    """The positions, and the angle as a point on a circle on which 20° is 20 px."""
    radius = POSITION_TOLERANCE / ANGLE_TOLERANCE
    return torch.cat(
        [poses[..., :4], radius * poses[..., 4:].cos(), radius * poses[..., 4:].sin()], -1
    )
