"""Goal tasks, which success needs. A source that has some is a world."""

import base64
import io
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from PIL import Image

from wm_agents.agent import Agent
from wm_agents.planner import PlannerSettings
from wm_bench.given import digests
from wm_bench.pixels.nuisances import Keywords
from wm_bench.pixels.source import Scenes, Source

TASKS_PER_SEED = 1_000_000
"""Seed s is tested on the env seeds from s × this on, so no two seeds share a task."""
STARTS, PLANS = 32, 12
"""So many tasks' first frames are kept, for saliency, and so many attempts, for a video."""


@dataclass(frozen=True)
class Attempts:
    """How an agent did on a seed's tasks."""

    solved: np.ndarray
    """bool (tasks,)"""
    subsets: dict[str, np.ndarray] = field(default_factory=dict)
    """For each of `Tasks.subsets`, which tasks are in it."""
    starts: np.ndarray | None = None
    """The first tasks' first frames, if the agent saw any."""
    plans: list[dict[str, Any]] = field(default_factory=list)
    """The first attempts, as JSON values from which `report.films` draws them again."""


class Tasks(ABC):
    """A seed gives the same ones to every agent, under every nuisance."""

    rule: str
    """When one counts as solved, as a sentence."""
    floors: tuple[str, ...] = ("random",)
    """The reference agents that show what success needs no model."""
    ceilings: tuple[str, ...] = ()
    """Those that show what a perfect model would reach."""
    subsets: Mapping[str, str] = {}
    """Kinds of task whose success is also given apart, each with a few words on it."""

    @abstractmethod
    def attempt(self, agent: Agent, keywords: Keywords, seed: int, count: int) -> Attempts: ...

    @abstractmethod
    def reference(self, name: str, seed: int, count: int, planner: PlannerSettings) -> Attempts:
        """Of a reference agent. It sees no frames, and so does the same under every nuisance."""


class World(Source):
    name: str
    title: str
    """For a sentence, such as "the arm"."""
    env: str
    """For the rows' column of that name."""
    tasks: Tasks
    is_ours = False
    published: Mapping[str, tuple[float, ...]] = {}
    """The article's success in this world under each patch, in per cent by seed."""
    forecast_developed_under: tuple[str, ...] = ()
    """The conditions that the forecast's rule was made to fit. All others are held out."""

    @abstractmethod
    def scenes(self, count: int, seed: int, size: int) -> Scenes:
        """For the measures. A seed gives the same ones under every nuisance."""

    def why_not(self, keywords: Keywords) -> str | None:
        """Why its frames cannot show that nuisance."""
        return None

    def version(self) -> str:
        """A digest of all that decides its episodes and tasks."""
        return digests.digest(type(self))

    def facts(self) -> dict[str, Any]:
        """What a run's folder records of a user's world."""
        tasks = self.tasks
        told = {"rule": tasks.rule, "floors": tasks.floors, "subsets": dict(tasks.subsets)}
        return {"title": self.title, **told, "digest": self.version()}


def packed(frames: np.ndarray) -> str:
    """Square frames (n, size, size, 3) as text: one PNG, in base 64."""
    Image.fromarray(np.vstack([*frames])).save(buffer := io.BytesIO(), "png")
    return base64.b64encode(buffer.getvalue()).decode()


def unpacked(text: str) -> np.ndarray:
    strip = np.asarray(Image.open(io.BytesIO(base64.b64decode(text)), formats=["png"]))
    return strip.reshape(-1, strip.shape[1], *strip.shape[1:])
