"""A world of ours, whose frames are drawn from states and whose dynamics run on a batch."""

from abc import abstractmethod
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from wm_agents.agent import Agent
from wm_agents.device import CPU
from wm_agents.planner import PlannerSettings
from wm_bench.measures.evidence import PLANS, SCENES
from wm_bench.measures.probes import HELD_OUT, STEPS
from wm_bench.pixels.data import DataSettings, StateData
from wm_bench.pixels.settings import Law
from wm_bench.pixels.tasks import GoalTasks, Policy, oracle_policy, random_policy
from wm_bench.pixels.world import Attempts, PixelWorld, Scenes
from wm_envs.nuisance import Patch
from wm_envs.patch_look import CELLS, Look
from wm_envs.scene import ACTION_SIZE, Scene


class DrawnWorld(PixelWorld):
    """A subclass in `wm_bench.worlds` is that file's `WORLD`. Its `env` is its goal env's id."""

    action_size = ACTION_SIZE
    scene: Scene
    simulated = "pose"
    """The entry of the env's state that `simulate` moves."""

    @abstractmethod
    def values(self, states: np.ndarray) -> dict[str, np.ndarray]:
        """What the probes look for in states (..., ·), each (..., n), named after a part."""

    @abstractmethod
    def simulate(self, states: np.ndarray, actions: np.ndarray) -> None:
        """One step of the true dynamics, in place. Only the oracle uses it."""

    @abstractmethod
    def miss(self, states: Tensor, goals: Tensor) -> Tensor:
        """The oracle's cost of ending in `simulated` states (tasks, samples, ·)."""

    def belonging(self, starts: np.ndarray, goals: np.ndarray) -> dict[str, np.ndarray]:
        """For each of `subsets`, which tasks are in it."""
        return {}

    def device_renderer(self, size: int, look: Look) -> nn.Module | None:
        """What draws frames on a GPU. Without one they are drawn on the CPU, and sent."""
        return None

    def data(
        self, patch: Patch, settings: DataSettings, seed: int, device: torch.device = CPU
    ) -> StateData:
        states, actions = _collected(self.scene, settings.episodes, settings.steps, seed)
        colours = patch.sample(settings.episodes, settings.steps, seed)
        return StateData(self, states, actions, colours, patch, settings, seed, device)

    def scenes(self, count: int, seed: int, size: int) -> Scenes:
        """One from each episode."""
        steps = np.random.default_rng(seed).integers(STEPS + 1, size=count)
        states = _collected(self.scene, count, STEPS, seed + HELD_OUT)[0][np.arange(count), steps]
        return Scenes(
            self.values(states),
            lambda which, colours, look: self.scene.renderer(size, look)(states[which], colours),
        )

    def tasks(self, count: int, seed: int, **keywords: Any) -> GoalTasks:
        """`keywords` are the env's."""
        return GoalTasks(self.env, count, seed, **keywords)

    def attempt(self, agent: Agent, law: Law, seed: int, count: int) -> Attempts:
        tasks = self.tasks(count, seed, size=agent.size, **law)
        agent.reset(seed)
        solved, starts = tasks.attempt(agent.plan), tasks.observations["pixels"][:SCENES]
        return Attempts(solved, self._subsets(tasks), starts, self._plans(tasks))

    def reference(self, name: str, seed: int, count: int, planner: PlannerSettings) -> Attempts:
        """Also of the `oracle`."""
        tasks = self.tasks(count, seed, obs_type="state", size=CELLS)
        solved = tasks.attempt(self.policy(name, tasks, planner, seed))
        return Attempts(solved, self._subsets(tasks))

    def policy(self, name: str, tasks: GoalTasks, planner: PlannerSettings, seed: int) -> Policy:
        """That of a reference agent."""
        if name == "oracle":
            return oracle_policy(self, tasks, planner, seed)
        return random_policy(tasks, seed)

    def _subsets(self, tasks: GoalTasks) -> dict[str, np.ndarray]:
        return self.belonging(tasks.states[0]["pose"], tasks.states[0]["goal"])

    def _plans(self, tasks: GoalTasks) -> list[dict[str, Any]]:
        kept, width = [], self.scene.renderer.pose_size
        for task, length in enumerate(tasks.lengths[:PLANS]):
            states = tasks.states[: length + 1]
            kept.append(
                {
                    "solved": bool(tasks.solved[task]),
                    "goal": states[0]["goal"][task, :width].round(2).tolist(),
                    "poses": [state["pose"][task, :width].round(2).tolist() for state in states],
                    "colours": [state["colour"][task].tolist() for state in states],
                }
            )
        return kept


@lru_cache(4)
def _collected(scene: Scene, episodes: int, steps: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """A seed's cells follow each other, and share its episodes for training and for probes."""
    states, actions = scene.collect(episodes, steps, seed)
    states.flags.writeable = actions.flags.writeable = False
    return states, actions
