"""LeWorldModel's HDF5 layout: columns with one row for each frame, episode after episode.

An episode's last row has no action, which is written as NaN.
"""

import json
from collections.abc import Collection, Iterable
from pathlib import Path

import numpy as np

from wm_envs.datasets.episode import FORMAT_VERSION, Dataset, Episode
from wm_envs.datasets.recipe import Recipe
from wm_envs.extras import require

MAGIC = b"\x89HDF"
NEEDED = ("pixels", "action", "ep_len", "ep_offset")


def write(recipe: Recipe, path: Path, records: Iterable[np.void], destination: Path) -> None:
    h5py, filters = require("h5py", "data"), require("hdf5plugin", "data")
    length = recipe.steps + 1
    with h5py.File(path, "w") as file:
        file.attrs["format_version"] = FORMAT_VERSION
        file.attrs["recipe"] = recipe.to_json()
        file["ep_len"] = np.full(recipe.episodes, length, np.int32)
        file["ep_offset"] = length * np.arange(recipe.episodes, dtype=np.int64)
        for number, episode in enumerate(map(recipe.episode, records)):
            assert episode.states is not None
            columns = {
                "pixels": episode.pixels,
                "action": np.pad(episode.actions, [(0, 1), (0, 0)], constant_values=np.nan),
                "state": episode.states,
                "proprio": episode.states[:, recipe.scene.proprio],
                "episode_idx": np.full(length, number, np.int64),
                "step_idx": np.arange(length, dtype=np.int64),
            }
            for name, values in columns.items():
                if name not in file:
                    row = values.shape[1:]
                    packing = {"chunks": (1, *row), **filters.Blosc()} if name == "pixels" else {}
                    shape = (recipe.episodes * length, *row)
                    file.create_dataset(name, shape, values.dtype, **packing)
                file[name][number * length : (number + 1) * length] = values


class Hdf5File(Dataset):
    """Any file in the layout, with its pixels' channels last or first.

    A caller that reads `file` itself, from `starts` to `ends`, names the `columns` that it needs.
    """

    def __init__(self, path: Path, columns: Collection[str] = NEEDED) -> None:
        self.path = path
        h5py = require("h5py", "data")
        require("hdf5plugin", "data")  # Importing it gives HDF5 the Blosc filter.
        try:
            self.file = file = h5py.File(path, "r")
        except OSError as error:
            raise ValueError(f"{path} is truncated or damaged: {error}") from None
        # A file that others wrote has no version.
        self._check_version(file.attrs.get("format_version", FORMAT_VERSION))
        if "format_version" in file.attrs and "recipe" in file.attrs:
            self.recipe = Recipe(**json.loads(file.attrs["recipe"]))
        for name in (*columns, "ep_len", "ep_offset"):
            if not isinstance(file.get(name), h5py.Dataset):
                raise ValueError(
                    f"{path} has no column {name!r}; it has {', '.join(file) or 'none'}"
                )
        starts, lengths = (file[name][:].astype(np.int64) for name in ("ep_offset", "ep_len"))
        if starts.shape != lengths.shape or (starts < 0).any() or (lengths < 1).any():
            raise ValueError(f"{path} needs an ep_offset ≥ 0 and an ep_len ≥ 1 for each episode")
        self.starts, self.ends = starts, starts + lengths
        for name in ({"pixels", "action", "state", *columns} - {"ep_len", "ep_offset"}) & set(file):
            if (rows := len(file[name])) < (needed := self.ends.max(initial=0)):
                raise ValueError(f"{path} is truncated: {name!r} has {rows:,} of {needed:,} rows")

    def __len__(self) -> int:
        return len(self.starts)

    def _load(self, number: int) -> Episode:
        rows = slice(self.starts[number], self.ends[number])
        pixels = self.file["pixels"][rows]
        if pixels.ndim == 4 and pixels.shape[1] == 3 != pixels.shape[3]:
            pixels = np.ascontiguousarray(pixels.transpose(0, 2, 3, 1))
        states = self.file["state"][rows] if "state" in self.file else None
        return Episode(pixels, self.file["action"][rows][:-1], states)
