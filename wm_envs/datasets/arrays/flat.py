"""Arrays with one row a step, cut into runs. Every layout of named arrays comes down to this."""

from pathlib import Path

import numpy as np

from wm_envs.datasets import names
from wm_envs.datasets.arrays import dependence, padding, resets
from wm_envs.datasets.arrays.timeline import Runs
from wm_envs.datasets.arrays.views import BLOCK_BYTES, Arrays, Cached, rows_in
from wm_envs.datasets.layout import Column, Layout

SAMPLE_RUNS, SAMPLE_ROWS = 32, 2048


class Flat(Layout):
    """Whoever makes one calls `choose`, and then `arrange`."""

    action_shift = reward_shift = 0
    """1 if a row has the action, or the reward, that led to it."""

    def __init__(self, path: Path, title: str, arrays: Arrays) -> None:
        super().__init__(path)
        self.title, self.arrays = title, arrays
        self.columns = {name: Column(own.shape[1:], own.dtype) for name, own in arrays.items()}
        self._cached = {name: Cached(array) for name, array in arrays.items()}
        self.following: dict[str, str] = {}
        """For an observed column, that of its next values."""

    def arrange(self, runs: Runs) -> None:
        """Take the episodes as they are stated."""
        self.runs, self.used = runs, [*self.used, *runs.used]
        self.notes += runs.notes
        follows = self.observations and all(name in self.following for name in self.observations)
        if runs.ends:
            self._cut_at_flags(is_plain=bool(follows or names.among(runs.used, names.FIRSTS)))
        self.even = len(runs.counts) > 1 and not np.ptp(runs.counts)
        self.lengths = runs.counts - 1
        if follows:
            self._follow()

    def scrutinise(self, stacked: bool = False, one_env: bool = False) -> None:
        """For a layout that promises little: drop padding, and refuse rows of envs in turn."""
        lone = self.lengths < 1
        if lone.any() and not lone.all():
            where = self.place(int(lone.argmax()), 0)
            self.notes.append(
                f"rows with no step before or after are left out: {lone.sum():,}, such as {where}"
            )
        self._keep(~lone)
        if not len(self.lengths):
            return
        if stacked or self.even:
            self.drop_padding()
        if not one_env and len(self.lengths) and (envs := self._envs_in_turn()):
            raise ValueError(
                f"{self.path}: a row resembles the one {envs} rows before it and none between, "
                f"as if {envs} envs took turns. Name the column that tells them apart, as in "
                "--episode ENV,EPISODE, or save each env's rows together"
            )

    def drop_padding(self) -> None:
        """By its look."""
        if live := padding.live_rows(self._observed, self.lengths + 1):
            runs, (firsts, stops, kind) = self.runs, live
            dropped = (self.lengths + 1 - (stops - firsts)).sum()
            self.notes.append(f"padding is left out: {dropped:,} {kind} at the ends of episodes")
            runs.starts, runs.counts = runs.starts + firsts, runs.counts - firsts
            runs.move_starts = None if runs.move_starts is None else runs.move_starts + firsts
            self.lengths = stops - firsts - 1
            self._keep(self.lengths > 0)

    def observed_rows(self, first: int, stop: int) -> np.ndarray:
        """Flattened, and whatever their episodes."""
        return _side_by_side([self._take(name, first, stop) for name in self.observations])

    def rows(self, column: str, episode: int, first: int, stop: int) -> np.ndarray:
        start, count = int(self.runs.starts[episode]), int(self.runs.counts[episode])
        rows = self._take(column, start + first, start + min(stop, count))
        if stop <= count:
            return rows
        last = self._take(self.following[column], start + count - 1, start + count)
        return np.concatenate([rows, last])

    def moves(self, column: str, episode: int, first: int, stop: int) -> np.ndarray:
        starts = self.runs.starts if self.runs.move_starts is None else self.runs.move_starts
        shift = self.reward_shift if column == self.reward else self.action_shift
        start = int(starts[episode]) + shift
        return self._take(column, start + first, start + stop)

    def row_of(self, episode: int, step: int) -> int:
        """In the file."""
        at = int(self.runs.starts[episode] + min(step, self.runs.counts[episode] - 1))
        return at if self.runs.order is None else int(self.runs.order[at])

    def _take(self, column: str, first: int, stop: int) -> np.ndarray:
        if self.runs.order is None:
            return self._cached[column].read(first, stop)
        return self._cached[column].gather(self.runs.order[first:stop])

    def _observed(self, episode: int, first: int, stop: int) -> np.ndarray:
        return _side_by_side([self.rows(name, episode, first, stop) for name in self.observations])

    def _keep(self, kept: np.ndarray) -> None:
        self.runs.keep(kept)
        self.lengths = self.lengths[kept]

    def _cut_at_flags(self, is_plain: bool) -> None:
        """With `is_plain`, something else in the log already tells where episodes start."""
        ends, self.runs.ends = self.runs.ends, {}
        flags = np.logical_or.reduce([*ends.values()])
        firsts: bool | None = False
        if not is_plain and not names.among(ends, ["is_last"]):
            width = sum(self.columns[name].size for name in self.observations)
            firsts = resets.flags_firsts(self.observed_rows, max(width, 1), self.runs, flags)
        if firsts:
            self.notes.append(
                f"{names.listed(ends)} marks an episode's first row, as in CleanRL: the "
                "observations jump into that row, and not out of it"
            )
        elif firsts is None and (unclear := names.among(ends, resets.EITHER)):
            self.doubts.append(resets.doubt(unclear))
        self.runs.split(np.flatnonzero(flags) + (not firsts))

    def _follow(self) -> None:
        """Each row is a transition. It is linked to the next row only if it leads there."""
        total = self.arrays[self.observations[0]].shape[0]
        linked, whole = np.ones(total, bool), np.ones(total, bool)
        linked[-1:] = False
        for name in self.observations:
            block = rows_in(self.arrays[name], BLOCK_BYTES // 8)
            for first in range(0, total, block):
                stop = min(first + block, total)
                stated = self._take(self.following[name], first, stop).reshape(stop - first, -1)
                later = self._take(name, first + 1, min(stop + 1, total))
                later = later.reshape(len(later), stated.shape[1])
                same = np.isclose(stated[: len(later)], later, atol=0, equal_nan=True).all(1)
                linked[first : first + len(later)] &= same
                whole[first:stop] &= ~np.isnan(stated).all(1)
        runs, inside = self.runs, np.zeros(total + 1, np.int8)
        inside[runs.starts] += 1
        inside[runs.starts + runs.counts] -= 1
        ends = inside.cumsum(dtype=np.int8)[:-1].astype(bool) & ~linked
        ends[runs.starts + runs.counts - 1] = True
        lasts = np.flatnonzero(ends)
        before = runs.starts[np.searchsorted(runs.starts, lasts, "right") - 1]
        runs.starts = np.maximum(before, np.append(0, lasts[:-1] + 1))
        runs.counts = lasts + 1 - runs.starts
        # An env that resets itself gives the next episode's start as the last step's outcome.
        self.lengths = runs.counts - (linked | ~whole)[lasts]
        self.used = [*self.used, *(self.following[name] for name in self.observations)]
        self.states = [name for name in self.states if name in self.following]

    def _envs_in_turn(self) -> int | None:
        width = sum(self.columns[name].size for name in self.observations)
        rows = min(SAMPLE_ROWS, BLOCK_BYTES // width)
        longest = np.argsort(-self.lengths, kind="stable")[: min(SAMPLE_RUNS, BLOCK_BYTES // width)]
        runs: list[np.ndarray] = []
        for episode in longest:
            if sum(run.size for run in runs) < BLOCK_BYTES:
                runs.append(self._observed(episode, 0, min(self.lengths[episode] + 1, rows)))
        if not runs or not (values := dependence.standardised(np.concatenate(runs))).size:
            return None
        return dependence.envs_in_turn(np.split(values, np.cumsum([*map(len, runs)])[:-1]))


def _side_by_side(parts: list[np.ndarray]) -> np.ndarray:
    return np.hstack([part.reshape(len(part), -1) for part in parts])
