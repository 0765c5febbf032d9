"""Which frame of its video goes with each row. The episodes must account for all frames."""

from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

import numpy as np

from wm_envs.datasets.lerobot.meta import Clip, Meta
from wm_envs.datasets.lerobot.segments import Episodes, Segment, count
from wm_envs.datasets.storage.parquet import Parquet
from wm_envs.datasets.storage.video import Video


def timed(meta: Meta, camera: str, found: Episodes) -> Episodes:
    """Those that have a video, with their `times` in it."""
    clips = {i: own.clips[camera] for i, own in meta.entries.items() if own.length or i in found}
    here = meta.downloaded({index: clips[index].path for index in found}, f"video of {camera}")
    renamed = {index: found[index][0].held for index in here if found[index][0].held != index}
    if renamed and set(renamed) == set(renamed.values()):
        first = found[min(renamed)][0]
        raise _refusal(
            f"{first.file} holds episode {first.held}, and either's video may be its own"
        )
    order = sorted(clips, key=lambda index: (clips[index].path, clips[index].start))
    pairs = [(own, after) for own, after in pairwise(order) if clips[own].path == clips[after].path]
    following = {own: clips[after].start for own, after in pairs}
    last_two = {clips[own].path: (own, after) for own, after in pairs}
    play, episodes = lru_cache(1)(Video), {}
    for index in here:
        clip, video = clips[index], play(clips[index].path)
        if two := last_two.pop(clip.path, None):
            _check_end(video, clips[two[0]], clips[two[1]], meta.entries[two[1]].length, meta.fps)
        stop = following.get(index, video.stop)
        if index in following and clip.stop < stop - 1.5 / meta.fps:
            stop = clip.stop  # The frames between are those of an episode that was deleted.
        times = _times(meta, index, found[index], video, replace(clip, stop=stop))
        parts = np.split(times, np.cumsum([len(own.rows) for own in found[index][:-1]], dtype=int))
        episodes[index] = [
            replace(segment, rows=segment.rows[: len(part)], times=part)
            for segment, part in zip(found[index], parts, strict=True)
            if len(part)
        ]
    if short := sum(count(episodes[index]) < count(found[index]) for index in here):
        meta.notes.append(f"left out the last row of {short:,} episodes, which has no frame")
    return episodes


def _check_end(video: Video, previous: Clip, last: Clip, length: int | None, fps: float) -> None:
    """In a video of several episodes, one frame too many or too few shifts all after it."""
    stops = [last.start + (length or 0) / fps]
    if abs(previous.stop - last.start) < 0.5 / fps:  # So a stop is the time after the last frame.
        stops.append(last.stop)
    if not any(abs(video.stop - stop) < 0.5 / fps for stop in stops):
        raise _refusal(
            f"{video.path} has {round(video.stop * video.rate):,} frames, but its episodes account "
            f"for {round(stops[-1] * video.rate):,}: it is truncated, or holds others too"
        )


def _times(meta: Meta, index: int, segments: list[Segment], video: Video, clip: Clip) -> np.ndarray:
    """Of an episode's rows. The last may have no frame, and then has no time."""
    start, half = max(clip.start, video.start), 0.5 / meta.fps
    frames = round((clip.stop - start) * video.rate)
    if video.is_even and frames == count(segments):
        # A frame for each row. Timestamps from a clock may start late, or drift.
        return start + np.arange(frames) / video.rate
    file = Parquet(segments[0].file)
    rows = np.concatenate([segment.rows for segment in segments])
    stamps = file.numbers("timestamp", float)[rows]
    if not (np.diff(stamps, prepend=-half) > 0).all():
        raise _refusal(f"{file.path}: the timestamps of episode {index} do not rise from 0")
    # A recorder may stop a camera one frame early or late. More only fits rows that were cut off.
    spare = (clip.stop - clip.start - stamps[-1]) * meta.fps - 1
    was_cut = frames == meta.entries[index].length and segments[0].held in (None, index)
    if spare < -1.5 or (spare > 1.5 and not was_cut):
        raise _refusal(
            f"{video.path} has {frames:,} frames ({clip.stop - start:.2f} s) for episode {index}, "
            f"which has {len(stamps):,} rows ({stamps[-1] + 2 * half:.2f} s): it is truncated, or "
            "does not go with them"
        )
    times = clip.start + stamps
    return times[times < clip.stop - 1 / video.rate + half]


def _refusal(cause: str) -> ValueError:
    return ValueError(f"{cause}. To do without this camera, name other columns with --observation")
