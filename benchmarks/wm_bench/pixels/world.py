"""All that training, evaluation, the probes and the report know of a world of frames."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import torch

from wm_agents.actions import Actions
from wm_agents.agent import Agent
from wm_agents.device import CPU
from wm_agents.planner import PlannerSettings
from wm_bench.given import digests
from wm_bench.pixels import presets
from wm_bench.pixels.data import Batches, DataSettings
from wm_bench.pixels.settings import Changes, Law, Setup
from wm_envs.nuisance import Patch
from wm_envs.patch_look import Look

Purpose = Literal["nuisance", "traps", "gauntlet", "full", "simplified"]
"""What a setup is for: JEPA under a patch, the article's five under patches, any objective in the
gauntlet, or the five under grey in one of their two forms."""


@dataclass(frozen=True)
class Scenes:
    """Moments of held-out episodes. Those of one episode are neighbours."""

    values: dict[str, np.ndarray]
    """What the probes look for, each (scenes, n)."""
    draw: Callable[[np.ndarray, np.ndarray, Look], np.ndarray]
    """From scenes' numbers (n,), the patch's colours (n, 3) and its look, to frames."""


@dataclass(frozen=True)
class Attempts:
    """How an agent did on a seed's tasks."""

    solved: np.ndarray
    """bool (tasks,)"""
    subsets: dict[str, np.ndarray] = field(default_factory=dict)
    """For each of the world's, which tasks are in it."""
    starts: np.ndarray | None = None
    """The first tasks' first frames, if the agent saw any."""
    plans: list[dict[str, Any]] = field(default_factory=list)
    """The first attempts, as JSON values from which `report.films` draws them again."""


class WorldFacts:
    """What a report says of a world. That needs none of the world's code."""

    name: str
    """For `--world`."""
    title: str
    """For a sentence, such as "the arm"."""
    env: str
    """For the rows' column of that name."""
    rule: str
    """When a task counts as solved, as a sentence."""
    setup: Setup
    """The preset `laptop`."""
    gauntlet: Setup | None = None
    """The gauntlet's, if that is another."""
    demo: Changes = {}
    """What makes JEPA's preset `demo` of that."""
    variants: Mapping[str, Changes] = {}
    """Other networks that `stable-token` trains on request."""
    conditions: Mapping[str, Law] = {}
    """For `cures`: those in which something that the task needs is as still as the patch."""
    floors: tuple[str, ...] = ("random",)
    """The reference agents that show what success needs no model."""
    subsets: Mapping[str, str] = {}
    """Kinds of task whose success is also given apart, each with a few words on it."""
    parts: Mapping[str, tuple[int, ...]] = {}
    """The things that move, each with its degrees of freedom as columns of the state, if known."""
    published: Mapping[str, tuple[float, ...]] = {}
    """The article's success in this world under each nuisance, in per cent by seed."""

    def version(self) -> str:
        """A digest of all that decides its episodes and tasks."""
        return digests.digest(type(self))

    def presets(self, purpose: Purpose) -> dict[str, Setup]:
        laptop = self.gauntlet if purpose == "gauntlet" and self.gauntlet else self.setup
        if purpose == "full":
            tunings = presets.decoder_tunings(laptop.tunings["vae"].networks, full=True)
            laptop = replace(laptop, tunings=laptop.tunings | tunings, full=True)
        return presets.around(laptop, laptop.changed(self.demo, "jepa"))


class PixelWorld(WorldFacts, ABC):
    """A source of training windows, probe scenes and goal tasks. It serves every pixel experiment.

    A seed gives the same episodes, scenes and tasks under every patch.
    """

    action_size: int
    """Of one env step, as a model gets it."""
    actions: Actions | None = None
    """The env's, unless they are a model's own."""

    def under(self, law: Law) -> "PixelWorld":
        """The world as one of its own `conditions` makes it."""
        return self

    @abstractmethod
    def data(
        self, patch: Patch, settings: DataSettings, seed: int, device: torch.device = CPU
    ) -> Batches: ...

    @abstractmethod
    def scenes(self, count: int, seed: int, size: int) -> Scenes: ...

    @abstractmethod
    def attempt(self, agent: Agent, law: Law, seed: int, count: int) -> Attempts: ...

    @abstractmethod
    def reference(self, name: str, seed: int, count: int, planner: PlannerSettings) -> Attempts:
        """Of one of `floors`. It sees no frames, and so does the same under every patch."""
