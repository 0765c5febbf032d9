"""HDF5: any arrays, or a group for each episode as in robomimic.

We write LeWorldModel's layout: columns with one row for each frame, episode after episode. An
episode's last row has no action, which is written as NaN.
"""

import io
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from wm_envs.datasets import names
from wm_envs.datasets.arrays import episodes, whole
from wm_envs.datasets.arrays.parts import Parts
from wm_envs.datasets.choice import Choice
from wm_envs.datasets.layout import FORMAT_VERSION, Layout, check_version
from wm_envs.datasets.recipe import Recipe
from wm_envs.datasets.storage import images
from wm_envs.datasets.storage.views import Array, Undecodable
from wm_envs.extras import require

MAGIC = b"\x89HDF"
NUMBERED = re.compile(r"(demo|ep|episode|traj|trajectory|rollout|trial|run)?[-_ ]?\d+", re.I)
"""The name of a group that holds an episode."""


def write(recipe: Recipe, path: Path, records: Iterable[np.void], destination: Path) -> None:
    h5py, filters = require("h5py", "data"), require("hdf5plugin", "data")
    length = recipe.steps + 1
    with _Sink(path, "w+") as raw, h5py.File(raw, "w") as file:
        file.attrs["format_version"] = FORMAT_VERSION
        file.attrs["recipe"] = recipe.to_json()
        file["ep_len"] = np.full(recipe.episodes, length, np.int32)
        file["ep_offset"] = length * np.arange(recipe.episodes, dtype=np.int64)
        for number, episode in enumerate(map(recipe.episode, records)):
            assert episode.pixels is not None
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
            if raw.error:
                break
    if raw.error:
        raise raw.error


class _Sink(io.FileIO):
    """It keeps a full disk's error from HDF5, which would crash as it closes the file."""

    error: OSError | None = None

    def write(self, values: Any) -> int:
        try:
            rest = memoryview(values).cast("B")
            while rest:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.error = error
        return len(values)

    def truncate(self, size: int | None = None) -> int:
        return 0 if self.error else super().truncate(size)


def read(path: Path, choice: Choice) -> Layout:
    file = opened(path)
    # A file that others wrote has no version.
    check_version(path, file.attrs.get("format_version", FORMAT_VERSION))
    for parent in (file, file.get("data")):
        members = list(parent) if hasattr(parent, "keys") else []
        groups = names.in_order(name for name in members if NUMBERED.fullmatch(name))
        if groups and hasattr(parent[groups[0]], "keys"):
            return _read_groups(path, parent, groups, choice)
    layout = whole.read(path, "HDF5", *contents(file), choice)
    if "format_version" in file.attrs and "recipe" in file.attrs:
        layout.recipe = Recipe(**json.loads(file.attrs["recipe"]), stored=True)
        if "action" not in file:
            raise ValueError(f"{path} has no column 'action'; it has {names.listed(file)}")
    return layout


def opened(path: Path) -> Any:
    h5py = require("h5py", "data")
    require("hdf5plugin", "data")  # Importing it gives HDF5 the Blosc filter.
    try:
        return h5py.File(path, "r")
    except OSError as error:
        raise ValueError(f"{path} is truncated or damaged: {error}") from None


def contents(group: Any, prefix: str = "") -> tuple[dict[str, Array], list[str]]:
    """The arrays of numbers by their paths, and the paths of the others."""
    arrays, others = dict[str, Array](), list[str]()
    for name in group:
        member = group.get(name)
        if hasattr(member, "keys"):
            inner, unread = contents(member, f"{prefix}{name}/")
            arrays, others = arrays | inner, others + unread
        elif getattr(member, "shape", None) and (array := _numbers(member)) is not None:
            arrays[prefix + name] = array
        else:
            others.append(prefix + name)
    return arrays, others


def _numbers(member: Any) -> Array | None:
    """As numbers or decoded pictures, if it has either."""
    storage = member.id.get_create_plist()
    for number, _, _, name in map(storage.get_filter, range(storage.get_nfilters())):
        if not require("h5py", "data").h5z.filter_avail(number):
            cause = (
                f"{member.file.filename}: {member.name} needs the HDF5 filter {number} "
                f"({name.decode()}), which hdf5plugin lacks; install it, and set HDF5_PLUGIN_PATH"
            )
            return Undecodable(member.shape, member.dtype, cause)
    array = images.as_frames(member)
    return array if array.dtype.kind in "biuf" else None


def _read_groups(path: Path, parent: Any, groups: list[str], choice: Choice) -> Layout:
    kind = "robomimic's demos" if groups[0].startswith("demo") else "a group for each episode"
    log = Parts(path, f"{kind} (HDF5)", groups, lambda name: contents(parent[name])[0], choice)
    log.stated = not choice.episode
    episodes.arrange(log, choice)
    if "bddl_file_name" in parent.attrs:
        # Its writer stores the `obs` that follow an action beside the `states` before it.
        log.title, log.logged_after = "LIBERO's demos (HDF5)", log.observations != ["states"]
    return log
