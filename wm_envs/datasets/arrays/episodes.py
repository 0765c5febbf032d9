"""Which rows of flat arrays follow one another: by the layout, by their columns, or by a flag."""

import numpy as np

from wm_envs.datasets import names
from wm_envs.datasets.arrays import clocks, marks, masks, padding
from wm_envs.datasets.arrays.flat import Flat
from wm_envs.datasets.choice import Choice
from wm_envs.datasets.storage.views import BLOCK_BYTES

SHIFTS = {"last": 0, "first": -1, "before-last": 1}
"""From a marked row to its episode's last."""


def arrange(log: Flat, choice: Choice) -> None:
    """Gives `log` its episodes.

    A stream is the rows of one env in one line, and a group those of a stream that share their
    ids. Arrays called cuts say of each row whether the next is apart, and restarts whether the
    next begins an episode by its id or its clock.
    """
    if log.stated and choice.done:
        raise ValueError(f"--done does not apply: {log.path} marks its episodes itself")
    live = masks.sure(log, choice)
    found, rows = marks.of(log, choice, live), np.flatnonzero(live)
    streams = _combined([np.repeat(np.arange(len(log.lines)), log.lines), *found.envs], rows)
    groups = _combined([streams, *found.ids], rows)
    if live.all():
        live = masks.trailing(log, choice, groups)
        rows = np.flatnonzero(live)

    if clock := clocks.find(log, choice, found, groups, rows):
        order, restarts, cuts = clock
    else:
        order = _by_place(log, choice, rows[np.argsort(streams[rows], kind="stable")], groups)
        restarts = np.zeros(max(len(order) - 1, 0), bool)
        cuts = _across_padding(order, groups, live)
    restarts |= np.diff(groups[order]) != 0
    cuts |= np.diff(streams[order]) != 0

    ends = marks.ends(log, found, order, restarts | cuts)
    if ends.any():
        cuts |= restarts
    else:  # With no flags, --done moves the ends that are known otherwise.
        ends[:-1] = restarts & ~cuts if (restarts & ~cuts).any() else cuts
    shift = SHIFTS[choice.done or "last"]
    _cut(log, order, _last_rows(ends, shift, cuts, streams[order]), np.roll(ends, shift))
    padding.trim(log, choice)
    _leave_out_lone_rows(log)
    log.streams = streams[order[log.starts]]


def _last_rows(ends: np.ndarray, shift: int, cuts: np.ndarray, streams: np.ndarray) -> np.ndarray:
    """Whether each row is before a cut, or `shift` rows after one that `ends` marks."""
    at = np.flatnonzero(ends)
    at = at[(at + shift >= 0) & (at + shift < len(ends))]
    # A mark at the edge of one env's rows says nothing of the next env's.
    if not cuts[at[at < len(cuts)]].all():
        at = at[streams[at + shift] == streams[at]]
    lasts = np.append(cuts, True)[: len(ends)]
    lasts[at + shift] = True
    return lasts


def _leave_out_lone_rows(log: Flat) -> None:
    if 0 < (lone := log.lengths < 1).sum() < len(lone):
        where = log.place(int(lone.argmax()), 0)
        log.notes.append(
            f"rows with no step before or after are left out: {lone.sum():,}, such as {where}"
        )
    log.keep(~lone)


def _combined(ids: list[np.ndarray], rows: np.ndarray) -> np.ndarray:
    """A number for each combination at these rows, in the order in which they first appear."""
    groups = np.full(len(ids[0]), -1, np.int32)
    for own in ids:
        values, codes = np.unique(own[rows], return_inverse=True)
        joint = groups[rows].astype(np.int64) * len(values) + codes
        _, firsts, codes = np.unique(joint, return_index=True, return_inverse=True)
        groups[rows] = firsts.argsort().argsort()[codes]
    return groups


def _by_place(log: Flat, choice: Choice, order: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """An id that returns is one of several envs in turn, or is reused for a new episode."""
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    returns = len(starts) > len(np.unique(groups[order]))
    if not returns or np.median(np.diff(starts, append=len(order))) > 1:
        return order
    places = np.argsort(groups[order], kind="stable")
    apart = np.diff(places)[np.diff(groups[order][places]) == 0]
    if (np.diff(apart) != 0).sum() > len(apart) / 2 and not (choice.step or log.following):
        raise ValueError(
            f"{log.path}: the rows of its episodes are mixed, as if shuffled, and nothing counts "
            "their steps. Name a column that does with --step. If each episode's rows are in "
            "order, give --step none"
        )
    return order[places]


def _across_padding(order: np.ndarray, groups: np.ndarray, live: np.ndarray) -> np.ndarray:
    """Where rows were left out. Envs that take turns are as far apart as they usually are."""
    passed = np.diff(np.cumsum(~live)[order]) != 0
    apart = np.diff(order)
    within = apart[np.diff(groups[order]) == 0]
    return passed & (apart != (np.median(within) if len(within) else 1))


def _cut(log: Flat, order: np.ndarray, lasts: np.ndarray, marked: np.ndarray) -> None:
    """With next observations, each row is a transition, and leads on only where they agree."""
    has_outcome = np.zeros(len(order), bool)
    if log.following:
        linked, blank = _compare_next(log, order)
        # An env that resets itself gives the next episode's start as the last step's outcome.
        resets = marked & (linked[:-1][marked[:-1]].sum() > marked.sum() / 2)
        lasts, has_outcome = lasts | ~linked, ~(linked | blank | resets)
        log.used += log.next_observations
        log.states = [name for name in log.states if name in log.following]
        log.last_action = False
    stops = np.flatnonzero(lasts) + 1
    log.order, log.counts = order, np.diff(stops, prepend=0)
    log.starts, log.lengths = stops - log.counts, log.counts - 1 + has_outcome[stops - 1]


def _compare_next(log: Flat, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, whether its next observation is the next row's, and whether it is NaN."""
    linked, blank = np.zeros((2, len(order)), bool)
    following = log.next_observations
    block = max(BLOCK_BYTES // (8 * log.width), 1)
    for first in range(0, len(order), block):
        stated = log.take(following, order[first : first + block])
        later = log.take(log.observations, order[first + 1 : first + 1 + block])
        if stated.shape[1] != later.shape[1]:
            raise ValueError(f"{log.path}: {names.listed(following)} has another size than a row")
        same = np.isclose(stated[: len(later)], later, atol=0, equal_nan=True).all(1)
        linked[first : first + len(later)] = same
        blank[first : first + block] = np.isnan(stated).all(1)
    return linked, blank
