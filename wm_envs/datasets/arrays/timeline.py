"""Which rows of a log follow one another."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from wm_envs.datasets import names

GAP = 1.5
"""Rows whose steps are more than this many of the usual intervals apart are not linked."""
JITTER, REGULAR = 0.25, 0.6
"""In a clock, this share of the intervals is within the jitter of the usual one."""
RISING = 0.6
"""Rows are in order if this share of their steps is above the one before."""


@dataclass
class Runs:
    """Unbroken runs of steps. They count rows in `order`, if there is one."""

    starts: np.ndarray
    counts: np.ndarray
    order: np.ndarray | None = None
    used: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    move_starts: np.ndarray | None = None
    """Of the actions and rewards, if their arrays have a row fewer for each episode."""
    ends: dict[str, np.ndarray] = field(default_factory=dict)
    """Flags such as `done`, for each row in `order`, at which the runs are still to be cut."""

    @classmethod
    def between(cls, starts: np.ndarray, rows: int, *used: str) -> "Runs":
        starts = np.union1d([0], starts[starts < rows]).astype(np.int64)
        return cls(starts, np.diff(starts, append=rows), used=list(used))

    def surround(self, rows: np.ndarray, reach: int) -> np.ndarray:
        """Whether each row lies in a run, with so many more on each side."""
        if not len(self.starts):
            return np.zeros(len(rows), bool)
        run = self._last_begun(rows)
        before = rows - self.starts[run]
        return (before >= reach) & (before + reach < self.counts[run])

    def split(self, rows: np.ndarray) -> None:
        """Let a run start at each of these rows."""
        rows = np.setdiff1d(rows[self.surround(rows, 0)], self.starts)
        old = np.r_[np.arange(len(self.starts)), self._last_begun(rows)]
        starts = np.r_[self.starts, rows]
        by_run = np.lexsort((starts, old))
        old, starts = old[by_run], starts[by_run]
        goes_on = np.diff(old, append=-1) == 0
        stops = np.where(goes_on, np.roll(starts, -1), (self.starts + self.counts)[old])
        if self.move_starts is not None:
            self.move_starts = (self.move_starts - self.starts)[old] + starts
        self.starts, self.counts = starts, stops - starts

    def keep(self, kept: np.ndarray) -> None:
        self.starts, self.counts = self.starts[kept], self.counts[kept]
        self.move_starts = None if self.move_starts is None else self.move_starts[kept]

    def mask(self, marked: dict[str, np.ndarray]) -> None:
        """Keep only the rows that these columns call data."""
        for name, live in marked.items():
            self.split(np.flatnonzero(np.diff(live)) + 1)
            self.keep(live[self.starts])
            self.note_mask(name, live)

    def note_mask(self, name: str, live: np.ndarray) -> None:
        self.used.append(name)
        self.notes.append(f"padding is left out: {(~live).sum():,} rows, by {name}")

    def _last_begun(self, rows: np.ndarray) -> np.ndarray:
        rising = np.argsort(self.starts, kind="stable")
        return rising[np.maximum(np.searchsorted(self.starts[rising], rows, "right") - 1, 0)]


@dataclass
class Marks:
    """What a log says of each row, by the name of the column that says it."""

    rows: int
    place: Callable[[int], str]
    """A row, for a message."""
    episodes: dict[str, np.ndarray] = field(default_factory=dict)
    envs: dict[str, np.ndarray] = field(default_factory=dict)
    clocks: dict[str, np.ndarray] = field(default_factory=dict)
    """The first that counts steps is taken."""
    firsts: dict[str, np.ndarray] = field(default_factory=dict)
    lasts: dict[str, np.ndarray] = field(default_factory=dict)
    live: dict[str, np.ndarray] = field(default_factory=dict)
    """At most one, which is false on padding."""


def runs_of(marks: Marks) -> Runs:
    """Flags count only where there are no ids, as `done` may mean success in an episode."""
    if marks.live:
        return _without_padding(marks)
    used, notes = [*marks.envs, *marks.episodes], list[str]()
    groups = _combined([*marks.envs.values(), *marks.episodes.values()], marks.rows)
    order = np.argsort(_combined([*marks.envs.values()], marks.rows), kind="stable")
    clock = next((n for n, own in marks.clocks.items() if _is_clock(n, own, groups, marks)), None)
    if clock is not None:
        used.append(clock)
        order, cuts = _by_step(clock, groups, marks, notes)
    else:
        order = _by_place(order, groups, marks, notes)
        cuts = np.zeros(max(marks.rows - 1, 0), bool)
    cuts |= np.diff(groups[order]) != 0
    if not marks.episodes:
        used += [*marks.firsts, *marks.lasts]
        for flags in marks.firsts.values():
            cuts |= flags[order][1:]
    runs = Runs.between(np.flatnonzero(cuts) + 1, marks.rows, *used)
    runs.order, runs.notes = None if (np.diff(order) == 1).all() else order, notes
    runs.ends = {} if marks.episodes else {n: own[order] for n, own in marks.lasts.items()}
    return runs


def _without_padding(marks: Marks) -> Runs:
    """The ids, steps and flags of padding mean nothing, so the runs are found without it."""
    ((name, live),) = marks.live.items()
    rows = np.flatnonzero(live)
    columns = marks.episodes, marks.envs, marks.clocks, marks.firsts, marks.lasts
    kept = ({n: values[rows] for n, values in own.items()} for own in columns)
    runs = runs_of(Marks(len(rows), lambda row: marks.place(rows[row]), *kept))
    order = rows if runs.order is None else rows[runs.order]
    if not marks.clocks.keys() & set(runs.used):
        groups = _combined([*marks.envs.values(), *marks.episodes.values()], marks.rows)
        by_group, passed = np.argsort(groups, kind="stable"), np.empty(marks.rows, int)
        passed[by_group] = np.cumsum(~live[by_group])
        runs.split(np.flatnonzero(np.diff(passed[order])) + 1)
    if runs.order is None and np.isin(np.flatnonzero(np.diff(rows) > 1) + 1, runs.starts).all():
        runs.starts, order = rows[runs.starts], np.arange(marks.rows)
    else:
        runs.order = order = np.r_[order, np.flatnonzero(~live)]
    runs.ends = {flag: (marks.lasts[flag] & live)[order] for flag in runs.ends}
    runs.note_mask(name, live)
    return runs


def _combined(ids: list[np.ndarray], rows: int) -> np.ndarray:
    """One number for each combination, counted in the order in which they first appear."""
    groups = np.zeros(rows, np.int32)
    for own in ids:
        values, codes = np.unique(own, return_inverse=True)
        joint = groups.astype(np.int64) * len(values) + codes
        _, firsts, codes = np.unique(joint, return_index=True, return_inverse=True)
        groups = firsts.argsort().argsort().astype(np.int32)[codes]
    return groups


def _intervals(steps: np.ndarray, order: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return np.diff(steps[order].astype(np.float64))[np.diff(groups[order]) == 0]


def _usual(intervals: np.ndarray) -> float:
    forward = intervals[intervals > 0]
    return np.quantile(forward, 0.5, method="lower") if len(forward) else 1.0


def _is_clock(name: str, steps: np.ndarray, groups: np.ndarray, marks: Marks) -> bool:
    if names.among([name], names.STEPS):
        return True
    if not np.isfinite(steps).all():
        return False
    written = _intervals(steps, np.argsort(groups, kind="stable"), groups)
    if not written.any():
        return False
    counts = names.among([name], names.COUNTERS) and marks.episodes
    if counts and _intervals(steps, np.lexsort((steps, groups)), groups).all():
        return True
    rising = (written > 0).mean() >= RISING
    intervals = written if rising else _intervals(steps, np.lexsort((steps, groups)), groups)
    if (abs(intervals[intervals > 0] / _usual(intervals) - 1) <= JITTER).mean() < REGULAR:
        return False
    if rising:
        return True
    if name == "T" and intervals.all():
        raise ValueError(
            f"{marks.place(0)}: T changes in even steps but does not rise, so it may be a time "
            "or a temperature; rename it to step or to temperature"
        )
    # A coarse clock stands still at times, and says nothing of the order.
    return name != "T" and (written == 0).mean() < 1 - RISING


def _by_step(
    name: str, groups: np.ndarray, marks: Marks, notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    steps = marks.clocks[name]
    if not (finite := np.isfinite(steps)).all():
        raise ValueError(f"{marks.place(int(finite.argmin()))}: the step is empty or NaN")
    order = np.argsort(groups, kind="stable")
    rising = (_intervals(steps, order, groups) > 0).sum() >= RISING * (
        marks.rows - groups.max() - 1
    )
    by_step = np.lexsort((steps, groups))
    twice = (np.diff(groups[by_step]) == 0) & (np.diff(steps[by_step]) == 0)
    counted = bool(marks.episodes and names.among([name], names.STEPS))
    # Unless ids and steps are both stated, a clock that goes back starts an episode.
    if not rising or counted:
        if twice.any():
            earlier, later = by_step[twice.argmax() :][:2]
            raise ValueError(
                f"{marks.place(later)}: the same {name} is also on "
                f"{marks.place(earlier).rpartition(', ')[2]}; give each episode its own id, and "
                "each step one row. If several envs take turns, give --episode ENV,EPISODE"
            )
        order = by_step
    elif marks.episodes and not twice.any():
        order = by_step
    within, intervals = np.diff(groups[order]) == 0, np.diff(steps[order].astype(np.float64))
    gaps = within & (intervals > GAP * _usual(intervals[within]))
    if gaps.any():
        notes.append(
            f"gaps in {name}, across which no rows are linked: {gaps.sum():,}, "
            f"such as after {marks.place(order[gaps.argmax()]).rpartition(', ')[2]}"
        )
    return order, gaps | (intervals < 0)


def _by_place(order: np.ndarray, groups: np.ndarray, marks: Marks, notes: list[str]) -> np.ndarray:
    """An id that returns is one of several parallel envs, or is reused for a new episode."""
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    returns = np.delete(starts, np.unique(groups[order][starts], return_index=True)[1])
    if not len(returns):
        return np.argsort(groups, kind="stable")
    note = f"an episode returns on {marks.place(order[returns[0]]).rpartition(', ')[2]}"
    if np.median(np.diff(starts, append=len(order))) > 1:
        notes.append(f"{note}; each block of rows is read as an episode of its own")
        return order
    notes.append(f"{note}; each episode's rows are read in the file's order, as none has a step")
    return np.argsort(groups, kind="stable")
