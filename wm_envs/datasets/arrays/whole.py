"""One set of arrays that holds a whole log."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wm_envs.datasets import names
from wm_envs.datasets.arrays import episodes, known, roles, stacked
from wm_envs.datasets.arrays.flat import Flat
from wm_envs.datasets.choice import Choice
from wm_envs.datasets.storage.views import Array, Arrays, Chained

STATING = ("ep_offset", "episode_ends", "indices")
"""Arrays with an entry for each episode."""


def read(path: Path, kind: str, arrays: Arrays, others: Sequence[str], choice: Choice) -> Flat:
    """`kind` is the file's, such as "npz". `others` name what it has besides arrays of numbers."""
    lead = roles.lead_of(path, arrays, choice, "episode_ends" in arrays)
    moves = roles.moves_of(path, arrays, choice)
    if not set(STATING) & set(arrays) and stacked.is_stacked(arrays, lead, moves, choice):
        log = stacked.flattened(path, arrays, choice, lead, moves)
    else:
        log = _flat(path, arrays, choice, lead, moves)
    episodes.arrange(log, choice)
    if len(log.lines) == 1 and not (log.used or log.short or choice.episode or choice.episode_rows):
        raise ValueError(
            f"{path}: {lead} has one row a step, with shape {arrays[lead].shape}, and nothing says "
            "where an episode ends. Add an array such as episode or terminals, or name one with "
            "--episode. If it is one long recording, give --episode none. If it is episodes × "
            "steps, give --time-axis 1"
        )
    known.recognise(log, arrays)
    log.title += f" ({kind})"
    log.unreadable = [*(name for name in arrays if name not in log.arrays), *others]
    return log


def _flat(path: Path, arrays: Arrays, choice: Choice, lead: str, moves: list[str]) -> Flat:
    rows = arrays[lead].shape[0]
    move_rows = arrays[moves[0]].shape[0] if moves else rows
    stated = None if choice.episode else _stated(path, arrays, rows, move_rows)
    used, starts, counts = stated or ([], np.array([0]), np.array([rows]))
    if "ep_offset" in used:
        needed = int((starts + counts).max(initial=0))
        for name in [lead, *moves, *names.among(arrays, ["pixels", "state"])]:
            if (found := arrays[name].shape[0]) < needed:
                raise ValueError(f"{path} is truncated: {name!r} has {found:,} of {needed:,} rows")
    elif move_rows not in (rows, rows - 1, rows - len(counts)):
        raise ValueError(
            f"{path}: mismatched lengths; {lead} has {rows:,} rows, but {moves[0]} {move_rows:,}"
        )
    flat, short = dict[str, Array](), set[str]()
    in_place = (starts == counts.cumsum() - counts).all()
    for name, array in arrays.items():
        if name in used or array.shape[0] not in (rows, move_rows, rows - 1):
            continue
        if array.shape[0] == rows - len(counts) and "ep_offset" not in used:
            flat[name] = _lined(array, starts - np.arange(len(counts)), counts, 1)
            short.add(name)
        elif in_place and array.shape[0] >= counts.sum():
            flat[name] = array
        else:
            flat[name] = _lined(array, starts, counts, 0)
    title = next((known.TITLES[name] for name in known.TITLES if name in arrays), "flat arrays")
    log = Flat(path, title, flat, counts, short)
    log.stated, log.used = bool(stated), used
    log.choose_by_names(choice, "episode_ends" in arrays)
    return log


def _lined(array: Array, starts: np.ndarray, counts: np.ndarray, lacking: int) -> Chained:
    def part(line: int, first: int, stop: int) -> np.ndarray:
        return array[starts[line] + first : starts[line] + min(stop, counts[line] - lacking)]

    return Chained(part, counts, array.shape[1:], array.dtype)


def _stated(
    path: Path, arrays: Arrays, rows: int, moves: int
) -> tuple[list[str], np.ndarray, np.ndarray] | None:
    """The arrays that list the episodes, and each one's first row and number of rows."""

    def whole(name: str) -> np.ndarray:
        return np.asarray(arrays[name][:]).astype(np.int64).reshape(-1)

    if "ep_offset" in arrays:
        if "ep_len" not in arrays:
            raise ValueError(f"{path} has no column 'ep_len'; it has {names.listed(arrays)}")
        _check_offsets(path, whole("ep_offset"), whole("ep_len"))
        return ["ep_offset", "ep_len"], whole("ep_offset"), whole("ep_len")
    listing = {}
    if "episode_ends" in arrays:
        listing["episode_ends"] = np.diff(whole("episode_ends"), prepend=0)
    if "indices" in arrays and rows == moves + arrays["indices"].shape[0] + 1:
        listing["indices"] = np.diff(whole("indices"), prepend=0, append=moves)
    for name in names.among(arrays, names.LENGTHS + names.SIZES):
        if len(arrays[name].shape) == 1 and arrays[name].shape[0] < moves:
            listing[name] = whole(name)
    for name, lengths in listing.items():
        # They may count observations, or the actions of episodes that have one observation more.
        total = int(lengths.sum())
        if (lengths >= 0).all() and total in (rows, rows - len(lengths)):
            counts = lengths + (total != rows)
            return [name], counts.cumsum() - counts, counts
        if names.key(name) != "length":
            raise ValueError(
                f"{path}: mismatched lengths; {name} gives {total:,} rows in {len(lengths):,} "
                f"episodes, the shortest of {lengths.min(initial=total):,}, but there are {rows:,} "
                "observations"
            )
    return None


def _check_offsets(path: Path, starts: np.ndarray, counts: np.ndarray) -> None:
    if starts.shape != counts.shape or (starts < 0).any() or (counts < 1).any():
        raise ValueError(f"{path} needs an ep_offset ≥ 0 and an ep_len ≥ 1 for each episode")
    order = np.argsort(starts, kind="stable")
    if (overlaps := (starts + counts)[order[:-1]] > starts[order[1:]]).any():
        raise ValueError(
            f"{path}, episode {order[overlaps.argmax()]}: mismatched lengths; its ep_len runs "
            "past the next episode's ep_offset, so the two overlap"
        )
