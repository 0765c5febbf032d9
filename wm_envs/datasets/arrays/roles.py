"""Which of a log's arrays are its observations, actions and rewards, by their names."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np

from wm_envs.datasets import names
from wm_envs.datasets.choice import NONE, Choice
from wm_envs.datasets.layout import Column
from wm_envs.datasets.storage.views import Arrays

INNER = ("log_", "log/", "info", "dyn/", "enc/", "dec/", "deter", "stoch", "logit")
"""What agents store beside an env's observations starts so."""


def lead_of(path: Path, arrays: Arrays, choice: Choice, any_name: bool = False) -> str:
    """An array of observations, whose shape says how the others are laid out."""
    if choice.observation:
        return names.find(choice.observation, list(arrays), f"--observation: {path}")[0]
    frames = [n for n, own in arrays.items() if own.dtype == np.uint8 and len(own.shape) > 3]
    found = _vectors(arrays) + names.among(arrays, names.FRAMES) + frames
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


def observations_of(columns: Mapping[str, Column], any_name: bool) -> list[str]:
    """With `any_name`, every array that is no bookkeeping may be one."""
    marks = names.among(columns, names.COUNTERS + names.MASKS + names.PADS)
    others = [name for name in _others(columns) if name not in marks or columns[name].size > 1]
    pictures = [name for name in others if columns[name].is_picture]
    vectors = _vectors(columns) or (others if any_name else [])
    return [*dict.fromkeys([*names.among(columns, names.FRAMES), *vectors, *pictures])]


def actions_of(arrays: Collection[str]) -> list[str]:
    return names.among(arrays, names.ACTIONS)[:1] or commands(_members(arrays, names.ACTIONS))


def commands(found: list[str]) -> list[str]:
    """Of columns that are named like actions, those that surely are."""
    found = [name for name in found if not names.ABOUT_ACTIONS & {*names.words(name)}]
    if not (numbered := names.prefixed(found, names.ACTIONS, numbered=True)):
        return found
    return [name for name in found if name in numbered or names.AXES & {*names.words(name)}]


def _members(arrays: Collection[str], groups: Collection[str]) -> list[str]:
    later = set(names.following(arrays).values())
    heads = {name: re.split(r"[./]", name.lower(), maxsplit=1) for name in arrays}
    return [n for n, own in heads.items() if own[1:] and own[0] in groups and n not in later]


def _vectors(arrays: Collection[str]) -> list[str]:
    """Those of a group, or else the one with the most usual name. They may be frames after all."""
    # Isaac Lab has the action before among its observations.
    members = _members(arrays, names.GROUPS)
    members = [name for name in members if names.words(name)[-1] not in ("actions", "action")]
    return members or names.among(arrays, names.VECTORS)[:1]


def _others(arrays: Collection[str]) -> list[str]:
    known = {*names.prefixed(arrays, ["action"]), *actions_of(arrays)}
    known |= {*names.following(arrays).values(), *names.among(arrays, names.BOOKKEEPING)}
    return [name for name in arrays if name not in known and not name.lower().startswith(INNER)]
