"""What the reader of each layout gives: named columns, cut into episodes."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wm_envs.datasets import names
from wm_envs.datasets.choice import ARRANGING, NONE, Choice, flag
from wm_envs.datasets.frames import Frame, frame_of
from wm_envs.datasets.recipe import Recipe

FORMAT_VERSION = 3
"""Of what we write. Format 2 held only patches. Format 1 also named no world, and held Push-T."""


def check_version(path: Path, version: object) -> None:
    if version not in range(1, FORMAT_VERSION + 1):
        raise ValueError(
            f"{path} has dataset format {version}; this release reads up to {FORMAT_VERSION}"
        )


@dataclass(frozen=True)
class Column:
    shape: tuple[int, ...]
    """Of one row."""
    dtype: np.dtype
    names: Sequence[str] | None = None
    """Of a row's values, flattened, if the file gives them."""
    labels: Sequence[int] | Sequence[str] | None = None
    """If the file says that it holds one label a row: their numbers, or the texts of 0, 1, …"""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def frame(self) -> Frame | None:
        return frame_of(self.shape)

    @property
    def words(self) -> list[str] | None:
        """The labels, if they are texts."""
        return [label for label in self.labels or () if isinstance(label, str)] or None

    @property
    def codes(self) -> list[np.ndarray | None]:
        """For each of a row's values, the numbers that stand for the labels."""
        numbers = range(len(self.words)) if self.words else self.labels
        return [None if numbers is None else np.array(numbers)] * self.size

    @property
    def is_picture(self) -> bool:
        """Unlike depth, or a table of numbers."""
        return bool(self.frame and (self.frame.channels >= 3 or self.dtype == np.uint8))


class Layout(ABC):
    """A reader sets `columns` and `lengths`, and calls `choose`. It loads no column whole."""

    title: str
    """Such as "LeRobot v3.0"."""
    columns: dict[str, Column]
    """All that have numbers for each step. One with an empty name goes by its values' names."""
    lengths: np.ndarray
    """Each episode's transitions. It has one more observation."""
    observations: list[str]
    """The chosen columns: one of frames, or any of vectors."""
    actions: list[str]
    states: Sequence[str] = ()
    """The vectors that go with frames."""
    reward: str | None = None
    stated = True
    """Whether the layout lists its episodes, so that no column need mark them."""
    streams: np.ndarray | None = None
    """Each episode's env or file, if its rows follow the last episode's only within one."""
    unreadable: Sequence[str] = ()
    """Whatever else the file has, such as text."""
    recipe: Recipe | None = None
    """What made it, if we wrote it."""
    missing = "NaN"
    """What a message calls a value that is not there."""
    logged_after = False
    """Whether a row has the action and the reward that led to it, and not those that follow."""
    reward_after = False
    """The same for the reward alone."""
    last_action = True
    """Whether the row of an episode's last observation has an action."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.used: list[str] = []
        """The columns that gave the episodes and their order."""
        self.notes: list[str] = []
        """What the reader decided, each as a sentence without its capital and full stop."""

    @abstractmethod
    def rows(self, column: str, episode: int, first: int, stop: int) -> np.ndarray:
        """(stop − first, *shape): an observed column from step `first`, up to `lengths` + 1."""

    def moves(self, column: str, episode: int, first: int, stop: int) -> np.ndarray:
        """The same for actions or rewards, of which row t leads from step t to step t + 1."""
        late = self.logged_after or (self.reward_after and column == self.reward)
        return self.rows(column, episode, first + late, stop + late)

    def place(self, episode: int, step: int) -> str:
        """For a message."""
        return f"episode {episode}, step {step}"

    def choose(self, choice: Choice, observations: Sequence[str], actions: Sequence[str]) -> None:
        """Take the user's columns, or else the layout's usual ones: a picture before vectors."""
        self._check_flags(choice)
        if choice.action == NONE:
            self.actions = []
        else:
            self.actions = self._find("--action", choice.action) or list(actions)
        usual = [name for name in observations if name not in self.actions]
        vectors = [name for name in usual if not self.columns[name].frame]
        pictures = [name for name in usual if self.columns[name].is_picture]
        self.observations = (
            self._find("--observation", choice.observation) or pictures[:1] or vectors or usual[:1]
        )
        self.states = self.states or vectors
        if not self.observations:
            raise ValueError(
                f"{self.path} has no column with a usual name for observations; give "
                f"--observation, and any of {names.listed(self.columns)}"
            )
        if both := [name for name in self.observations if name in self.actions]:
            raise ValueError(f"{self.path}: {both[0]} cannot be both observation and action")
        frames = [name for name in self.observations if self.columns[name].frame]
        if frames and len(self.observations) > 1:
            raise ValueError(
                f"--observation takes one column of frames or any of vectors, but {frames[0]} "
                "holds frames and is not alone"
            )

    def _check_flags(self, choice: Choice) -> None:
        """Refuse those that do not apply."""
        if given := [name for name in choice.given if name in ARRANGING]:
            raise ValueError(
                f"{flag(given[0])} does not apply: {self.path} marks its episodes itself"
            )

    def _find(self, flag: str, wanted: Sequence[str]) -> list[str]:
        return names.find(wanted, self.columns, f"{flag}: {self.path}")
