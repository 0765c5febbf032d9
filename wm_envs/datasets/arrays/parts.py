"""A log in parts, such as the files of a folder or the groups of a file, as flat arrays."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from wm_envs.datasets.arrays import bounds, masks, roles, stacked
from wm_envs.datasets.arrays.flat import Flat
from wm_envs.datasets.arrays.views import Array, Arrays, Chained
from wm_envs.datasets.layout import Choice


class Parts(Flat):
    """Every part has the arrays of the first. Its maker calls `arrange`."""

    def __init__(
        self,
        path: Path,
        title: str,
        parts: Sequence[str],
        open_part: Callable[[str], Arrays],
        choice: Choice,
        counts: Sequence[int] | None = None,
    ) -> None:
        """`counts` are the rows of each part, if its arrays may be longer."""
        self.parts, self._open = parts, lru_cache(4)(open_part)
        first, self.path = self._open(parts[0]), path
        lead = roles.lead_of(path, first, choice, any_name=True)
        moves = roles.moves_of(path, first, choice)
        if moves and stacked.is_stacked(first, first[lead], first[moves[0]]):
            raise ValueError(
                f"{path}, {parts[0]}: {lead} has shape {first[lead].shape} and {moves[0]} "
                f"{first[moves[0]].shape}, which is not one episode; give the files one at a time"
            )
        rows = first[lead].shape[0]
        self.counts = np.array(counts or [self._array(part, lead).shape[0] for part in parts])
        self.starts = np.cumsum(self.counts) - self.counts
        self._spare = {n: rows - own.shape[0] for n, own in first.items() if n not in moves}
        arrays = {
            name: Chained(partial(self._part, name), self.counts, own.shape[1:], own.dtype)
            for name, own in first.items()
            if own.shape[0] in (rows, rows - 1) or name in moves
        }
        super().__init__(path, title, arrays)
        self.unreadable = [name for name in first if name not in arrays]
        roles.assign(self, choice, any_name=True)
        if late := [name for name in self.observations if self._spare[name]]:
            raise ValueError(f"{path}: mismatched lengths; {late[0]} has a row fewer than {lead}")
        self.states = [name for name in self.states if not self._spare[name]]
        if any(first[name].shape[0] < rows for name in moves):
            self.following = {}

    def place(self, episode: int, step: int) -> str:
        row = self.row_of(episode, step)
        part = int(np.searchsorted(self.starts, row, "right")) - 1
        return f"{self.parts[part]}, row {row - self.starts[part]}"

    def live(self) -> dict[str, np.ndarray]:
        """Which rows are data, if a mask says so."""
        taken, rows = self.observations + self.actions, int(self.counts.sum())
        marked = bounds.live_of(self.arrays, rows, taken)
        for name, live in marked.items():
            if self._spare[name]:
                marked[name] = masks.of_transitions(live, self.starts + self.counts - 1)
        return {name: live for name, live in marked.items() if not live.all()}

    def _array(self, part: str, name: str) -> Array:
        if name not in (arrays := self._open(part)):
            raise ValueError(f"{self.path}: {part} has no {name}, which {self.parts[0]} has")
        return arrays[name]

    def _part(self, name: str, number: int, first: int, stop: int) -> np.ndarray:
        array, rows = self._array(self.parts[number], name), self.counts[number]
        least = rows - self._spare.get(name, 1)
        if array.shape[0] < least or array.shape[1:] != self.columns[name].shape:
            raise ValueError(
                f"{self.path}, {self.parts[number]}: mismatched lengths; {name} has shape "
                f"{array.shape} in place of {(int(least), *self.columns[name].shape)}"
            )
        return array[first:stop]
