"""Where each episode's rows are. They say so themselves: editing often leaves meta/ behind."""

import filecmp
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from wm_envs.datasets.lerobot.meta import Meta
from wm_envs.datasets.storage.files import is_here
from wm_envs.datasets.storage.parquet import Parquet


@dataclass(frozen=True)
class Segment:
    """Rows of a file that follow each other in time."""

    file: Path
    rows: range
    frame: int
    """The first one's `frame_index`."""
    held: int | None
    """Their `episode_index`. A v2 file that was renamed holds another than that of its name."""
    times: np.ndarray | None = None
    """Of their frames in a video."""


Episodes = dict[int, list[Segment]]
Held = dict[int | None, list[Segment]]
"""What a file holds, by `episode_index`."""


def locate(meta: Meta) -> Episodes:
    found = _search(meta)
    files = {i: own[0].file if own else meta.entries[i].data for i, own in found.items()}
    if not (found := {index: found[index] for index in meta.downloaded(files, "data")}):
        raise ValueError(f"{meta.path} has no episodes")
    for index, segments in found.items():
        if not segments:
            raise ValueError(f"{files[index]} has no rows of episode {index}")
        if any(later.frame < own.frame + len(own.rows) for own, later in pairwise(segments)):
            raise ValueError(
                f"{files[index]}: the frame_index of episode {index} does not rise, so its rows "
                "are repeated or out of order"
            )
    found = _without_copies(found, meta.notes)
    if stale := sum(meta.entries[i].length not in (None, count(own)) for i, own in found.items()):
        meta.notes.append(f"took the length of {stale:,} episodes from their rows, not meta/")
    if cut := sum(len(segments) > 1 for segments in found.values()):
        meta.notes.append(f"cut {cut:,} episodes where their frame_index skips")
    return found


def count(segments: list[Segment]) -> int:
    return sum(len(segment.rows) for segment in segments)


def _search(meta: Meta) -> Episodes:
    """In the listed file, or else the one that holds them all: merging lists some wrongly."""
    scan, found, lost = cache(partial(_scan, is_v3=meta.is_v3)), Episodes(), []
    for index, entry in meta.entries.items():
        held = scan(entry.data) if is_here(entry.data) else {}
        own = found[index] = held.get(index, []) if meta.is_v3 else next(iter(held.values()), [])
        if not own or (own[0].held not in (None, index) and count(own) != entry.length):
            lost.append(index)
    spare = _spare(meta, scan, {found[index][0] for index in found.keys() - lost}) if lost else {}
    for index in lost:
        if len(whole := spare.get((index, meta.entries[index].length), [])) > 1:
            raise ValueError(
                f"{meta.entries[index].data} does not hold episode {index}, and both "
                f"{whole[0][0].file} and {whole[1][0].file} do"
            )
        found[index] = whole[0] if whole else found[index]
    return {index: own for index, own in found.items() if own or meta.entries[index].length != 0}


def _spare(
    meta: Meta, scan: Callable[[Path], Held], taken: set[Segment]
) -> dict[tuple[int | None, int | None], list[list[Segment]]]:
    """The episodes that no entry has taken, by their `episode_index` and their number of rows."""
    spare = defaultdict[tuple[int | None, int | None], list[list[Segment]]](list)
    for file in sorted(meta.path.glob("data/**/*.parquet")):
        with suppress(ValueError):  # A recording that broke off leaves a damaged file.
            for held, segments in scan(file).items():
                if segments[0] not in taken:
                    spare[held, count(segments)].append(segments)
    return spare


def _scan(path: Path, is_v3: bool) -> Held:
    """A v2 file has one `episode_index`: that of its first row, if any."""
    file, found = Parquet(path), Held()
    if not file.length:
        return found
    steps = np.arange(file.length)
    if "frame_index" in file.names:
        steps = file.numbers("frame_index", int)[:]
    if is_v3:
        ids = file.numbers("episode_index", int)[:]
    else:
        held = file.numbers("episode_index", int)[:1] if "episode_index" in file.names else None
        ids = np.full(file.length, held)
    cuts = np.flatnonzero((np.diff(steps) != 1) | (ids[1:] != ids[:-1])) + 1
    for start, stop in pairwise([0, *cuts.tolist(), file.length]):
        segment = Segment(path, range(start, stop), steps.item(start), ids.item(start))
        found.setdefault(segment.held, []).append(segment)
    return found


def _without_copies(found: Episodes, notes: list[str]) -> Episodes:
    """Of equal files, the one that holds its own `episode_index` is the original."""
    originals, copies = defaultdict[int, list[Path]](list), {}
    for index, (segment, *_) in sorted(found.items(), key=lambda own: own[1][0].held != own[0]):
        others = originals[index if segment.held is None else segment.held]
        if twin := next((own for own in others if filecmp.cmp(own, segment.file, False)), None):
            copies[index] = f"{segment.file.name} is a copy of {twin.name}"
        others.append(segment.file)
    if copies:
        notes.append(f"left out {len(copies):,} repeated episodes: {min(copies.values())}")
    return {index: segments for index, segments in found.items() if index not in copies}
