"""LeRobot's datasets, v2 and v3: rows in parquet files, and cameras as videos or images.

A row's action leads to the next row, and its `next.reward` is that action's.
"""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from wm_envs.datasets.choice import Choice
from wm_envs.datasets.layout import Column, Layout
from wm_envs.datasets.lerobot import frame_times, segments
from wm_envs.datasets.lerobot.meta import Entry, Meta
from wm_envs.datasets.storage.files import check_here, is_here
from wm_envs.datasets.storage.images import decoded
from wm_envs.datasets.storage.parquet import Parquet
from wm_envs.datasets.storage.video import Video

CAMERA = Column((96, 96, 3), np.dtype(np.uint8))
"""Until a frame shows its size, which converted datasets often state wrongly."""


class LeRobot(Layout):
    def __init__(self, path: Path, choice: Choice) -> None:
        super().__init__(path)
        self._open, self._play = lru_cache(1)(Parquet), lru_cache(1)(Video)
        self._meta = meta = Meta(path, self.notes)
        self.title, found = f"LeRobot {meta.version}", segments.locate(meta)
        self._read_columns(self._open(found[min(found)][0].file))
        self._choose(choice, [meta.entries[index] for index in found])
        if (camera := self.observations[0]) in meta.videos:
            found = frame_times.timed(meta, camera, found)
        self._segments = [(meta.entries[i], segment) for i, own in found.items() for segment in own]
        self.lengths = np.array([len(segment.rows) - 1 for _, segment in self._segments])
        if camera in meta.cameras:
            self.columns[camera] = Column(next(self._pictures(0, 0, 1)).shape, CAMERA.dtype)

    def rows(self, column: str, episode: int, first: int, stop: int) -> np.ndarray:
        (_, segment), kind = self._segments[episode], self.columns[column]
        if column != self.observations[0] or column not in self._meta.cameras:
            values = self._open(segment.file).numbers(column, kind.dtype, kind.shape)
            return values[segment.rows.start + first : segment.rows.start + stop]
        pictures = np.empty((stop - first, *kind.shape), kind.dtype)
        for row, picture in enumerate(self._pictures(episode, first, stop)):
            if picture.shape != kind.shape:
                raise ValueError(
                    f"{self.path}: {column} has a frame of shape {picture.shape} at "
                    f"{self.place(episode, first + row)}, and of {kind.shape} before"
                )
            pictures[row] = picture
        return pictures

    def place(self, episode: int, step: int) -> str:
        entry, segment = self._segments[episode]
        return f"episode {entry.index}, frame {segment.frame + step}"

    def _read_columns(self, file: Parquet) -> None:
        meta, numbers, self.columns = self._meta, file.columns(), {}
        every = list(dict.fromkeys([*meta.names, *file.names]))
        for name in every:
            if name in meta.videos or (name in meta.cameras and name in file.names):
                self.columns[name] = CAMERA
            elif name in numbers:
                shape, names = numbers[name].shape[1:], meta.names.get(name, [])
                fits = len(names) == np.prod(shape)
                self.columns[name] = Column(shape, numbers[name].dtype, names if fits else None)
        self.unreadable = [name for name in every if name not in self.columns]

    def _choose(self, choice: Choice, entries: list[Entry]) -> None:
        meta = self._meta
        absent = [
            name
            for name in meta.videos
            if not any(is_here(own.clips[name].path) for own in entries)
        ]
        cameras = [name for name in meta.cameras if name in self.columns and name not in absent]
        vectors = self._usual("observation", "observations") or self._usual("state", "states")
        # With nothing else to read, the absence of the videos is the message to give.
        usual = [*cameras, *vectors] or absent
        self.choose(choice, usual, self._usual("action") or self._usual("actions"))
        if absent and not cameras and not choice.observation:
            file = entries[0].clips[absent[0]].path
            self.notes.append(f"read no camera, as no video is here: {meta.absence(file)}")
        self.reward = next((own for own in ("next.reward", "reward") if own in self.columns), None)
        timed = ["timestamp"] if self.observations[0] in meta.videos else []
        self.used = [own for own in ("episode_index", "frame_index", *timed) if own in self.columns]

    def _usual(self, *roots: str) -> list[str]:
        """The vectors named ROOT or ROOT.*, but for any that only repeat a part of another."""
        vectors = [name for name in self.columns if name not in self._meta.cameras]
        found = [name for name in vectors if name.split(".")[0] in roots]
        return [name for name in found if not any(name.startswith(f"{own}.") for own in found)]

    def _pictures(self, episode: int, first: int, stop: int) -> Iterator[np.ndarray]:
        (entry, segment), camera = self._segments[episode], self.observations[0]
        if segment.times is not None:
            video = self._play(entry.clips[camera].path)
            yield from video.frames(segment.times[first:stop], 0.5 / self._meta.fps)
            return
        file, rows = self._open(segment.file), segment.rows[first:stop]
        cells = file.read(camera, rows.start, rows.stop, self.columns[camera].size)
        for step, cell in enumerate(cells.to_pylist(), first):
            source: Any = (cell.get("bytes") or cell.get("path")) if type(cell) is dict else cell
            if isinstance(source, str):
                check_here(source := self.path / source)
            yield decoded(source, f"{camera} at {self.place(episode, step)} of {self.path}", "RGB")
