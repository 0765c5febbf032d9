"""All that training, evaluation, the probes and the report know of a world of frames."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor, nn

from wm_agents.device import CPU
from wm_agents.planner import PlannerSettings
from wm_bench.pixels import presets
from wm_bench.pixels.data import DataSettings, StateData
from wm_bench.pixels.settings import Changes, Setup
from wm_bench.pixels.tasks import GoalTasks, Policy, oracle_policy, random_policy
from wm_envs.nuisance import Patch
from wm_envs.patch_look import Look
from wm_envs.scene import Scene

Purpose = Literal["nuisance", "traps", "full", "simplified"]
"""What a setup is for: JEPA under a patch, all objectives under patches, or under grey in one of
their two forms."""


class PixelWorld(ABC):
    """A subclass in `wm_bench.worlds`, as that file's `WORLD`, serves every pixel experiment."""

    name: ClassVar[str]
    """For `--world`."""
    title: ClassVar[str]
    """For a sentence, such as "the arm"."""
    env: ClassVar[str]
    """The id of its goal env."""
    scene: ClassVar[Scene]
    rule: ClassVar[str]
    """When a task counts as solved, as a sentence."""
    parts: ClassVar[Mapping[str, tuple[int, ...]]]
    """The things that move, each with its degrees of freedom as columns of the state."""
    setup: ClassVar[Setup]
    """The preset `laptop`."""
    demo: ClassVar[Changes] = {}
    """What makes JEPA's preset `demo` of that."""
    variants: ClassVar[Mapping[str, Changes]] = {}
    """Other networks that `stable-token` trains on request."""
    floors: ClassVar[tuple[str, ...]] = ("random",)
    """The reference agents that show what success needs no model."""
    subsets: ClassVar[Mapping[str, str]] = {}
    """Kinds of task whose success is also given apart, each with a few words on it."""
    published: ClassVar[Mapping[str, tuple[float, ...]]] = {}
    """The article's success in this world under each nuisance, in per cent by seed."""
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

    def presets(self, purpose: Purpose) -> dict[str, Setup]:
        laptop = self.setup
        if purpose == "full":
            tunings = presets.decoder_tunings(laptop.tunings["vae"].networks, full=True)
            laptop = replace(laptop, tunings=laptop.tunings | tunings, full=True)
        return presets.around(laptop, laptop.changed(self.demo, "jepa"))

    def data(
        self, patch: Patch, settings: DataSettings, seed: int, device: torch.device = CPU
    ) -> StateData:
        """A seed gives the same states, actions and order of batches under every nuisance."""
        states, actions = self.scene.collect(settings.episodes, settings.steps, seed)
        colours = patch.sample(settings.episodes, settings.steps, seed)
        return StateData(self, states, actions, colours, patch, settings, seed, device)

    def tasks(self, count: int, seed: int, **keywords: Any) -> GoalTasks:
        """`keywords` are the env's."""
        return GoalTasks(self.env, count, seed, **keywords)

    def reference(self, name: str, tasks: GoalTasks, planner: PlannerSettings, seed: int) -> Policy:
        """One of `floors`, or `oracle`."""
        if name == "oracle":
            return oracle_policy(self, tasks, planner, seed)
        return random_policy(tasks, seed)
