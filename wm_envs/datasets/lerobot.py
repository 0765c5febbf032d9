"""LeRobot's datasets, v2 and v3: rows in parquet files, and cameras as videos or images.

A row's action leads to the next row, and its `next.reward` is that action's. So an episode's last
action and reward, whose outcome was not recorded, are not read.
"""

import filecmp
import io
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from wm_envs.datasets.frames import MAX_CHANNELS
from wm_envs.datasets.layout import Choice, Column, Layout
from wm_envs.datasets.parquet import Numbers, Parquet, check_file, is_pointer
from wm_envs.datasets.video import Video

VERSIONS = ("v2.0", "v2.1", "v3.0")
ORDER = ("episode_index", "frame_index")
SCANNED_ROWS = 2**16


@dataclass(frozen=True, order=True)
class Clip:
    """An episode's video, and the second at which it starts there."""

    path: Path
    start: float = 0.0


@dataclass(frozen=True)
class Entry:
    """An episode, as meta/ lists it."""

    index: int
    length: int | None
    data: Path
    clips: dict[str, Clip]


@dataclass(frozen=True)
class Run:
    """Rows of an entry's file that follow each other in time."""

    entry: Entry
    start: int
    rows: int
    frame: int
    """The first row's `frame_index`."""


class LeRobot(Layout):
    def __init__(self, path: Path, choice: Choice) -> None:
        super().__init__(path)
        self._file: Parquet | None = None
        self._video: Video | None = None
        try:
            self._read_info()
            entries = list(self._listed_v3() if self._is_v3 else self._listed_v2())
        except KeyError as error:
            raise ValueError(f"{path / 'meta'} gives no {error}, which is needed") from None
        except (IndexError, TypeError, AttributeError) as error:
            raise ValueError(f"{path / 'meta'} is damaged: {error}") from None
        if not entries:
            raise ValueError(f"{path} has no episodes")
        entries = self._counted(entries)
        # Writers disagree on whether to_timestamp is the last frame's time, or the one after.
        clips = sorted({clip for entry in entries for clip in entry.clips.values()})
        self._ends = {own: after.start for own, after in pairwise(clips) if own.path == after.path}
        entries = self._downloaded(entries, [entry.data for entry in entries], "data")
        entries = entries if self._is_v3 else self._without_copies(entries)
        self._read_columns(self._open(entries[0].data))
        self._choose(choice, entries)
        if (camera := self.observations[0]) in self._videos:
            files = [entry.clips[camera].path for entry in entries]
            entries = self._downloaded(entries, files, f"video of {camera}")
        self._runs = self._locate(entries)
        self.lengths = np.array([run.rows - 1 for run in self._runs])
        if camera in self._cameras:  # Converted datasets often state a wrong size.
            self.columns[camera] = Column(self._pictures(camera, 0, 0, 1).shape[1:], np.dtype("u1"))

    def rows(self, column: str, episode: int, first: int, stop: int) -> np.ndarray:
        run, kind = self._runs[episode], self.columns[column]
        if stop <= first:
            return np.empty((0, *kind.shape), kind.dtype)
        if column not in self._cameras:
            file = self._open(run.entry.data)
            values = Numbers(file, column, (file.length, *kind.shape), kind.dtype)
            return values[run.start + first : run.start + stop]
        pictures = self._pictures(column, episode, first, stop)
        if pictures.shape[1:] != kind.shape:
            raise ValueError(
                f"{self.path}: {column} has frames of shape {pictures.shape[1:]} at "
                f"{self.place(episode, first)}, and of {kind.shape} before"
            )
        return pictures

    def place(self, episode: int, step: int) -> str:
        run = self._runs[episode]
        return f"episode {run.entry.index}, frame {run.frame + step}"

    def _read_info(self) -> None:
        (self._info,) = _read_json(self.path / "meta" / "info.json", lines=False)
        version = str(self._info.get("codebase_version", "without a codebase_version"))
        if version not in VERSIONS:
            advice = "; convert it with LeRobot's script" if version.startswith("v1") else ""
            raise ValueError(
                f"{self.path} is a LeRobot dataset {version}, and this release reads "
                f"{', '.join(VERSIONS)}{advice}"
            )
        self.title, self._is_v3 = f"LeRobot {version}", version.startswith("v3")
        self._features, self._fps = self._info["features"], float(self._info["fps"])
        self._cameras = {
            name: Column(_picture_shape(feature["shape"]), np.dtype(np.uint8))
            for name, feature in self._features.items()
            if feature["dtype"] in ("video", "image") and not _is_depth(feature)
        }
        self._videos = [name for name in self._cameras if self._features[name]["dtype"] == "video"]

    def _listed_v2(self) -> Iterator[Entry]:
        listing = self.path / "meta" / "episodes.jsonl"
        if listing.exists():
            lengths = {
                row["episode_index"]: row["length"] for row in _read_json(listing, lines=True)
            }
        else:
            lengths = dict.fromkeys(range(self._info["total_episodes"]))
        for index, length in sorted(lengths.items()):
            keys = {"episode_index": index, "episode_chunk": index // self._info["chunks_size"]}
            clips = {
                name: Clip(self._path("video_path", video_key=name, **keys))
                for name in self._videos
            }
            yield Entry(index, length, self._path("data_path", **keys), clips)

    def _listed_v3(self) -> Iterator[Entry]:
        folder = self.path / "meta" / "episodes"
        if not (listings := sorted(folder.glob("*/*.parquet"))):
            raise ValueError(f"{folder} is missing or empty, and it should list the episodes")
        for file in filter(lambda file: file.length, map(Parquet, listings)):
            wanted = [name for name in file.names if not name.startswith(("stats/", "tasks"))]
            columns = [file.read(name, 0, file.length).to_pylist() for name in wanted]
            for values in zip(*columns, strict=True):
                row = dict(zip(wanted, values, strict=True))
                clips = {
                    name: Clip(
                        self._path("video_path", video_key=name, **_file_of(row, f"videos/{name}")),
                        float(row[f"videos/{name}/from_timestamp"]),
                    )
                    for name in self._videos
                }
                data = self._path("data_path", **_file_of(row, "data"))
                yield Entry(int(row["episode_index"]), row["length"], data, clips)

    def _counted(self, entries: list[Entry]) -> list[Entry]:
        """Each episode once, with a doubt if the list lacks some."""
        listing = "meta/episodes" if self._is_v3 else "meta/episodes.jsonl"
        single = list({entry.index: entry for entry in entries}.values())
        if len(single) < len(entries):
            self.doubts.append(f"{listing} lists some episodes twice; each is read once")
        if isinstance(total := self._info.get("total_episodes"), int) and len(single) < total:
            self.doubts.append(
                f"{listing} lists {len(single):,} episodes, but meta/info.json says {total:,}, so "
                "the list may be cut short; only those that it has are read"
            )
        return single

    def _without_copies(self, entries: list[Entry]) -> list[Entry]:
        """In v2. A file with another episode's index is a copy, or was renamed in a merge."""
        claims: dict[int, list[Entry]] = {}
        for entry in entries:
            file, index = self._open(entry.data), entry.index
            if file.length and "episode_index" in file.names:
                index = Numbers(file, "episode_index", (file.length,), np.dtype(int))[:1].item()
            claims.setdefault(index, []).append(entry)
        copies, renamed = dict[int, str](), list[str]()
        for index, claiming in claims.items():
            claiming.sort(key=lambda entry: entry.index != index)
            for at, entry in enumerate(claiming):
                twins = (own for own in claiming[:at] if filecmp.cmp(own.data, entry.data, False))
                if twin := next(twins, None):
                    copies[entry.index] = f"{entry.data.name} is a copy of {twin.data.name}"
                elif entry.index != index:
                    renamed.append(f"{entry.data.name} has the episode_index {index}")
        if copies:
            self.doubts.append(
                f"left out {len(copies):,} of {len(entries):,} episodes, whose rows are another's: "
                f"{next(iter(copies.values()))}"
            )
        if renamed:
            self.doubts.append(
                f"the rows of {len(renamed):,} of {len(entries):,} episodes may be another's, and "
                f"not fit their videos: {renamed[0]}"
            )
        return [entry for entry in entries if entry.index not in copies]

    def _path(self, pattern: str, **keys: object) -> Path:
        name = self._info[pattern].format(**keys)
        # GR00T's demonstrations are all in the first chunk, whatever their pattern says.
        flat = self.path / re.sub(r"chunk-\d+", "chunk-000", name)
        is_flat = not self._is_v3 and not (self.path / name).exists() and flat.exists()
        return flat if is_flat else self.path / name

    def _downloaded(self, entries: list[Entry], files: list[Path], what: str) -> list[Entry]:
        """The entries whose file is here."""
        here = set(filter(_is_here, set(files)))
        kept = [entry for entry, file in zip(entries, files, strict=True) if file in here]
        if absent := next((file for file in files if file not in here), None):
            if not kept:
                raise ValueError(f"{self.path} has no {what}: {self._absence(absent)}")
            self.notes.append(
                f"left out {len(entries) - len(kept):,} of {len(entries):,} episodes, which have "
                f"no {what} here: {self._absence(absent)}"
            )
        return kept

    def _absence(self, file: Path) -> str:
        cause = "a Git LFS pointer (run git lfs pull)" if file.is_file() else "missing"
        return f"{os.path.relpath(file, self.path)} is {cause}"

    def _read_columns(self, file: Parquet) -> None:
        numbers, self.columns = file.columns(), {}
        every = list(dict.fromkeys([*self._features, *file.names]))
        for name in every:
            if name in self._videos or (name in self._cameras and name in file.names):
                self.columns[name] = self._cameras[name]
            elif name in numbers:
                column = Column(numbers[name].shape[1:], numbers[name].dtype)
                given = _flat_names(self._features.get(name, {}).get("names"))
                self.columns[name] = replace(
                    column, names=given if len(given) == column.size else None
                )
        self.unreadable = [name for name in every if name not in self.columns]

    def _choose(self, choice: Choice, entries: list[Entry]) -> None:
        absent = [
            name
            for name in self._videos
            if not any(_is_here(entry.clips[name].path) for entry in entries)
        ]
        cameras = [name for name in self._cameras if name in self.columns and name not in absent]
        vectors = self._usual("observation", "observations") or self._usual("state", "states")
        # With nothing else to read, the absence of the videos is the message to give.
        usual = [*cameras, *vectors] or absent
        self.choose(choice, usual, self._usual("action") or self._usual("actions"))
        if absent and not cameras and not choice.observation:
            file = entries[0].clips[absent[0]].path
            self.notes.append(f"read no camera, as no video is here: {self._absence(file)}")
        self.reward = next(
            (name for name in ("next.reward", "reward") if name in self.columns), None
        )
        timed = ["timestamp"] if self.observations[0] in self._videos else []
        self.used = [name for name in (*ORDER, *timed) if name in self.columns]

    def _usual(self, *roots: str) -> list[str]:
        """The vectors named ROOT or ROOT.*, but for any that only repeat a part of another."""
        found = [
            name
            for name in self.columns
            if name.split(".")[0] in roots and name not in self._cameras
        ]
        return [name for name in found if not any(name.startswith(f"{own}.") for own in found)]

    def _locate(self, entries: list[Entry]) -> list[Run]:
        """From the rows' own indices: editing a dataset often leaves those in meta/ behind."""
        by_file: dict[Path, dict[int, list[tuple[int, int, int]]]] = {}
        runs, stale, cut = [], 0, 0
        for entry in entries:
            if entry.data not in by_file:
                by_file[entry.data] = self._scan(self._open(entry.data), entry.index)
            own = [Run(entry, *run) for run in by_file[entry.data].get(entry.index, [])]
            if not own and entry.length != 0:
                raise ValueError(f"{entry.data} has no rows of episode {entry.index}")
            if any(later.frame < run.frame + run.rows for run, later in pairwise(own)):
                raise ValueError(
                    f"{entry.data}: the frame_index of episode {entry.index} does not rise, so its "
                    "rows are repeated or out of order"
                )
            stale += entry.length not in (None, sum(run.rows for run in own))
            cut += len(own) > 1
            runs += own
        if stale:
            self.notes.append(f"took the length of {stale:,} episodes from their rows, not meta/")
        if cut:
            self.notes.append(f"cut {cut:,} episodes where their frame_index skips")
        if not runs:
            raise ValueError(f"{self.path} has no episodes")
        return runs

    def _scan(self, file: Parquet, index: int) -> dict[int, list[tuple[int, int, int]]]:
        """For each episode in a file, its runs' first row, number of rows and first frame."""

        def read(name: str, rows: np.ndarray) -> np.ndarray:
            return Numbers(file, name, (file.length,), np.dtype(np.int64))[rows]

        starts: list[tuple[int, int, int]] = []
        for first in range(0, file.length, SCANNED_ROWS):
            rows = np.arange(max(0, first - 1), min(first + SCANNED_ROWS, file.length))
            episodes = read("episode_index", rows) if self._is_v3 else np.full(len(rows), index)
            frames = read("frame_index", rows) if "frame_index" in file.names else rows
            new = np.r_[first == 0, (np.diff(episodes) != 0) | (np.diff(frames) != 1)]
            starts += np.c_[rows, episodes, frames][new].tolist()
        runs: dict[int, list[tuple[int, int, int]]] = {}
        for (start, episode, frame), (stop, _, _) in pairwise([*starts, (file.length, 0, 0)]):
            runs.setdefault(episode, []).append((start, stop - start, frame))
        return runs

    def _open(self, path: Path) -> Parquet:
        if self._file is None or self._file.path != path:
            self._file = Parquet(path)
        return self._file

    def _pictures(self, camera: str, episode: int, first: int, stop: int) -> np.ndarray:
        run, place = self._runs[episode], self.place(episode, first)
        file, start, end = self._open(run.entry.data), run.start + first, run.start + stop
        if camera not in self._videos:
            cells = file.read(camera, start, end, self.columns[camera].size).to_pylist()
            images = [self._image(cell, f"{camera}, from {place}") for cell in cells]
            if len({image.shape for image in images}) > 1:
                raise ValueError(
                    f"{self.path}: the images of {camera}, from {place}, differ in size"
                )
            return np.stack(images)
        clip, tolerance = run.entry.clips[camera], 0.5 / self._fps
        if self._video is None or self._video.path != clip.path:
            check_file(clip.path)
            self._video = Video(clip.path)
        if not self._is_v3 and self._video.count == file.length:
            # A frame for each row. Timestamps from a clock may start late, or drift.
            return self._video.frames(self._video.times(start, end), tolerance)
        times = clip.start + Numbers(file, "timestamp", (file.length,), np.dtype(float))[start:end]
        if not (np.isfinite(times).all() and (np.diff(times) > 0).all()):
            raise ValueError(f"{file.path}: the timestamps from {place} do not rise")
        if (
            times[0] < clip.start - tolerance
            or times[-1] > self._ends.get(clip, np.inf) - tolerance
        ):
            raise ValueError(
                f"{file.path}: the timestamps from {place} lie outside the episode's part of "
                f"{clip.path}"
            )
        return self._video.frames(times, tolerance)

    def _image(self, cell: Any, what: str) -> np.ndarray:
        """From its bytes, or else its path."""
        source: Any = (cell.get("bytes") or cell.get("path")) if isinstance(cell, dict) else cell
        if isinstance(source, str):
            check_file(self.path / source)
        try:
            opened = self.path / source if isinstance(source, str) else io.BytesIO(source)
            with Image.open(opened, formats=("PNG", "JPEG", "WEBP", "BMP", "TIFF")) as image:
                if image.mode.startswith(("I", "F")):
                    raise ValueError(f"{self.path}: {what}, holds depths rather than pictures")
                return np.asarray(image.convert("RGB"))
        except (OSError, TypeError, SyntaxError):
            raise ValueError(f"{self.path}: an image of {what}, is empty or damaged") from None


def _read_json(path: Path, lines: bool) -> list[Any]:
    check_file(path)
    text = path.read_bytes()
    try:
        return [
            json.loads(part)
            for part in (filter(bytes.strip, text.splitlines()) if lines else [text])
        ]
    except ValueError as error:
        raise ValueError(f"{path} is truncated or damaged: {error}") from None


def _is_here(path: Path) -> bool:
    return path.is_file() and not is_pointer(path)


def _file_of(row: dict[str, Any], prefix: str) -> dict[str, int]:
    return {key: int(row[f"{prefix}/{key}"]) for key in ("chunk_index", "file_index")}


def _is_depth(feature: dict[str, Any]) -> bool:
    info = feature.get("info") or feature.get("video_info") or {}
    return bool(info.get("is_depth_map") or info.get("video.is_depth_map"))


def _picture_shape(shape: list[int]) -> tuple[int, ...]:
    """As decoded. info.json has the channels first or last."""
    return (*(shape[1:] if len(shape) == 3 and shape[0] <= MAX_CHANNELS else shape[:2]), 3)


def _flat_names(names: object) -> list[str]:
    """From a list, a list in a list, lists under a heading, or each name's position."""
    if isinstance(names, dict):
        is_numbered = all(isinstance(value, int) for value in names.values())
        names = sorted(names, key=names.__getitem__) if is_numbered else list(names.values())
    if isinstance(names, list):
        return [name for part in names for name in _flat_names(part)]
    return [] if names is None else [str(names)]
