"""A zarr group in a folder or a zip, such as Diffusion Policy's replay buffer."""

import json
import math
import zipfile
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from wm_envs.datasets import image_arrays
from wm_envs.datasets.arrays import whole
from wm_envs.datasets.arrays.views import Array, Undecodable
from wm_envs.datasets.choice import Choice
from wm_envs.datasets.frames import frame_of
from wm_envs.datasets.layout import Layout
from wm_envs.extras import require

MARKS = (".zgroup", "zarr.json")
DESCRIPTIONS = (".zarray", "zarr.json")


def root_in(path: Path) -> str | None:
    """The outermost group of a zip, which may hold the folder and not only its contents."""
    with zipfile.ZipFile(path) as archive:
        marks = [own for own in map(PurePosixPath, archive.namelist()) if own.name in MARKS]
    return str(min(marks, key=lambda own: len(own.parts)).parent) if marks else None


def read(path: Path, choice: Choice) -> Layout:
    zarr = require("zarr", "data")
    store = path if path.is_dir() else zarr.storage.ZipStore(path, mode="r")
    root = PurePosixPath("." if path.is_dir() else root_in(path) or ".")
    arrays, others = dict[str, Array](), list[str]()
    for place, text in sorted(_descriptions(path)):
        name = str(place.relative_to(root)).removeprefix("data/").removeprefix("meta/")
        try:
            description = json.loads(text)
        except ValueError:
            raise ValueError(f"{path} is damaged: the description of {name} is no JSON") from None
        if description.get("node_type") == "group":
            continue
        # zarr would hand such an array's chunks to the codec, whatever its dtype.
        if b"pickle" in json.dumps({**description, "attributes": None}).encode():
            others.append(f"{name} (pickled)")
            continue
        try:
            array = zarr.open_array(store, path=str(place), mode="r")
        except (ValueError, KeyError, TypeError) as error:
            cause = (
                f"{path}: {name} cannot be decoded ({error}). Install that codec's package, such "
                "as imagecodecs, or choose other columns with --observation and --action"
            )
            arrays[name] = Undecodable(
                tuple(description.get("shape") or [0]), np.dtype("u1"), cause
            )
            continue
        if array.shape and array.dtype.kind in "biuf":
            arrays[name] = _Chunked(array)
        else:
            others.append(name)
    layout = whole.read(
        path, "zarr", {n: image_arrays.as_frames(a) for n, a in arrays.items()}, others, choice
    )
    taken = {*layout.observations, *layout.actions, *layout.states, *layout.used, layout.reward}
    has = _holder(path)
    for name, array in arrays.items():
        if name in taken and isinstance(array, _Chunked) and (doubt := array.absence(has)):
            layout.doubts.append(f"{name} {doubt}")
    return layout


def _holder(path: Path) -> Callable[[str], bool]:
    """Whether the store has a key."""
    if path.is_dir():
        return lambda key: (path / key).is_file()
    with zipfile.ZipFile(path) as archive:
        return set(archive.namelist()).__contains__


def _descriptions(path: Path) -> Iterator[tuple[PurePosixPath, bytes]]:
    if path.is_dir():
        for file in (own for name in DESCRIPTIONS for own in path.rglob(name)):
            yield PurePosixPath(file.parent.relative_to(path).as_posix()), file.read_bytes()
        return
    with zipfile.ZipFile(path) as archive:
        for name in set(archive.namelist()):
            if (member := PurePosixPath(name)).name in DESCRIPTIONS:
                yield member.parent, archive.read(name)


class _Chunked:
    """Frames stored as floats from 0 to 255 are given as uint8, as everyone else has them."""

    def __init__(self, array: Any) -> None:
        self._array, self.shape, self.dtype = array, array.shape, np.dtype(array.dtype)
        if (
            self.dtype.kind == "f"
            and self.shape[0]
            and frame_of(self.shape[1:])
            and self.shape[-1] == 3
        ):
            first = array[0]
            if first.min() >= 0 and 1 < first.max() <= 255 and (first == first.round()).all():
                self.dtype = np.dtype(np.uint8)

    def absence(self, has: Callable[[str], bool]) -> str | None:
        """What to say of the chunks that are not in the store, if there are any."""
        array, size = self._array, self._array.shards or self._array.chunks
        grid = [-(-whole // part) for whole, part in zip(self.shape, size, strict=True)]
        folder = PurePosixPath(array.path)
        keys = (
            (at, folder / array.metadata.encode_chunk_key(at)) for at in product(*map(range, grid))
        )
        absent = ((at[0] * size[0], key) for at, key in keys if not has(str(key)))
        if (first := next(absent, None)) is None:
            return None
        row, key = first
        last = min(row + size[0], self.shape[0]) - 1
        return (
            f"lacks {1 + sum(1 for _ in absent):,} of its {math.prod(grid):,} chunks, such as "
            f"{key} (rows {row:,} to {last:,}), which are read as "
            f"{array.fill_value or 0:g}. zarr may omit a chunk that holds nothing else; if these "
            "held data, the copy is incomplete"
        )

    def __getitem__(self, index: Any) -> np.ndarray:
        return np.asarray(self._array[index]).astype(self.dtype, copy=False)
