"""The columns that mark padding: masks, and each episode's length."""

from collections.abc import Iterator

import numpy as np

from wm_envs.datasets import names
from wm_envs.datasets.arrays.flat import Flat
from wm_envs.datasets.choice import FILL, NONE, Choice, flag

SURE = (*names.PADS, *names.LENGTHS, "attention_mask")
"""Any other name may be a sensor's, so its values must bear it out."""


def sure(log: Flat, choice: Choice) -> np.ndarray:
    """Which rows are data, by a column whose name is sure, or which marks nothing but filler."""
    for name, live in _candidates(log, choice):
        deep = ~live & ~np.roll(live, 1)
        filler = np.flatnonzero(deep if deep.any() else ~live)
        if choice.padding or names.is_among(name, SURE) or _are_filler(log, filler):
            return _taken(log, name, live)
    return np.ones(log.total, bool)


def trailing(log: Flat, choice: Choice, groups: np.ndarray) -> np.ndarray:
    """The same by a column that marks one end of episodes, unless the data go on there."""
    for name, live in _candidates(log, choice):
        order = np.argsort(groups, kind="stable")
        within, kept = np.diff(groups[order]) == 0, live[order]
        edges = np.flatnonzero(within & np.diff(kept))
        once = len(np.unique(groups[order[edges]])) == len(edges) > 0
        if not (once and (within & ~kept[1:] & ~kept[:-1]).any()):
            continue
        moves = []
        for at in (edges, np.flatnonzero(within & kept[1:] & kept[:-1])):
            at = at[:: max(len(at) // log.sample_size, 1)]
            later, earlier = (log.take(log.observations, order[at + own]) for own in (1, 0))
            moves.append(np.square(later.astype(np.float64) - earlier))
        bar = (2 + 20 / len(moves[0])) * moves[1].mean(0) if len(moves[1]) else np.inf
        if not (np.median(moves[0], 0) <= bar / 2).all():
            return _taken(log, name, live)
        if names.key(name) != "length":
            raise ValueError(
                f"{log.path}: {name} seems to mark padding, but the observations go on smoothly "
                f"there. To leave those rows out, give {flag('padding', name)}. If they are data, "
                "give --padding none"
            )
    return np.ones(log.total, bool)


def _taken(log: Flat, name: str, live: np.ndarray) -> np.ndarray:
    log.used.append(name)
    log.notes.append(f"padding is left out: {(~live).sum():,} rows, by {name}")
    return live


def _candidates(log: Flat, choice: Choice) -> Iterator[tuple[str, np.ndarray]]:
    usual = names.among(log.spare, names.PADS + names.MASKS)
    usual += names.among(log.per_line, names.LENGTHS + names.SIZES)
    if choice.padding:
        named = () if choice.padding in (NONE, FILL) else choice.padding
        usual = names.find(named, [*log.spare, *log.per_line], f"--padding: {log.path}")
    for name in usual:
        live = _by_lengths(log, name) if name in log.per_line else _by_mask(log, name)
        if live is None and (choice.padding or names.is_among(name, names.LENGTHS)):
            raise ValueError(
                f"{log.path}: to mark padding, {name} must hold 0 and 1, or each episode's "
                f"length, up to {log.lines.max():,}"
            )
        if live is not None and live.any() and not live.all():
            yield name, live


def _by_mask(log: Flat, name: str) -> np.ndarray | None:
    """Beside next observations, `masks` is 1 − done, and each row is a true transition."""
    values = log.whole(name)
    if not np.isin(values[values == values], (0, 1)).all() or (name == "masks" and log.following):
        return None
    live = values == (0 if "pad" in name.lower() else 1)
    if name in log.short:  # It marks transitions, whose outcomes are data too.
        live[log.lines.cumsum() - 1] = False
        live[1:] |= live[:-1].copy()
    return live


def _by_lengths(log: Flat, name: str) -> np.ndarray | None:
    """With an observation more than actions they may count either, which the filler shows."""
    lengths, steps = log.per_line[name], int(log.lines[0])
    if ((lengths < 0) | (lengths > steps) | (lengths % 1 != 0)).any():
        return None
    beyond = (np.arange(steps) - lengths[:, None]).ravel()
    if lengths.max() < steps and not (log.actions and log.last_action):
        at, past = (_are_filler(log, np.flatnonzero(beyond == own)) for own in (0, 1))
        if not at and (past or lengths.max() == steps - 1):
            return beyond <= 0
    return beyond < 0


def _are_filler(log: Flat, rows: np.ndarray) -> bool:
    """Whether they all hold one number throughout, or each repeats the row before."""
    rows = rows[:: max(len(rows) // log.sample_size, 1)]
    own, before = (log.take(log.observations, at) for at in (rows, np.maximum(rows - 1, 0)))
    return len(np.unique(own)) == 1 or bool(own.size and (own == before).all())
