"""A zarr group in a folder or a zip, such as Diffusion Policy's replay buffer."""

import json
import zipfile
from itertools import product
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from wm_envs.datasets.arrays import whole
from wm_envs.datasets.choice import Choice
from wm_envs.datasets.layout import Layout
from wm_envs.datasets.storage import images
from wm_envs.datasets.storage.views import Array, Undecodable
from wm_envs.extras import require

MARKS = (".zgroup", "zarr.json")
DESCRIPTIONS = (".zarray", "zarr.json")


def is_zipped(path: Path) -> bool:
    return zipfile.is_zipfile(path) and any(own.name in MARKS for own in _keys(path))


def read(path: Path, choice: Choice) -> Layout:
    zarr, keys = require("zarr", "data"), _keys(path)
    store = path if path.is_dir() else zarr.storage.ZipStore(path, mode="r")
    files = path if path.is_dir() else zipfile.Path(path)
    # A zip may hold the folder, and not only its contents.
    root = min((own.parent for own in keys if own.name in MARKS), key=lambda own: len(own.parts))
    arrays, stored, others = dict[str, Array](), dict[str, Any](), list[str]()
    for key in sorted(own for own in keys if own.name in DESCRIPTIONS):
        name = str(key.parent.relative_to(root)).removeprefix("data/").removeprefix("meta/")
        try:
            description = json.loads((files / str(key)).read_bytes())
        except ValueError:
            raise ValueError(f"{path} is damaged: the description of {name} is no JSON") from None
        if description.get("node_type") == "group":
            continue
        # zarr would hand such an array's chunks to the codec, whatever its dtype.
        if "pickle" in json.dumps({**description, "attributes": None}):
            others.append(f"{name} (pickled)")
            continue
        try:
            stored[name] = array = zarr.open_array(store, path=str(key.parent), mode="r")
        except (ValueError, KeyError, TypeError) as error:
            cause = (
                f"{path}: {name} cannot be decoded ({error}). Install that codec's package, such "
                "as imagecodecs, or choose other columns with --observation and --action"
            )
            arrays[name] = Undecodable((*description.get("shape"),) or (0,), np.dtype("u1"), cause)
            continue
        if array.shape and array.dtype.kind in "biuf":
            arrays[name] = images.as_frames(images.as_bytes(array, f"{path}: {name}"))
        else:
            others.append(name)
    log = whole.read(path, "zarr", arrays, others, choice)
    for name in log.observations + log.actions:
        if name in stored and not choice.padding:
            _check_chunks(f"{path}: {name}", stored[name], keys)
    return log


def _keys(path: Path) -> set[PurePosixPath]:
    if path.is_dir():
        return {PurePosixPath(own.relative_to(path).as_posix()) for own in path.rglob("*")}
    with zipfile.ZipFile(path) as archive:
        return {*map(PurePosixPath, archive.namelist())}


def _check_chunks(what: str, array: Any, keys: set[PurePosixPath]) -> None:
    size = array.shards or array.chunks
    for at in product(*(range(-(-n // part)) for n, part in zip(array.shape, size, strict=True))):
        if (key := PurePosixPath(array.path, array.metadata.encode_chunk_key(at))) not in keys:
            raise ValueError(
                f"{what} lacks the chunk {key}, from row {at[0] * size[0]:,}, so the copy may be "
                f"incomplete. zarr may also omit a chunk that holds only {array.fill_value or 0:g}"
                "; if it did, give --padding none, or --padding fill to leave such rows out"
            )
