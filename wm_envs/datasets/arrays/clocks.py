"""The column that counts steps: it orders the rows, and shows where some are missing."""

import numpy as np

from wm_envs.datasets import names
from wm_envs.datasets.arrays.flat import Flat
from wm_envs.datasets.arrays.marks import Marks
from wm_envs.datasets.choice import NONE, Choice, flag

GAP, LEAP = 1.51, 3
"""No rows are linked across so many usual intervals, or so many long ones of an uneven clock."""
JITTER, MOST = 0.25, 0.6
"""In an even clock, most intervals are within the jitter of the usual one."""
MOST_GAPS = 1 / 3


def find(
    log: Flat, choice: Choice, marks: Marks, groups: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """The rows in order, and after which of them the clock goes back, and has a gap."""
    found = names.clocks(log.spare) + log.dated
    if log.stated or len(log.lines) > 1:
        found = names.among(found, names.STEPS)
    if choice.step:
        named = () if choice.step == NONE else choice.step
        found = names.find(named, log.spare, f"--step: {log.path}, beside what is read,")
    for name in found:
        clock = _Clock(log, name, groups, rows, named=bool(choice.step))
        if (order := clock.order(marks)) is not None:
            log.used.append(name)
            return order, *clock.cuts(order)
    return None


class _Clock:
    def __init__(
        self, log: Flat, name: str, groups: np.ndarray, rows: np.ndarray, named: bool
    ) -> None:
        self.log, self.name, self.groups, self.rows, self.named = log, name, groups, rows, named
        self.values = log.whole(name).astype(np.float64)
        whole = not (self.values[rows] % 1 > 0).any()
        self.counts = whole and names.is_among(name, names.STEPS)
        """Whether it surely counts steps."""
        self.is_time = "timestamp" in names.words(name) or name in log.dated
        """Whether it surely runs forwards."""

    def order(self, marks: Marks) -> np.ndarray | None:
        """None unless the values bear the name out, which those of a temperature T do not."""
        log, name, rows, sure = self.log, self.name, self.rows, self.named or self.counts
        if not (finite := np.isfinite(self.values[rows])).all():
            if sure:
                raise ValueError(f"{self._place(rows[finite.argmin()])}: {name} is {log.missing}")
            return None
        written = rows[np.argsort(self.groups[rows], kind="stable")]
        ranked = rows[np.lexsort((self.values[rows], self.groups[rows]))]
        steps, spacing = self._intervals(written), self._intervals(ranked)
        if not steps.any():
            return None
        if (steps > 0).mean() >= MOST:
            steady = (steps > 0).mean() >= 0.9 and names.key(name) != "t"
            # Such as time_in_phase, which starts anew within an episode.
            is_part = marks.sure and (steps < 0).any() and not names.is_among(name, names.TIMES)
            if not sure and (is_part or not (steady or _is_even(steps))):
                return None
            if marks.ids and spacing.all():
                return ranked
            if not (self.counts and marks.sure and marks.ids):
                return written
        elif not self.named and not self._may_reorder(marks, steps, spacing):
            return None
        if not spacing.all():
            twice = (np.diff(self.groups[ranked]) == 0) & (np.diff(self.values[ranked]) == 0)
            earlier, later = ranked[twice.argmax() :][:2]
            raise ValueError(
                f"{self._place(later)}: the same {name} is also on {log.place_of(earlier)}; give "
                "each episode its own id, and each step one row. If several envs take turns, give "
                "--episode ENV,EPISODE or --envs N. If the rows are in order, give --step none"
            )
        return ranked

    def cuts(self, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        within, steps = np.diff(self.groups[order]) == 0, np.diff(self.values[order])
        forward = steps[within & (steps > 0)]
        usual, gaps = _usual(forward), np.zeros_like(within)
        if self.counts:
            gaps = within & (steps > GAP * usual)
        elif _is_even(forward) and not self._is_rounded(steps, within, usual):
            # A row that was only stamped late is followed by a short interval.
            beside = np.pad(np.where(within & (steps > 0), steps, usual), 1, constant_values=usual)
            made_up = (usual - np.minimum(beside[:-2], beside[2:])).clip(0)
            gaps = within & (steps - made_up > GAP * usual)
        elif len(forward):
            gaps = within & (steps > LEAP * np.quantile(forward, 0.9))
        if gaps.sum() > MOST_GAPS * within.sum() and not self.named:
            raise ValueError(
                f"{self._place(order[gaps.argmax()])}: {self.name} has a gap here and after "
                f"{gaps.sum() / within.sum():.0%} of all rows. If so many rows are missing, give "
                f"{flag('step', self.name)}; if none are, give --step none"
            )
        if gaps.any():
            self.log.notes.append(
                f"gaps in {self.name}, across which no rows are linked: {gaps.sum():,}, such as "
                f"after {self.log.place_of(order[gaps.argmax()])}"
            )
        return within & ((steps <= 0) if self.counts else (steps < 0)), gaps

    def _may_reorder(self, marks: Marks, steps: np.ndarray, spacing: np.ndarray) -> bool:
        """Whether a column that does not rise is a clock all the same."""
        name, falls = self.name, (steps < 0).sum() >= 0.9 * (steps != 0).sum()
        stamps = self.is_time and bool(names.clocks([name]))
        if not falls:
            fits = spacing.all() and name != "T" and (stamps or _is_even(spacing))
            return self.counts or bool(fits)
        if stamps or (self.is_time and _is_even(spacing)):
            return True
        if not (self.counts or (spacing.all() and _is_even(spacing))):
            return False
        exact = names.is_among(name, names.STEPS + names.TIMES + names.COUNTERS)
        turns = np.diff(marks.ids[0][self.rows]) if marks.ids else np.zeros(0)
        if name != "T" and (turns <= 0).all() and (exact or turns.any()):
            return True  # The whole file has its newest row first.
        if exact or not turns.any():
            raise ValueError(
                f"{self._place(self.rows[0])}: {name} falls in even steps, so it may be a time "
                "or a temperature, or a countdown. If it is a time, with the newest row first, "
                f"give {flag('step', name)}; if the rows are in order, give --step none"
            )
        return False

    def _is_rounded(self, steps: np.ndarray, within: np.ndarray, usual: float) -> bool:
        """Whether its double intervals are those of an even clock with coarse ticks."""
        near = within & (steps >= 0) & (steps < 2.5 * usual)
        if (steps[near] > GAP * usual).mean() < 0.02:
            return False
        drift = np.append(0, np.cumsum(np.where(near, steps - steps[near].mean(), 0)))
        starts = np.flatnonzero(np.append(True, ~near))
        spread = np.maximum.reduceat(drift, starts) - np.minimum.reduceat(drift, starts)
        return not names.is_among(self.name, names.COUNTERS) and spread.max() < 1.75 * usual

    def _intervals(self, order: np.ndarray) -> np.ndarray:
        return np.diff(self.values[order])[np.diff(self.groups[order]) == 0]

    def _place(self, row: int) -> str:
        return f"{self.log.path}, {self.log.place_of(row)}"


def _usual(forward: np.ndarray) -> float:
    return float(np.quantile(forward, 0.5, method="lower")) if len(forward) else 1.0


def _is_even(intervals: np.ndarray) -> bool:
    forward = intervals[intervals > 0]
    return bool(len(forward) and (abs(forward / _usual(forward) - 1) <= JITTER).mean() >= MOST)
