"""Arrays with one row a step. Every layout of named arrays, and every table, comes down to this."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from wm_envs.datasets import names
from wm_envs.datasets.arrays import roles
from wm_envs.datasets.choice import Choice
from wm_envs.datasets.layout import Column, Layout
from wm_envs.datasets.storage.views import BLOCK_BYTES, Arrays, Cached


class Flat(Layout):
    """Its rows lie in lines, such as the files of a folder, and no episode leaves its line.

    Whoever makes one calls `choose` or `choose_by_names`, and then `episodes.arrange`.
    """

    stated = False
    was_stacked = False
    """Whether the arrays had an axis for the lines."""
    ids: Sequence[str] = ()
    """The columns that tell episodes apart."""
    order: np.ndarray
    """The rows, episode after episode."""
    starts: np.ndarray
    """Each episode's first place in `order`."""
    counts: np.ndarray
    """And its rows, which lack the last observation if that is a row's next one."""

    def __init__(
        self,
        path: Path,
        title: str,
        arrays: Arrays,
        lines: Sequence[int] | np.ndarray,
        short: Collection[str] = (),
    ) -> None:
        """`lines` has the rows of each. In the `short` arrays, a line's last row is no data."""
        super().__init__(path)
        self.title, self.arrays, self.short = title, dict(arrays), short
        self.lines, self.total = np.array(lines, np.int64), int(np.sum(lines))
        self.columns = {name: Column(own.shape[1:], own.dtype) for name, own in arrays.items()}
        self.following: dict[str, str] = {}
        """For an observed column, that of its next values."""
        self.per_line: dict[str, np.ndarray] = {}
        """Arrays with one number for each line."""
        self.dated: list[str] = []
        """The columns that held dates, which are now seconds."""
        self._cached: dict[str, Cached] = {}

    def choose_by_names(
        self, choice: Choice, any_name: bool = False, only: str | None = None
    ) -> None:
        """With `any_name`, all that is no bookkeeping may be observed."""
        columns, usual = self.columns, roles.observations_of(self.columns, any_name)
        self.states = [name for name in names.among(columns, ["state"]) if not columns[name].frame]
        self.choose(choice, [only] if only else usual, roles.actions_of(columns))

    def choose(self, choice: Choice, observations: Sequence[str], actions: Sequence[str]) -> None:
        """The user's, or else these, and with them the reward and the next observations."""
        super().choose(choice, observations, actions)
        if short := [name for name in self.observations if name in self.short]:
            raise ValueError(f"{self.path}: mismatched lengths; {short[0]} is a row short")
        self.states = [name for name in self.states if name not in self.short]
        self.reward = next(iter(names.among(self.spare, names.REWARDS)), None)
        pairs = names.following([name for name in self.columns if name not in self.short])
        self.last_action = not set(self.actions) & set(self.short)
        if self.last_action and not set(self.observations) - set(pairs):
            self.following = pairs

    def keep(self, episodes: np.ndarray) -> None:
        self.starts, self.counts = self.starts[episodes], self.counts[episodes]
        self.lengths = self.lengths[episodes]

    @property
    def next_observations(self) -> list[str]:
        """Their columns, if the log has them."""
        return [self.following[name] for name in self.observations if self.following]

    @property
    def spare(self) -> list[str]:
        """The columns with one number a row that nothing has taken."""
        taken = {*self.observations, *self.actions, *self.used, self.reward}
        return [name for name, own in self.columns.items() if own.size == 1 and name not in taken]

    @property
    def width(self) -> int:
        """Of an observation."""
        return max(sum(self.columns[name].size for name in self.observations), 1)

    @property
    def sample_size(self) -> int:
        """How many rows or episodes are looked at, where all would take too long."""
        return min(max(BLOCK_BYTES // (4 * self.width), 8), 128)

    def whole(self, column: str) -> np.ndarray:
        """(total,): one with a number a row, in the file's order."""
        return np.asarray(self.arrays[column][: self.total]).reshape(-1)

    def take(self, columns: Sequence[str], rows: np.ndarray) -> np.ndarray:
        """(len(rows), size): the columns side by side, at these rows of the file."""
        for name in set(columns) - set(self._cached):
            self._cached[name] = Cached(self.arrays[name])
        parts = [self._cached[name].gather(rows) for name in columns]
        parts = [part.reshape(len(rows), np.prod(part.shape[1:], dtype=int)) for part in parts]
        return parts[0] if len(parts) == 1 else np.hstack(parts)

    def rows(self, column: str, episode: int, first: int, stop: int) -> np.ndarray:
        own = self.order[self.starts[episode] :][: self.counts[episode]]
        rows = self.take([column], own[first:stop])
        if stop <= len(own):
            return rows
        return np.concatenate([rows, self.take([self.following.get(column, column)], own[-1:])])

    def place(self, episode: int, step: int) -> str:
        at = self.starts[episode] + min(step, self.counts[episode] - 1)
        return self.place_of(int(self.order[at]))

    def place_of(self, row: int) -> str:
        """A row of the file, for a message."""
        if len(self.lines) == 1:
            return f"row {row}"
        return "episode {}, step {}".format(*located(row, self.lines))

    def _check_flags(self, choice: Choice) -> None:
        if choice.time_axis is not None and not self.was_stacked:
            raise ValueError(f"--time-axis does not apply: {self.path} has one row a step")


def located(row: int, counts: np.ndarray) -> tuple[int, int]:
    """Among parts with so many rows each: the one that has this row, and its place there."""
    part = int(np.searchsorted(counts.cumsum(), row, "right"))
    return part, row - counts[:part].sum()
