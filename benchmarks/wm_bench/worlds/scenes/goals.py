"""The goal tasks of a scene of ours, in one batch, and the reference agents that each has."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor

from wm_agents.agent import Agent
from wm_agents.planner import Planner, PlannerSettings
from wm_bench.pixels.nuisances import Keywords
from wm_bench.pixels.tasks import PLANS, STARTS, TASKS_PER_SEED, Attempts, Tasks
from wm_envs.frame import CELLS
from wm_envs.nuisance.course import VALUES
from wm_envs.scene import ACTION_SIZE, Scene

Policy = Callable[[dict[str, np.ndarray]], np.ndarray]
"""From the tasks' observations to their next actions, (steps, tasks, m)."""


class Playing:
    """A seed's tasks, under way in a vector env."""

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


class SceneTasks(Tasks):
    ceilings = ("oracle",)
    simulated = "pose"
    """The entry of the env's state that `simulate` moves."""

    def __init__(self, env: str, scene: Scene, **options: Any) -> None:
        """`options` are further keywords of the goal env."""
        self.env, self.scene, self.options = env, scene, options

    @abstractmethod
    def simulate(self, states: np.ndarray, actions: np.ndarray) -> None:
        """One step of the true dynamics, in place. Only the oracle uses it."""

    @abstractmethod
    def miss(self, states: Tensor, goals: Tensor) -> Tensor:
        """The oracle's cost of ending in `simulated` states (tasks, samples, ·)."""

    def belonging(self, starts: np.ndarray, goals: np.ndarray) -> dict[str, np.ndarray]:
        """For each of `subsets`, which tasks are in it."""
        return {}

    def begin(self, count: int, seed: int, **keywords: Any) -> Playing:
        """`keywords` are the env's."""
        return Playing(self.env, count, seed, **keywords | self.options)

    def attempt(self, agent: Agent, keywords: Keywords, seed: int, count: int) -> Attempts:
        playing = self.begin(count, seed, size=agent.size, **keywords)
        agent.reset(seed)
        solved, starts = playing.attempt(agent.plan), playing.observations["pixels"][:STARTS]
        return Attempts(solved, self._subsets(playing), starts, self._plans(playing))

    def reference(self, name: str, seed: int, count: int, planner: PlannerSettings) -> Attempts:
        playing = self.begin(count, seed, obs_type="state", size=CELLS)
        solved = playing.attempt(self.policy(name, playing, planner, seed))
        return Attempts(solved, self._subsets(playing))

    def policy(self, name: str, playing: Playing, settings: PlannerSettings, seed: int) -> Policy:
        """Uniform actions, or for the oracle our planner on the true simulator."""
        env = playing.env
        if name != "oracle":
            env.action_space.seed(seed)
            return lambda _: env.action_space.sample()[None]
        goals = torch.from_numpy(env.get_state()["goal"])[:, None]
        planner = Planner(
            _Simulator(self.simulate, settings.block),
            lambda states, actions: self.miss(states[-1], goals),
            ACTION_SIZE,
            settings,
            torch.Generator().manual_seed(seed),
        )
        return lambda _: planner.plan(torch.from_numpy(env.get_state()[self.simulated])).numpy()

    def _subsets(self, playing: Playing) -> dict[str, np.ndarray]:
        return self.belonging(playing.states[0]["pose"], playing.states[0]["goal"])

    def _plans(self, playing: Playing) -> list[dict[str, Any]]:
        kept, width = [], self.scene.renderer.pose_size
        for task, length in enumerate(playing.lengths[:PLANS]):
            states = playing.states[: length + 1]
            kept.append(
                {
                    "solved": bool(playing.solved[task]),
                    "goal": states[0]["goal"][task, :width].round(2).tolist(),
                    "poses": [state["pose"][task, :width].round(2).tolist() for state in states],
                    "colours": [state[VALUES][task].tolist() for state in states],
                }
            )
        return kept


class _Simulator:
    """The physics as a world model, whose latent is the true state."""

    def __init__(self, step: Callable[[np.ndarray, np.ndarray], None], block: int) -> None:
        self.step, self.block = step, block

    def encode(self, observations: Tensor) -> Tensor:
        return observations

    def predict(self, latents: Tensor, actions: Tensor) -> Tensor:
        states = latents.flatten(0, -2).numpy().copy()
        for action in actions.flatten(0, -2).double().split(ACTION_SIZE, dim=-1)[-self.block :]:
            self.step(states, action.contiguous().numpy())
        return torch.from_numpy(states).view(latents.shape)
