"""Arrays with an axis for episodes and one for steps, in either order, as flat ones."""

import math
from pathlib import Path

import numpy as np

from wm_envs.datasets import names
from wm_envs.datasets.arrays import dependence, masks, roles
from wm_envs.datasets.arrays.flat import Flat
from wm_envs.datasets.arrays.timeline import Runs
from wm_envs.datasets.arrays.views import BLOCK_BYTES, Array, Arrays, Chained
from wm_envs.datasets.frames import frame_of
from wm_envs.datasets.layout import Choice

SAMPLE_SIDE = 256
MANY_STEPS = 8


def is_stacked(arrays: Arrays, lead: Array, moves: Array | None) -> bool:
    """Otherwise the first axis alone counts steps."""
    if len(shape := lead.shape) < 3 or {"ep_offset", "episode_ends", "indices"} & set(arrays):
        return False
    marks = names.among(arrays, [*names.FIRSTS, *names.LASTS, *names.EPISODES])
    values = [np.ravel(arrays[n][:]) for n in marks if roles.per_row(arrays[n], shape[0])]
    marked = any(1 < len(np.unique(own)) < len(own) for own in values)
    frames = lead.dtype == np.uint8 and _are_frames(shape[1:])
    if moves is None:
        return not (frames or (marked and bool(frame_of(shape[1:]))))
    if _shorter_axis(shape, moves.shape) is not None or moves.shape[:2] == shape[:2]:
        return len(moves.shape) > 2 or not (
            len(shape) == 4 and shape[1] <= 4 and (frames or marked)
        )
    return not (marked or frames or len(moves.shape) == 1)


def is_scalar(arrays: Arrays, lead: Array, moves: Array | None) -> bool:
    """Whether observations with two axes are one number a step, and not a vector in each row."""
    if len(shape := lead.shape) != 2 or moves is None or min(shape) < 2:
        return False
    shorter = _shorter_axis(shape, moves.shape)
    marks = [*names.FIRSTS, *names.LASTS, *names.EPISODES, *names.ENVS, *names.clocks(arrays)]
    marked = [name for name in names.among(arrays, marks) if arrays[name].shape[1:] in ((), (1,))]
    marked += [n for n in names.among(arrays, names.LENGTHS) if arrays[n].shape[0] not in shape]
    if marked or names.following(arrays) or {"ep_offset", "episode_ends", "indices"} & set(arrays):
        return False
    if shorter is None and moves.shape[:2] != shape:
        return False
    values = dependence.standardised(np.asarray(lead[: 4 * SAMPLE_SIDE, :SAMPLE_SIDE]), 2)
    if shorter == 0 or dependence.has_order(values):
        # Time is first. One recording would hardly have more actions in a row than it has rows.
        return shorter != 1 and shape[1] >= max(shape[0], MANY_STEPS)
    return (shorter == 1 and shape[1] >= MANY_STEPS) or dependence.has_order(values.swapaxes(0, 1))


def read(path: Path, arrays: Arrays, choice: Choice, lead: str, moves: list[str]) -> Flat:
    shape = arrays[lead].shape
    axes = {_shorter_axis(shape, arrays[name].shape) for name in moves}
    for name in moves:
        own = arrays[name].shape
        if _shorter_axis(shape, own) is None and own[:2] != shape[:2]:
            raise ValueError(
                f"{path}: mismatched lengths; {lead} has shape {shape}, so {name} must be "
                f"{shape[0]} × {max(shape[1] - 1, 0)} × m, but has shape {own}"
            )
    time_first = 0 in axes if axes - {None} else _time_is_first(arrays, lead)
    episodes, steps = shape[1::-1] if time_first else shape[:2]
    fitting = {
        (steps - less, episodes) if time_first else (episodes, steps - less) for less in (0, 1)
    }
    flat = {
        name: _flattened(array, time_first, episodes, steps)
        for name, array in arrays.items()
        if array.shape[:2] in fitting
    }
    layout = Flat(
        path, "arrays of steps × episodes" if time_first else "arrays of episodes × steps", flat
    )
    short = {name for name in flat if arrays[name].shape[:2] != shape[:2]}
    roles.assign(layout, choice, only=lead if lead == "observations" else None)
    if late := [name for name in layout.observations if name in short]:
        raise ValueError(f"{path}: mismatched lengths; {late[0]} has a step fewer than {lead}")
    layout.states = [name for name in layout.states if name not in short]
    if short & {*layout.actions, *layout.following.values()}:
        layout.following = {}
    layout.unreadable = [name for name in arrays if name not in flat]
    layout.arrange(_runs(path, arrays, layout, choice, short, (episodes, steps)))
    layout.scrutinise(stacked=True, one_env=True)
    return layout


