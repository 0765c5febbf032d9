"""Where each episode's rows are. They say so themselves: editing often leaves meta/ behind."""

import filecmp
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from wm_envs.datasets.lerobot.meta import Meta, is_here
from wm_envs.datasets.parquet import Numbers, Parquet


@dataclass(frozen=True)
class Run:
    """Rows of a file that follow each other in time."""

    file: Path
    rows: range
    frame: int
    """The first one's `frame_index`."""
    held: int | None
    """Their `episode_index`. A v2 file that was renamed holds another than that of its name."""
    times: np.ndarray | None = None
    """Of their frames in a video."""


Episodes = dict[int, list[Run]]


def locate(meta: Meta) -> Episodes:
    found = _search(meta)
    files = {i: runs[0].file if runs else meta.entries[i].data for i, runs in found.items()}
    if not (found := {index: found[index] for index in meta.downloaded(files, "data")}):
        raise ValueError(f"{meta.path} has no episodes")
    for index, runs in found.items():
        if not runs:
            raise ValueError(f"{files[index]} has no rows of episode {index}")
        if any(later.frame < run.frame + len(run.rows) for run, later in pairwise(runs)):
            raise ValueError(
                f"{files[index]}: the frame_index of episode {index} does not rise, so its rows "
                "are repeated or out of order"
            )
    found = _without_copies(found, meta.notes)
    if stale := sum(meta.entries[i].length not in (None, count(own)) for i, own in found.items()):
        meta.notes.append(f"took the length of {stale:,} episodes from their rows, not meta/")
    if cut := sum(len(runs) > 1 for runs in found.values()):
        meta.notes.append(f"cut {cut:,} episodes where their frame_index skips")
    return found


def count(runs: list[Run]) -> int:
    return sum(len(run.rows) for run in runs)


def _search(meta: Meta) -> Episodes:
    """In the listed file, or else the one that holds them all: merging lists some wrongly."""
    scan, found, lost = cache(partial(_scan, is_v3=meta.is_v3)), Episodes(), []
    for index, entry in meta.entries.items():
        held = scan(entry.data) if is_here(entry.data) else {}
        runs = found[index] = held.get(index, []) if meta.is_v3 else next(iter(held.values()), [])
        if not runs or (runs[0].held not in (None, index) and count(runs) != entry.length):
            lost.append(index)
    taken = {found[index][0] for index in found.keys() - lost}
    spare = defaultdict[tuple[int | None, int | None], list[list[Run]]](list)
    for file in sorted(meta.path.glob("data/**/*.parquet")) if lost else ():
        with suppress(ValueError):  # A recording that broke off leaves a damaged file.
            for runs in (runs for runs in scan(file).values() if runs[0] not in taken):
                spare[runs[0].held, count(runs)].append(runs)
    for index in lost:
        if len(whole := spare[index, meta.entries[index].length]) > 1:
            raise ValueError(
                f"{meta.entries[index].data} does not hold episode {index}, and both "
                f"{whole[0][0].file} and {whole[1][0].file} do"
            )
        found[index] = whole[0] if whole else found[index]
    return {index: runs for index, runs in found.items() if runs or meta.entries[index].length != 0}


def _scan(path: Path, is_v3: bool) -> dict[int | None, list[Run]]:
    """The runs of each `episode_index`. A v2 file has one: that of its first row, if any."""
    file, runs = Parquet(path), dict[int | None, list[Run]]()
    column = partial(Numbers, file, shape=(file.length,), dtype=np.dtype(int))
    held, frames = column("episode_index"), column("frame_index")
    steps = frames[:] if frames.name in file.names else np.arange(file.length)
    ids = held[:] if is_v3 else held[:1] if held.name in file.names else np.array([None])
    cuts = np.flatnonzero((np.diff(steps) != 1) | (is_v3 and np.diff(ids) != 0)) + 1
    for start, stop in pairwise([0, *cuts.tolist(), file.length]) if file.length else ():
        run = Run(path, range(start, stop), steps.item(start), ids.item(start if is_v3 else 0))
        runs.setdefault(run.held, []).append(run)
    return runs


def _without_copies(found: Episodes, notes: list[str]) -> Episodes:
    """Of equal files, the one that holds its own `episode_index` is the original."""
    originals, copies = defaultdict[int, list[Path]](list), {}
    for index, (run, *_) in sorted(found.items(), key=lambda own: own[1][0].held != own[0]):
        others = originals[index if run.held is None else run.held]
        if twin := next((other for other in others if filecmp.cmp(other, run.file, False)), None):
            copies[index] = f"{run.file.name} is a copy of {twin.name}"
        others.append(run.file)
    if copies:
        notes.append(f"left out {len(copies):,} repeated episodes: {min(copies.values())}")
    return {index: runs for index, runs in found.items() if index not in copies}
