"""A log in parts, such as the files of a folder or the groups of a file, as flat arrays."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from wm_envs.datasets.arrays import roles, stacked
from wm_envs.datasets.arrays.flat import Flat, located
from wm_envs.datasets.choice import Choice
from wm_envs.datasets.storage.views import Array, Arrays, Chained


class Parts(Flat):
    """Every part has the arrays of the first, and is a line unless its maker joins them."""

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
        has_lines = moves and len(first[lead].shape) > 2
        if has_lines and stacked.is_stacked(first, lead, moves, Choice()):
            raise ValueError(
                f"{path}, {parts[0]}: {lead} has shape {first[lead].shape} and {moves[0]} "
                f"{first[moves[0]].shape}, which is not one episode; give the files one at a time"
            )
        rows = first[lead].shape[0]
        self.sizes = np.array(counts or [self._array(part, lead).shape[0] for part in parts])
        arrays = {
            name: Chained(partial(self._part, name), self.sizes, own.shape[1:], own.dtype)
            for name, own in first.items()
            if own.shape[0] in (rows, rows - 1) or name in moves
        }
        short = {name for name in arrays if first[name].shape[0] < rows}
        super().__init__(path, title, arrays, self.sizes, short)
        self.unreadable = [name for name in first if name not in arrays]
        self.choose_by_names(choice, any_name=True)

    def place_of(self, row: int) -> str:
        part, within = located(row, self.sizes)
        return f"{self.parts[part]}, row {within}"

    def _array(self, part: str, name: str) -> Array:
        if name not in (arrays := self._open(part)):
            raise ValueError(f"{self.path}: {part} has no {name}, which {self.parts[0]} has")
        return arrays[name]

    def _part(self, name: str, number: int, first: int, stop: int) -> np.ndarray:
        array, rows = self._array(self.parts[number], name), self.sizes[number]
        least = rows - (name in self.short or name in self.actions)
        if array.shape[0] < least or array.shape[1:] != self.columns[name].shape:
            raise ValueError(
                f"{self.path}, {self.parts[number]}: mismatched lengths; {name} has shape "
                f"{array.shape} in place of {(int(least), *self.columns[name].shape)}"
            )
        return array[first:stop]
