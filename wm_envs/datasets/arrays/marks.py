"""The columns that mark episodes: ids, and flags such as `done`."""

from dataclasses import dataclass, field

import numpy as np

from wm_envs.datasets import names
from wm_envs.datasets.arrays.flat import Flat
from wm_envs.datasets.choice import NONE, Choice, flag


@dataclass
class Marks:
    """Each array has a value for each row of the file."""

    envs: list[np.ndarray] = field(default_factory=list)
    ids: list[np.ndarray] = field(default_factory=list)
    flags: dict[str, np.ndarray] = field(default_factory=dict)
    sure: bool = False
    """Whether an id surely stands for one episode, and not for several."""
    named: bool = False
    """Whether the user named the flags."""


def of(log: Flat, choice: Choice, live: np.ndarray) -> Marks:
    """Flags do not count beside sure ids, as `done` may mean success within an episode."""
    marks, spare = Marks(), [] if log.stated or choice.episode == NONE else log.spare
    named = names.find(choice.episode, spare, f"--episode: {log.path}") if spare else []
    if choice.episode not in ((), NONE) and not named:
        raise ValueError(f"--episode: {log.path} has no column {choice.episode[0]!r} to spare")
    envs = [name for name in names.among(spare, names.ENVS) if _has_ids(log, name, live)][:1]
    flagged = [name for name in named if _are_flags(log, name, live, choice)]
    ids = [name for name in named if name not in flagged + envs]
    if not named and not choice.episode_rows:
        usual = names.among(spare, names.IDS)
        ids = [name for name in usual if name == "episode" or _has_ids(log, name, live)][:1]
        flagged = [name for name in ids if _are_flags(log, name, live, choice)]
        ids = [name for name in ids if name not in flagged]
        if not names.among(ids, names.EPISODES):
            flagged += names.among(spare, (*names.FLAGS, "step_type"))
    marks.envs, marks.ids = ([_ids(log, name, live) for name in own] for own in (envs, ids))
    marks.sure, marks.named = bool(named or names.among(ids, names.EPISODES)), bool(named)
    for name in flagged:
        if (values := _flags(name, log.whole(name), name in named)) is not None:
            marks.flags[name] = values & live
    if choice.envs:
        marks.envs.append(np.arange(log.total) % choice.envs)
    if choice.episode_rows:
        steps = np.arange(log.total) - np.repeat(log.lines.cumsum() - log.lines, log.lines)
        marks.ids.append(steps // (choice.episode_rows * (choice.envs or 1)))
    log.ids = ids
    log.used += envs + ids
    return marks


def ends(log: Flat, marks: Marks, order: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """Which rows of `order` the flags mark as last. `cuts` are those that are known without."""
    firsts = names.among(marks.flags, (*names.FIRSTS, "step_type"))
    marked = np.zeros(len(order), bool)
    for name, values in marks.flags.items():
        marked |= np.append(values[order][1:], False) if name in firsts else values[order]
    if marks.ids and not marks.named:  # Success may hold to the end of a trial.
        marked[:-1] &= ~marked[1:] | cuts
    edges = np.r_[True, cuts, True, True]
    beside_cuts = (edges[:-2] | edges[1:-1] | edges[2:])[: len(order)]
    # Flags that only echo the known cuts, perhaps a row off, are the less certain of the two.
    if cuts.any() and not marks.named and not (marked & ~beside_cuts).any():
        return np.zeros_like(marked)
    log.used += marks.flags
    return marked


def is_sparse(values: np.ndarray) -> bool:
    """Whether it has two values, of which the rarer never comes twice in a row."""
    if len(np.unique(values)) != 2:
        return False
    rare = np.flatnonzero(unusual(values))
    return bool(1 < len(rare) < len(values) / 3 and (np.diff(rare) > 1).all())


def unusual(values: np.ndarray) -> np.ndarray:
    """Where it does not have its commonest value."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return codes != counts.argmax()


def _has_ids(log: Flat, name: str, live: np.ndarray) -> bool:
    return not (log.whole(name)[live] % 1 > 0).any()


def _ids(log: Flat, name: str, live: np.ndarray) -> np.ndarray:
    if (empty := np.isnan(values := log.whole(name)) & live).any():
        raise ValueError(f"{log.path}, {log.place_of(empty.argmax())}: the {name} is empty or NaN")
    if name in log.short:
        lasts = log.lines.cumsum() - 1
        values[lasts] = values[lasts - 1]
    return values


def _are_flags(log: Flat, name: str, live: np.ndarray, choice: Choice) -> bool:
    """Flags, taken for ids, would cut an episode one row off its end."""
    if names.is_among(name, names.FLAGS):
        return True
    if (sparse := is_sparse(log.whole(name)[live])) and not choice.done:
        raise ValueError(
            f"{log.path}: {name} holds flags, and not an id for each episode. Say which row of an "
            f"episode it marks: give {flag('episode', name)} with --done last or --done first"
        )
    return sparse


def _flags(name: str, values: np.ndarray, named: bool) -> np.ndarray | None:
    """None if the values belie the name, as those of a `timeout` in seconds do."""
    values = np.nan_to_num(values)
    if name == "step_type":  # As in dm_env.
        return values == 0 if np.isin(values, (0, 1, 2)).all() else None
    if np.isin(values, (0, 1)).all() and names.is_among(name, names.FLAGS):
        return values == 1
    rare = unusual(values)
    return rare if named or not (values[~rare].any() or (values % 1).any()) else None
