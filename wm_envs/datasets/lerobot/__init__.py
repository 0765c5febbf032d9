"""LeRobot's datasets, v2 and v3: rows in parquet files, and cameras as videos or images.

A row's action leads to the next row, and its `next.reward` is that action's.
"""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from wm_envs.datasets.choice import Choice
from wm_envs.datasets.image_arrays import decoded
from wm_envs.datasets.layout import Column, Layout
from wm_envs.datasets.lerobot import runs, timing
from wm_envs.datasets.lerobot.meta import Entry, Meta, is_here
from wm_envs.datasets.parquet import Numbers, Parquet, check_file
from wm_envs.datasets.video import Video


class LeRobot(Layout):
    def __init__(self, path: Path, choice: Choice) -> None:
        super().__init__(path)
        self._open, self._play = lru_cache(1)(Parquet), lru_cache(1)(Video)
        self._meta = meta = Meta(path, self.notes)
        self.title, found = f"LeRobot {meta.version}", runs.locate(meta)
        self._read_columns(self._open(found[min(found)][0].file))
        self._choose(choice, [meta.entries[index] for index in found])
        if (camera := self.observations[0]) in meta.videos:
            found = timing.timed(meta, camera, found)
        self._runs = [(meta.entries[index], run) for index, own in found.items() for run in own]
        self.lengths = np.array([len(run.rows) - 1 for _, run in self._runs])
        if camera in meta.cameras:  # Converted datasets often state a wrong size.
            self.columns[camera] = Column(next(self._pictures(0, 0, 1)).shape, np.dtype(np.uint8))

    def rows(self, column: str, episode: int, first: int, stop: int) -> np.ndarray:
        (_, run), kind = self._runs[episode], self.columns[column]
        if column != self.observations[0] or column not in self._meta.cameras:
            file = self._open(run.file)
            values = Numbers(file, column, (file.length, *kind.shape), kind.dtype)
            return values[run.rows.start + first : run.rows.start + stop]
        pictures = np.empty((stop - first, *kind.shape), kind.dtype)
        for row, picture in enumerate(self._pictures(episode, first, stop) if first < stop else ()):
            if picture.shape != kind.shape:
                raise ValueError(
                    f"{self.path}: {column} has a frame of shape {picture.shape} at "
                    f"{self.place(episode, first + row)}, and of {kind.shape} before"
                )
            pictures[row] = picture
        return pictures

    def place(self, episode: int, step: int) -> str:
        entry, run = self._runs[episode]
        return f"episode {entry.index}, frame {run.frame + step}"

    def _read_columns(self, file: Parquet) -> None:
        meta, numbers, self.columns = self._meta, file.columns(), {}
        every = list(dict.fromkeys([*meta.names, *file.names]))
        for name in every:
            if name in meta.videos or (name in meta.cameras and name in file.names):
                self.columns[name] = Column(meta.cameras[name], np.dtype(np.uint8))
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
        (entry, run), camera = self._runs[episode], self.observations[0]
        if run.times is not None:
            video = self._play(entry.clips[camera].path)
            yield from video.frames(run.times[first:stop], 0.5 / self._meta.fps)
            return
        rows = run.rows[first:stop]
        cells = self._open(run.file).read(camera, rows.start, rows.stop, self.columns[camera].size)
        for step, cell in enumerate(cells.to_pylist(), first):
            source: Any = (cell.get("bytes") or cell.get("path")) if type(cell) is dict else cell
            if isinstance(source, str):
                check_file(source := self.path / source)
            yield decoded(source, f"{camera} at {self.place(episode, step)} of {self.path}", "RGB")
