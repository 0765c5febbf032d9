"""Which rows of a CSV follow one another."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wm_bench.logs.log import LARGEST, fault_of

GAP = 1.5
"""Rows whose steps are more than this many of the usual intervals apart are not linked."""


@dataclass(frozen=True)
class Timeline:
    """Each array has an entry for each row, in the file's order."""

    path: Path
    lines: np.ndarray
    labels: list[str]
    episodes: np.ndarray
    """Indices into `labels`."""
    steps: np.ndarray | None
    values: np.ndarray
    """(rows, d + m)"""

    def episode_of(self, row: int) -> str:
        return self.labels[self.episodes[row]]

    def runs(self, columns: list[str], width: int) -> tuple[list[np.ndarray], list[str]]:
        """The rows of each unbroken run of steps, and notes on how they were found."""
        order, cuts, notes = self._by_place() if self.steps is None else self._by_step(self.steps)
        cuts |= np.diff(self.episodes[order]) != 0
        bad = ~(abs(self.values) <= LARGEST)
        bad[order[np.append(cuts, True)], width:] = False
        if bad.any():
            row, column = np.argwhere(bad)[0]
            fault = fault_of(self.values[row, column]).replace("NaN", "empty or NaN")
            if column >= width:
                fault += "; a row's action leads to the next row, so only the last may lack one"
            raise ValueError(f"{self._place(row)}: {columns[column]} {fault}")
        runs = np.split(order, np.flatnonzero(cuts) + 1)
        if lone := [run[0] for run in runs if len(run) == 1]:
            notes.append(
                f"rows with no step before or after are left out: {len(lone):,}, "
                f"from line {self.lines[min(lone)]}"
            )
        return runs, notes

    def _by_step(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[str]]:
        if not (finite := np.isfinite(steps)).all():
            raise ValueError(f"{self._place(int(finite.argmin()))}: the step is empty or NaN")
        order = np.lexsort((steps, self.episodes))
        within, intervals = np.diff(self.episodes[order]) == 0, np.diff(steps[order])
        if (twice := within & (intervals == 0)).any():
            earlier, later = order[twice.argmax() :][:2]
            raise ValueError(
                f"{self._place(later)}: step {steps[later]:g} is also on line "
                f"{self.lines[earlier]}; give each episode its own id, and each step one row"
            )
        usual = np.quantile(intervals[within], 0.5, method="lower") if within.any() else 1
        gaps, notes = within & (intervals > GAP * usual), []
        if gaps.any():
            notes.append(
                f"gaps in the steps, across which no rows are linked: {gaps.sum():,}, "
                f"such as after line {self.lines[order[gaps.argmax()]]}"
            )
        return order, gaps, notes

    def _by_place(self) -> tuple[np.ndarray, np.ndarray, list[str]]:
        """An id that returns is one of several parallel envs, or is reused for a new episode."""
        changes = np.diff(self.episodes) != 0
        starts = np.flatnonzero(np.append(True, changes))
        returns = np.delete(starts, np.unique(self.episodes[starts], return_index=True)[1])
        order = np.arange(len(self.episodes))
        if not len(returns):
            return order, changes, []
        note = f"episode {self.episode_of(returns[0])} returns on line {self.lines[returns[0]]}"
        if np.median(np.diff(starts, append=len(order))) > 1:
            return order, changes, [f"{note}; each block of rows is read as an episode of its own"]
        note += "; each episode's rows are read in the file's order, as there is no column step"
        return np.argsort(self.episodes, kind="stable"), np.zeros_like(changes), [note]

    def _place(self, row: int) -> str:
        return f"{self.path}, line {self.lines[row]} (episode {self.episode_of(row)})"
