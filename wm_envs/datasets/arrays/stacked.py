"""Arrays with an axis for episodes or envs and one for steps, in either order, as flat ones."""

import math
from pathlib import Path

import numpy as np

from wm_envs.datasets import likeness, names
from wm_envs.datasets.arrays.flat import Flat
from wm_envs.datasets.choice import Choice
from wm_envs.datasets.frames import frame_of
from wm_envs.datasets.storage.views import BLOCK_BYTES, Array, Arrays, Chained

SAMPLE_SIDE = 256
MANY_STEPS = 8
MARKS = (*names.FLAGS, *names.IDS, "step_type")


def is_stacked(arrays: Arrays, lead: str, moves: list[str], choice: Choice) -> bool:
    """By their shapes. Otherwise the first axis alone counts steps."""
    shape = arrays[lead].shape
    if len(shape) < 2 or choice.time_axis is not None:
        return len(shape) >= 2
    acts = arrays[moves[0]].shape if moves else ()
    marks = names.among(arrays, MARKS + names.ENVS + names.SIZES) + names.clocks(arrays)
    per_row = [name for name in marks if arrays[name].shape[1:] in ((), (1,))]
    if len(shape) == 2:
        has_rows = per_row or choice.episode or names.following(arrays) or min(shape) < 2
        return not has_rows and _has_one_number_a_step(arrays[lead], acts)
    values = [np.ravel(arrays[name][:]) for name in names.among(per_row, MARKS)]
    marked = any(len(own) == shape[0] and 1 < len(np.unique(own)) < len(own) for own in values)
    frames = arrays[lead].dtype == np.uint8 and _are_frames(shape[1:])
    if not moves:
        return not (frames or (marked and bool(frame_of(shape[1:]))))
    if _shorter_axis(shape, acts) is not None or acts[:2] == shape[:2]:
        return len(acts) > 2 or not (len(shape) == 4 and shape[1] <= 4 and (frames or marked))
    return not (marked or frames or len(acts) == 1)


def _has_one_number_a_step(observed: Array, acts: tuple[int, ...]) -> bool:
    """As opposed to a vector in each row. `observed` has two axes."""
    shape = observed.shape
    shorter = _shorter_axis(shape, acts)
    if shorter == 0:  # One recording would hardly have more actions in a row than it has rows.
        return shape[1] >= max(MANY_STEPS, shape[0])
    if shorter == 1:  # If rows resemble each other, a flag must settle it.
        return shape[1] >= MANY_STEPS and not likeness.has_order(_corner(observed), 0)
    return len(acts) > 2 and acts[:2] == shape


def flattened(path: Path, arrays: Arrays, choice: Choice, lead: str, moves: list[str]) -> Flat:
    """With a line for each episode, or for each env."""
    shape = arrays[lead].shape
    for name in moves:
        if _shorter_axis(shape, own := arrays[name].shape) is None and own[:2] != shape[:2]:
            raise ValueError(
                f"{path}: mismatched lengths; {lead} has shape {shape}, so {name} must be "
                f"{shape[0]} × {max(shape[1] - 1, 0)} × m, but has shape {own}"
            )
    axis: int | None = choice.time_axis
    if axis is None and (axis := _stated_axis(arrays, lead, moves)) is None:
        axis = _usual_axis(arrays, shape)
        corner = _corner(arrays[lead])
        if likeness.has_order(corner, 1 - axis) and not likeness.has_order(corner, axis):
            raise ValueError(
                f"{path}: neighbours resemble each other along axis {1 - axis} of {lead}, and not "
                f"along axis {axis}, which was taken for time. If axis {1 - axis} is time, give "
                f"--time-axis {1 - axis}; if not, give --time-axis {axis}"
            )
    steps, lines = shape[axis], shape[1 - axis]
    flat = {
        name: _flattened(array, axis, lines, steps)
        for name, array in arrays.items()
        if array.shape[:2] == shape[:2] or _shorter_axis(shape, array.shape) == axis
    }
    title = "arrays of episodes × steps" if axis else "arrays of steps × episodes"
    short = {name for name in flat if arrays[name].shape[:2] != shape[:2]}
    log = Flat(path, title, flat, np.full(lines, steps), short)
    log.per_line = {n: np.asarray(own[:]) for n, own in arrays.items() if own.shape == (lines,)}
    log.was_stacked = True
    log.choose_by_names(choice, only=lead if lead == "observations" else None)
    return log


def _are_frames(shape: tuple[int, ...]) -> bool:
    """As opposed to the steps of an episode."""
    if len(shape) == 2:
        return shape[0] == shape[1] >= 16
    frame = frame_of(shape)
    return bool(frame and (not frame.channels_first or frame.channels == 3))


def _shorter_axis(observed: tuple[int, ...], moves: tuple[int, ...]) -> int | None:
    """That along which the actions have one entry fewer, which is time."""
    first, second = observed[:2]
    if moves[:2] == (first, second - 1):
        return 1
    return 0 if moves[:2] == (first - 1, second) else None


def _stated_axis(arrays: Arrays, lead: str, moves: list[str]) -> int | None:
    shape = arrays[lead].shape
    others = moves + names.among(arrays, names.REWARDS + names.LASTS)
    axes = [_shorter_axis(shape, arrays[name].shape) for name in others]
    for name in names.among(arrays, names.LENGTHS + names.SIZES):
        fits = [arrays[name].shape == (size,) for size in shape[:2]]
        axes.append(int(fits[0]) if sum(fits) == 1 else None)
    return next((axis for axis in axes if axis is not None), None)


def _usual_axis(arrays: Arrays, shape: tuple[int, ...]) -> int:
    """Episodes come first. If flags show that a line holds several, time is the longer axis."""
    flagged = [n for n in names.among(arrays, names.LASTS) if arrays[n].shape[:2] == shape[:2]]
    if not flagged:
        return 1
    ends = np.any([np.reshape(arrays[name][:], (*shape[:2], -1)).any(2) for name in flagged], 0)
    for axis, lines in ((1, ends), (0, ends.T)):
        is_last = not (lines[:, :1].any() or (lines[:, :-1] > lines[:, 1:]).any())
        if (is_last and ends.any()) or (lines.sum(1) == 1).all():
            return axis
    return int(shape[1] >= shape[0])


def _corner(array: Array) -> np.ndarray:
    rows = max(BLOCK_BYTES // max(math.prod(array.shape[2:]), 1), 64)
    second = max(min(array.shape[1], SAMPLE_SIDE, math.isqrt(rows)), 1)
    return np.asarray(array[: min(rows, SAMPLE_SIDE**2) // second, :second])


def _flattened(array: Array, axis: int, lines: int, steps: int) -> Chained:
    def part(line: int, first: int, stop: int) -> np.ndarray:
        return array[line, first:stop] if axis else array[first:stop, line]

    return Chained(part, np.full(lines, steps), array.shape[2:], array.dtype)
