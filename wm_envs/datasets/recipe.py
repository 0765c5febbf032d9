"""What to collect, and the episodes that follow from it."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import InitVar, dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from wm_envs import checks
from wm_envs.datasets.episode import Episode
from wm_envs.frame import Border
from wm_envs.nuisance import Nuisance, is_complete, of
from wm_envs.scene import ACTION_SIZE, Scene, find
from wm_envs.scene.renderer import SceneRenderer

Progress = Callable[[range], Iterable[int]]

PART = 64
"""Episodes that are collected at once."""
MAX_STEPS = 100_000


@dataclass(frozen=True)
class Recipe:
    """Episodes of a world's data policy."""

    episodes: int
    steps: int = 60
    seed: int = 0
    size: int = 252
    patch: dict[str, Any] = field(default_factory=dict)
    """An env's keywords for the nuisance."""
    world: str = "push"
    """One of `wm_envs.scene.SCENES`."""
    stored: InitVar[bool] = False
    """Whether it is from a file. Its nuisance may then be a user's, of which it has only a name."""

    def __post_init__(self, stored: bool) -> None:
        checks.integer("episodes", self.episodes, 1)
        checks.integer("steps", self.steps, 1, MAX_STEPS)
        checks.integer("seed", self.seed, 0)
        frames = 3 * Border.square(self.size).width ** 2 * (self.steps + 1)
        checks.fits_in_memory(f"an episode of {self.steps:,} steps at size {self.size:,}", frames)
        if not stored:
            self.renderer  # noqa: B018
        elif ":" in str(name := self.patch.get("nuisance")):
            raise ValueError(f"a dataset may not name code to run, but this one names {name}")

    @property
    def scene(self) -> Scene:
        return find(self.world)

    @property
    def nuisance(self) -> Nuisance:
        return self.renderer.nuisance

    @property
    def is_complete(self) -> bool:
        """Whether its JSON is enough to draw its frames again: it needs no file of a user's."""
        is_named = isinstance(self.patch.get("nuisance"), str | None)
        return is_complete(self.patch if is_named else self.nuisance.keywords)

    @cached_property
    def renderer(self) -> SceneRenderer:
        return self.scene.renderer(self.size, of(**self.patch))

    @property
    def record(self) -> np.dtype:
        """One episode without its frames."""
        return np.dtype(
            [
                ("states", "<f4", (self.steps + 1, self.scene.state_size)),
                ("actions", "<f4", (self.steps, ACTION_SIZE)),
                ("colours", self.renderer.compositor.dtype, (self.steps + 1, self.nuisance.size)),
            ]
        )

    def to_json(self) -> str:
        own = {each.name: getattr(self, each.name) for each in fields(self)}
        return json.dumps(
            own | {"patch": self.nuisance.keywords}, default=lambda number: number.item()
        )

    def bytes_at_least(self, format: str) -> int:
        """On disk. Only Minari stores frames uncompressed."""
        frames = self.renderer.background.nbytes * (self.steps + 1) if format == "minari" else 0
        return self.episodes * (self.record.itemsize + frames)

    def records(self, progress: Progress = iter) -> Iterator[np.void]:
        """The episodes, one `record` each."""
        for number in progress(range(self.episodes)):
            if number % PART == 0:
                count = min(PART, self.episodes - number)
                part = np.empty(count, self.record)
                which = count, self.steps, self.seed, number
                part["states"], part["actions"] = self.scene.collect(*which)
                part["colours"] = self.nuisance.sample(*which)
            yield part[number % PART]

    def episode(self, record: np.void) -> Episode:
        """A record with its frames drawn."""
        states, actions = np.array(record["states"]), np.array(record["actions"])
        return Episode(self.renderer(states, record["colours"]), actions, states)