def _are_frames(shape: tuple[int, ...]) -> bool:
    """As opposed to the steps of an episode."""
    if len(shape) == 2:
        return shape[0] == shape[1] >= 16
    frame = frame_of(shape)
    return bool(frame and (not frame.channels_first or frame.channels == 3))


def _shorter_axis(observed: tuple[int, ...], moves: tuple[int, ...]) -> int | None:
    """That along which the actions have one entry fewer, which is time."""
    lead, follow = observed[:2]
    return {(lead, follow - 1): 1, (lead - 1, follow): 0}.get(moves[:2])  # type: ignore[arg-type]


def _time_is_first(arrays: Arrays, lead: str) -> bool:
    """Episodes come first unless the first axis has an order and the second has none."""
    array = arrays[lead]
    for name in names.among(arrays, names.LENGTHS):
        if arrays[name].shape in (array.shape[:1], array.shape[1:2]) and np.ptp(array.shape[:2]):
            return arrays[name].shape == array.shape[1:2]
    rows = max(BLOCK_BYTES // max(math.prod(array.shape[2:]), 1), 64)
    second = min(array.shape[1], SAMPLE_SIDE, math.isqrt(rows))
    if not second or not (first := min(array.shape[0], rows // second, SAMPLE_SIDE**2 // second)):
        return False
    values = dependence.standardised(np.asarray(array[:first, :second]), 2)
    return dependence.has_order(values) and not dependence.has_order(values.swapaxes(0, 1))


def _flattened(array: Array, time_first: bool, episodes: int, steps: int) -> Chained:
    def part(episode: int, first: int, stop: int) -> np.ndarray:
        return array[first:stop, episode] if time_first else array[episode, first:stop]

    return Chained(part, np.full(episodes, steps), array.shape[2:], array.dtype)


def _runs(
    path: Path, arrays: Arrays, flat: Flat, choice: Choice, short: set[str], size: tuple[int, int]
) -> Runs:
    """Each line of the arrays is an episode, unless flags cut it, or lengths or a mask end it."""
    episodes, steps = size
    taken = {*flat.observations, *flat.actions}
    single = [name for name, own in flat.columns.items() if own.size == 1 and name not in taken]
    used: list[str] = []

    def lines(name: str) -> np.ndarray:
        used.append(name)
        return np.asarray(flat.arrays[name][:]).reshape(episodes, steps)

    starts, live = np.zeros(size, bool), np.ones(size, bool)
    starts[:, :1] = True
    ends = {}
    named = names.find(choice.episode, single, f"--episode: {path}") if choice.names_episode else []
    for name in names.among(single, names.FIRSTS):
        starts |= lines(name) != 0
    for name in names.among(single, names.LASTS):
        flags = lines(name) != 0
        # If each line's last action is flagged, the observation after it is that episode's own.
        flags[:, -2:-1] &= not (name in short and flags[:, -2:-1].all())
        ends[name] = flags.ravel()
    for name in [
        own for own in named or names.among(single, names.EPISODES)[:1] if own not in used
    ]:
        changes = np.diff(lines(name)) != 0
        changes[:, -1:] &= name not in short
        starts[:, 1:] |= changes
    for name in names.among(single, names.LIVE + names.DEAD)[:1]:
        marked = (lines(name) != 0) == bool(names.among([name], names.LIVE))
        if name in short:
            marked = masks.of_transitions(marked.ravel(), np.s_[steps - 1 :: steps]).reshape(size)
        live &= marked
    for name in [
        own for own in names.among(arrays, names.LENGTHS) if arrays[own].shape == size[:1]
    ]:
        lengths = np.asarray(arrays[name][:]).astype(np.int64)
        if (wrong := (lengths < 0) | (lengths > steps)).any():
            raise ValueError(
                f"{path}: mismatched lengths; {name} gives episode {wrong.argmax()} "
                f"{lengths[wrong.argmax()]} steps, and there are {steps}"
            )
        # With an observation more than actions they count either. `padding` finds a row too many.
        extra = lengths.max(initial=0) < steps and not (
            flat.actions and flat.actions[0] not in short
        )
        live &= np.arange(steps) < lengths[:, None] + extra
        used.append(name)
    starts[:, 1:] |= live[:, 1:] != live[:, :-1]
    firsts = np.flatnonzero(starts)
    kept = live.ravel()[firsts]
    return Runs(firsts[kept], np.diff(firsts, append=live.size)[kept], used=used, ends=ends)
