"""Which of a log's arrays are its observations, actions and rewards."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from wm_envs.datasets import names
from wm_envs.datasets.arrays.flat import Flat
from wm_envs.datasets.arrays.views import Array, Arrays
from wm_envs.datasets.layout import NONE, Choice

FRAMES = ("pixels", "image", "images", "img", "frames", "rgb")
VECTORS = ("observations", "observation", "obs", "state", "states", "vector", "x")
GROUPS = ("observations", "observation", "obs")
"""All of whose members are observations."""


def actions_of(arrays: Collection[str]) -> list[str]:
    return names.among(arrays, names.ACTIONS)[:1] or _members(arrays, names.ACTIONS)


def lead_of(path: Path, arrays: Arrays, choice: Choice, any_name: bool = False) -> str:
    """An array of observations, whose shape says how the others are laid out."""
    if choice.observation:
        return names.find(choice.observation, list(arrays), f"--observation: {path}")[0]
    frames = [n for n, own in arrays.items() if own.dtype == np.uint8 and len(own.shape) > 3]
    found = _vectors(arrays) + names.among(arrays, FRAMES) + frames
    if found := found or (_others(arrays) if any_name else []):
        return found[0]
    shapes = names.listed(f"{name} {array.shape}" for name, array in arrays.items())
    raise ValueError(
        f"{path} has no array with a usual name for observations; it has {shapes}. "
        "Give --observation NAME ... and --action NAME ..."
    )


def moves_of(path: Path, arrays: Arrays, choice: Choice) -> list[str]:
    """The arrays of actions, before the layout is known."""
    if choice.action == NONE:
        return []
    return names.find(choice.action, list(arrays), f"--action: {path}") or actions_of(arrays)


def assign(layout: Flat, choice: Choice, any_name: bool = False, only: str | None = None) -> None:
    """With `any_name`, every array that is no bookkeeping may be an observation."""
    columns = layout.columns
    layout.following = names.following(columns)
    marks = names.among(columns, names.COUNTERS + names.LIVE + names.DEAD)
    others = [name for name in _others(columns) if name not in marks or columns[name].size > 1]
    pictures = [name for name in others if columns[name].is_picture]
    vectors = _vectors(columns) or (others if any_name else [])
    usual = dict.fromkeys([*names.among(columns, FRAMES), *vectors, *pictures])
    layout.states = [name for name in names.among(columns, ["state"]) if not columns[name].frame]
    layout.choose(
        Choice(choice.observation, choice.action), [only] if only else [*usual], actions_of(columns)
    )
    rewards = [name for name in names.among(columns, names.REWARDS) if columns[name].size == 1]
    taken = {*layout.observations, *layout.actions}
    layout.reward = next((name for name in rewards if name not in taken), None)


def per_row(array: Array, rows: int) -> bool:
    """Whether it has one number for each of so many rows."""
    return array.shape in ((rows,), (rows, 1))


def _members(arrays: Collection[str], groups: Collection[str]) -> list[str]:
    inside = [
        n
        for n in arrays
        if len(parts := n.replace(".", "/").split("/")) > 1 and parts[0].lower() in groups
    ]
    later = set(names.following(arrays).values())
    return [name for name in inside if name not in later]


def _vectors(arrays: Collection[str]) -> list[str]:
    """Those of a group, or else the one with the most usual name. They may be frames after all."""
    # Isaac Lab has the action before among its observations.
    members = [n for n in _members(arrays, GROUPS) if names.words(n)[-1] not in names.ACTIONS[:2]]
    return members or names.among(arrays, VECTORS)[:1]


def _others(arrays: Collection[str]) -> list[str]:
    known = {*actions_of(arrays), *names.following(arrays).values()}
    known |= {*names.among(arrays, [*names.BOOKKEEPING])}
    inner = ("log_", "log/", "info", "dyn/", "enc/", "dec/", "deter", "stoch", "logit")
    return [name for name in arrays if name not in known and not name.lower().startswith(inner)]
