"""What meta/ says: the features, and the files of each episode."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wm_envs.datasets.storage.files import absence, check_here, is_here
from wm_envs.datasets.storage.parquet import Parquet

VERSIONS = ("v2.0", "v2.1", "v3.0")


@dataclass(frozen=True)
class Clip:
    """An episode's part of a video, in seconds. In v2 it is the whole."""

    path: Path
    start: float
    stop: float
    """The last frame's time or the one after, as writers disagree. NaN if it is not given."""


@dataclass(frozen=True)
class Entry:
    """An episode, as it is listed."""

    index: int
    length: int | None
    data: Path
    clips: dict[str, Clip]


class Meta:
    def __init__(self, path: Path, notes: list[str]) -> None:
        self.path, self.notes = path, notes
        try:
            self._read_info()
            self._read_entries()
        except KeyError as error:
            raise ValueError(f"{path / 'meta'} gives no {error}, which is needed") from None
        except (IndexError, TypeError, AttributeError, ZeroDivisionError) as error:
            raise ValueError(f"{path / 'meta'} is damaged: {error}") from None

    def downloaded(self, files: dict[int, Path], what: str) -> list[int]:
        """The episodes whose file is here."""
        here = set(filter(is_here, set(files.values())))
        if absent := [file for file in files.values() if file not in here]:
            if not here:
                raise ValueError(f"{self.path} has no {what}: {self.absence(absent[0])}")
            self.notes.append(
                f"left out {len(absent):,} of {len(files):,} episodes, which have no {what} here: "
                f"{self.absence(absent[0])}"
            )
        return [index for index, file in files.items() if file in here]

    def absence(self, file: Path) -> str:
        return f"{os.path.relpath(file, self.path)} is {absence(file)}"

    def _read_info(self) -> None:
        (self._info,) = _read_json(self.path / "meta" / "info.json")
        self.version = str(self._info.get("codebase_version", "without a codebase_version"))
        if self.version not in VERSIONS:
            advice = "; convert it with LeRobot's script" if self.version.startswith("v1") else ""
            raise ValueError(
                f"{self.path} is a LeRobot dataset {self.version}, and this release reads "
                f"{', '.join(VERSIONS)}{advice}"
            )
        self.is_v3, self.fps = self.version.startswith("v3"), float(self._info["fps"])
        features = self._info["features"]
        self.names = {name: _flat_names(own.get("names")) for name, own in features.items()}
        """Of each feature's values."""
        self.cameras = [name for name, own in features.items() if _is_camera(own)]
        self.videos = [name for name in self.cameras if features[name]["dtype"] == "video"]

    def _read_entries(self) -> None:
        self.entries: dict[int, Entry] = {}
        for entry in sorted(map(self._entry, self._listed()), key=lambda entry: entry.index):
            twin = self.entries.setdefault(entry.index, entry)
            if (twin.data, twin.clips) != (entry.data, entry.clips):
                raise ValueError(f"{self.path / 'meta'} lists episode {entry.index} in two places")
        if isinstance(total := self._info.get("total_episodes"), int) and len(self.entries) < total:
            self.notes.append(
                f"meta/ lists {len(self.entries):,} episodes, of {total:,} that info.json counts"
            )

    def _listed(self) -> Iterator[dict[str, Any]]:
        folder, lines = self.path / "meta" / "episodes", self.path / "meta" / "episodes.jsonl"
        if self.is_v3:
            if not (listings := sorted(folder.glob("*/*.parquet"))):
                raise ValueError(f"{folder} is missing or empty, and it should list the episodes")
            for file in filter(lambda file: file.length, map(Parquet, listings)):
                names = [name for name in file.names if not name.startswith(("stats/", "tasks"))]
                columns = [file.read(name, 0, file.length).to_pylist() for name in names]
                for row in zip(*columns, strict=True):
                    yield dict(zip(names, row, strict=True))
        elif lines.exists():
            yield from _read_json(lines)
        else:
            yield from ({"episode_index": index} for index in range(self._info["total_episodes"]))

    def _entry(self, row: dict[str, Any]) -> Entry:
        clips = {}
        for name in self.videos:
            start = float(row[f"videos/{name}/from_timestamp"]) if self.is_v3 else 0.0
            path = self._file("video_path", row, f"videos/{name}/", video_key=name)
            clips[name] = Clip(path, start, float(row.get(f"videos/{name}/to_timestamp") or "nan"))
        data = self._file("data_path", row, "data/")
        return Entry(int(row["episode_index"]), row.get("length"), data, clips)

    def _file(self, pattern: str, row: dict[str, Any], prefix: str, **keys: object) -> Path:
        keys["episode_index"] = index = int(row["episode_index"])
        if self.is_v3:
            own = (key for key in ("chunk_index", "file_index") if prefix + key in row)
            keys |= {key: int(row[prefix + key]) for key in own}
        else:
            keys["episode_chunk"] = keys["chunk_index"] = index // self._info["chunks_size"]
        name = self._info[pattern].format(**keys)
        # GR00T's demonstrations are all in the first chunk, whatever their pattern says.
        flat = self.path / re.sub(r"chunk-\d+", "chunk-000", name)
        is_flat = not self.is_v3 and not (self.path / name).exists() and flat.exists()
        return flat if is_flat else self.path / name


def _read_json(path: Path) -> list[Any]:
    check_here(path)
    parts = path.read_bytes().splitlines() if path.suffix == ".jsonl" else [path.read_bytes()]
    try:
        return [json.loads(part) for part in parts if part.strip() or path.suffix == ".json"]
    except ValueError as error:
        raise ValueError(f"{path} is truncated or damaged: {error}") from None


def _is_camera(feature: dict[str, Any]) -> bool:
    info = feature.get("info") or feature.get("video_info") or {}
    is_depth = info.get("is_depth_map") or info.get("video.is_depth_map")
    return feature["dtype"] in ("video", "image") and not is_depth


def _flat_names(names: object) -> list[str]:
    """From a list, a list in a list, lists under a heading, or each name's position."""
    if isinstance(names, dict):
        is_numbered = all(isinstance(value, int) for value in names.values())
        names = sorted(names, key=names.__getitem__) if is_numbered else list(names.values())
    if isinstance(names, list):
        return [name for part in names for name in _flat_names(part)]
    return [] if names is None else [str(names)]
