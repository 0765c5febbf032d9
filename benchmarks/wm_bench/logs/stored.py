"""Logs from the formats of `wm_envs.datasets`, whether they hold frames or vectors."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from wm_bench.logs.frames import frame_of
from wm_bench.logs.log import Log, Piece, spans
from wm_envs import checks
from wm_envs.datasets.hdf5 import Hdf5File
from wm_envs.datasets.minari import MinariFolder
from wm_envs.datasets.states import StateFile

HDF5_OBSERVATIONS = ("pixels", "observations", "observation", "state")
"""The first of these that a file has is read by default."""


def read_states(path: Path, observation: str | None) -> Log:
    file = StateFile(path)
    drawn = checks.choice("--observation", observation or "pixels", ("pixels", "state")) == "pixels"
    recipe = file.recipe
    shape = (recipe.size, recipe.size, 3) if drawn else recipe.record["states"].shape[1:]

    def pieces() -> Iterator[Piece]:
        for episode, record in enumerate(file.records):
            for first, last in spans(recipe.steps, shape):
                rows = np.array(record["states"][first : last + 1])
                if drawn:
                    rows = recipe.renderer(rows, record["colours"][first : last + 1])
                yield Piece(episode, first, rows, record["actions"][first:last])

    return Log(path, shape, recipe.record["actions"].shape[1], len(file) * recipe.steps, pieces)


def read_hdf5(path: Path, observation: str | None) -> Log:
    names = list(Hdf5File(path, columns=()).file)
    name = observation or next((name for name in HDF5_OBSERVATIONS if name in names), None)
    if name is None:
        raise ValueError(f"{path} has no pixels; give --observation, one of {', '.join(names)}")
    acts = "action" in names
    layout = Hdf5File(path, (name, "action") if acts else (name,))
    observations = layout.file[name]
    actions = layout.file["action"] if acts else np.empty((len(observations), 0))
    order = np.argsort(layout.starts, kind="stable")
    if (overlaps := layout.ends[order[:-1]] > layout.starts[order[1:]]).any():
        raise ValueError(
            f"{path}, episode {order[overlaps.argmax()]}: mismatched lengths; "
            "its ep_len runs past the next episode's ep_offset"
        )
    lengths, shape = layout.ends - layout.starts - 1, observations.shape[1:]

    def pieces() -> Iterator[Piece]:
        for episode, (start, length) in enumerate(zip(layout.starts, lengths, strict=True)):
            for first, last in spans(length, shape):
                with _reading(path, episode):
                    rows = observations[start + first : start + last + 1]
                    moves = actions[start + first : start + last]
                yield Piece(episode, first, rows, moves)

    notes = [] if observation or name == "pixels" else [f"reading the column {name}"]
    return Log(path, shape, math.prod(actions.shape[1:]), int(lengths.sum()), pieces, notes=notes)


def read_minari(path: Path, observation: str | None) -> Log:
    dataset = MinariFolder(path).dataset
    observed = _leaves(dataset.observation_space, "obs")
    acting = _leaves(dataset.action_space, "action")
    chosen = _choose(observed, observation)
    sizes = {name: _size(space) for name, space in (chosen | acting).items()}
    if odd := [name for name, size in sizes.items() if not size]:
        raise ValueError(f"{path}: {odd[0]} holds no numbers")
    (first, space), *more = chosen.items()
    whole = isinstance(space, spaces.Box) and not more
    shape = space.shape if whole else (sum(map(_size, chosen.values())),)

    def pieces() -> Iterator[Piece]:
        for number in range(len(dataset)):
            with _reading(path, number):
                episode = dataset[number]
                values = _leaves(episode.observations, "obs") | _leaves(episode.actions, "action")
                rows = values[first] if whole else _join(chosen, values)
                moves = _join(acting, values)
            yield Piece(number, 0, rows, moves)

    columns = None
    if not frame_of(shape):
        columns = [f"{name}_{index}" for name, size in sizes.items() for index in range(size)]
    others = [name.removeprefix("obs_") for name in observed if name not in chosen]
    notes = [f"observations not read: {', '.join(others)}"] if others else []
    action_width = sum(map(_size, acting.values()))
    return Log(path, shape, action_width, int(dataset.total_steps), pieces, columns, notes)


@contextmanager
def _reading(path: Path, episode: int) -> Iterator[None]:
    try:
        yield
    except (OSError, KeyError, ValueError) as error:
        raise ValueError(f"{path}, episode {episode} is damaged or incomplete: {error}") from None


def _leaves(tree: Any, name: str) -> dict[str, Any]:
    """Nested Dicts and Tuples, of spaces or of their values, by names such as obs_arm_angle."""
    if isinstance(tree, dict | spaces.Dict):
        branches = list(tree.items())
    elif isinstance(tree, tuple | spaces.Tuple):
        branches = list(enumerate(tree))
    else:
        return {name: tree}
    return {n: leaf for key, part in branches for n, leaf in _leaves(part, f"{name}_{key}").items()}


def _choose(leaves: dict[str, Any], observation: str | None) -> dict[str, Any]:
    """By default the frames, and if there are none, everything but text."""
    names = {name.removeprefix("obs_"): name for name in leaves}
    if key := observation or ("pixels" if "pixels" in names else None):
        name = names[checks.choice("--observation", key, names)]
        return {name: leaves[name]}
    frames = {name: space for name, space in leaves.items() if frame_of(space.shape or ())}
    if len(frames) > 1:
        raise ValueError(f"there are several frames; give --observation, one of {', '.join(names)}")
    return frames or {name: space for name, space in leaves.items() if _size(space)} or leaves


def _size(space: Any) -> int:
    """The columns that a space takes. Text takes none."""
    if isinstance(space, spaces.Discrete):
        return int(space.n)
    return 0 if space.shape is None else math.prod(space.shape)


def _join(leaves: dict[str, Any], values: dict[str, Any]) -> np.ndarray:
    """(steps, columns). A Discrete is one-hot, as its numbers are only labels."""
    parts = []
    for name, space in leaves.items():
        part = np.reshape(values[name], (len(values[name]), -1))
        if isinstance(space, spaces.Discrete):
            part = part == space.start + np.arange(space.n)
        parts.append(part)
    return np.hstack(parts)
