"""Where the episodes of flat arrays begin and end, by whatever the file has to say so."""

from pathlib import Path

import numpy as np

from wm_envs.datasets import names
from wm_envs.datasets.arrays import masks
from wm_envs.datasets.arrays.roles import per_row
from wm_envs.datasets.arrays.timeline import Marks, Runs
from wm_envs.datasets.arrays.views import Arrays
from wm_envs.datasets.layout import NONE, Choice

TITLES = {
    "ep_offset": "LeWorldModel's columns",
    "episode_ends": "Diffusion Policy's replay buffer",
    "indices": "imitation's trajectories",
    "episode_starts": "Stable-Baselines' expert data",
    "terminals": "D4RL's arrays",
    "timeouts": "D4RL's arrays",
}
"""By an array that marks the episodes."""


def stated(path: Path, arrays: Arrays, rows: int, moves: int) -> Runs | None:
    """From an array with an entry for each episode. `moves` counts the rows of the actions."""
    if "ep_offset" in arrays:
        return _from_offsets(path, arrays)
    if "episode_ends" in arrays:
        ends = _whole(arrays, "episode_ends")
        return _from_lengths(path, np.diff(ends, prepend=0), rows, moves, "episode_ends")
    if "indices" in arrays and rows == moves + arrays["indices"].shape[0] + 1:
        lengths = np.diff(_whole(arrays, "indices"), prepend=0, append=moves)
        return _from_lengths(path, lengths, rows, moves, "indices")
    for name in names.among(arrays, names.LENGTHS):
        if len(arrays[name].shape) == 1 and arrays[name].shape[0] < moves:
            return _from_lengths(path, _whole(arrays, name), rows, moves, name)
    return None


def marks_of(path: Path, arrays: Arrays, rows: int, choice: Choice, taken: list[str]) -> Marks:
    """From the arrays with a number for each row, or for each but the last."""
    single = [n for n, own in arrays.items() if per_row(own, rows) or per_row(own, rows - 1)]
    free = [name for name in single if name not in taken]

    def read(found: list[str], flags: bool = False) -> dict[str, np.ndarray]:
        values = {name: np.asarray(arrays[name][:]).reshape(-1) for name in found}
        if flags:
            return {n: np.append(own != 0, False)[:rows] for n, own in values.items()}
        return {name: own for name, own in values.items() if len(own) == rows}

    marks = Marks(rows, lambda row: f"{path}, row {row}")
    marks.live = live_of(arrays, rows, taken)
    if choice.episode == NONE:
        return marks
    marks.clocks = read(names.clocks(free))
    named = names.find(choice.episode, single, f"--episode: {path}")
    usual = named or free
    marks.firsts = read(names.among(usual, names.FIRSTS), flags=True)
    marks.lasts = read(names.among(usual, names.LASTS), flags=True)
    marks.envs = read(names.among([*dict.fromkeys(named + free)], names.ENVS)[:1])
    others = [name for name in named if name not in {**marks.firsts, **marks.lasts, **marks.envs}]
    marks.episodes = read(others if named else names.among(free, names.EPISODES)[:1])
    for name, ids in marks.episodes.items():
        check_ids(path, name, ids)
    return marks


def live_of(arrays: Arrays, rows: int, taken: list[str]) -> dict[str, np.ndarray]:
    """Which rows are data, if a mask says so."""
    free = [name for name in masks.among(arrays) if name not in taken]
    single = [n for n in free if per_row(arrays[n], rows) or per_row(arrays[n], rows - 1)]
    return masks.live_of({name: np.asarray(arrays[name][:]).ravel() for name in single}, rows)


def check_ids(path: Path, name: str, ids: np.ndarray) -> None:
    """Flags, taken for ids, would cut an episode one row off its end."""
    ones = np.flatnonzero(ids != ids[0]) if len(values := np.unique(ids)) == 2 else np.array([])
    rare = ones if 2 * len(ones) < len(ids) else np.flatnonzero(ids == ids[0])
    if len(values) == 2 and 1 < len(rare) < len(ids) / 3 and (np.diff(rare) > 1).all():
        raise ValueError(
            f"{path}: {name} holds flags, and not an id for each episode. Rename it to is_first or "
            "is_last, to say which row it marks"
        )


def _whole(arrays: Arrays, name: str) -> np.ndarray:
    return np.asarray(arrays[name][:]).astype(np.int64).reshape(-1)


def _from_offsets(path: Path, arrays: Arrays) -> Runs:
    if "ep_len" not in arrays:
        raise ValueError(f"{path} has no column 'ep_len'; it has {names.listed(arrays)}")
    starts, counts = _whole(arrays, "ep_offset"), _whole(arrays, "ep_len")
    if starts.shape != counts.shape or (starts < 0).any() or (counts < 1).any():
        raise ValueError(f"{path} needs an ep_offset ≥ 0 and an ep_len ≥ 1 for each episode")
    order = np.argsort(starts, kind="stable")
    if (overlaps := (starts + counts)[order[:-1]] > starts[order[1:]]).any():
        raise ValueError(
            f"{path}, episode {order[overlaps.argmax()]}: mismatched lengths; its ep_len runs "
            "past the next episode's ep_offset, so the two overlap"
        )
    return Runs(starts, counts, used=["ep_offset", "ep_len"])


def _from_lengths(path: Path, lengths: np.ndarray, rows: int, moves: int, name: str) -> Runs:
    """They may count observations, or the actions of episodes that have one observation more."""
    if (lengths < 0).any():
        raise ValueError(
            f"{path}: by {name}, episode {(lengths < 0).argmax()} ends before it starts"
        )
    total, extra = int(lengths.sum()), len(lengths)
    if total not in (rows, rows - extra):
        raise ValueError(
            f"{path}: mismatched lengths; {name} gives {total:,} rows in {extra:,} episodes, "
            f"but there are {rows:,} observations"
        )
    counts = lengths + (total != rows)
    runs = Runs(np.cumsum(counts) - counts, counts, used=[name])
    if moves == rows - extra:
        runs.move_starts = (runs.starts - np.arange(extra))[counts > 0]
    runs.starts, runs.counts = runs.starts[counts > 0], counts[counts > 0]
    return runs
