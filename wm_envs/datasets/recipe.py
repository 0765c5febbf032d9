"""What to collect, and the episodes that follow from it."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, cast

import numpy as np

from wm_envs import checks
from wm_envs.datasets.episode import Episode
from wm_envs.nuisance import PATCHES, Patch, of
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
    """The keywords of `Patch`."""
    world: str = "push"
    """One of `wm_envs.scene.SCENES`."""

    def __post_init__(self) -> None:
        checks.integer("episodes", self.episodes, 1)
        checks.integer("steps", self.steps, 1, MAX_STEPS)
        checks.integer("seed", self.seed, 0)
        frames = self.renderer.background.nbytes * (self.steps + 1)
        checks.fits_in_memory(f"an episode of {self.steps:,} steps at size {self.size:,}", frames)

    @property
    def scene(self) -> Scene:
        return find(self.world)

    @cached_property
    def nuisance(self) -> Patch:
        """The formats hold a patch's keywords and its colours, and so no other nuisance."""
        name = self.patch.get("nuisance", "grey")
        if not isinstance(of(name), Patch) or not isinstance(name, str):
            raise ValueError(
                f"a dataset holds only a patch, given by its name ({', '.join(PATCHES)}), "
                f"and cannot hold nuisance={name!r}"
            )
        return cast(Patch, of(**self.patch))

    @cached_property
    def renderer(self) -> SceneRenderer:
        return self.scene.renderer(self.size, self.nuisance)

    @property
    def record(self) -> np.dtype:
        """One episode without its frames."""
        return np.dtype(
            [
                ("states", "<f4", (self.steps + 1, self.scene.state_size)),
                ("actions", "<f4", (self.steps, ACTION_SIZE)),
                ("colours", "u1", (self.steps + 1, self.nuisance.size)),
            ]
        )

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=lambda number: number.item())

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
