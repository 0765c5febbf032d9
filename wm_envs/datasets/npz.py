"""numpy's .npz and .npy. Their bytes are taken as numbers, never as pickles."""

import math
import shutil
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import numpy as np

from wm_envs.datasets import names
from wm_envs.datasets.arrays import whole
from wm_envs.datasets.choice import Choice
from wm_envs.datasets.layout import Layout
from wm_envs.datasets.storage import images
from wm_envs.datasets.storage.views import Array, Mapped, scratch_file

NPY_MAGIC = b"\x93NUMPY"
ACTIONS = ("actions", "action", "acts", "act")
"""An array with such a name is surely wanted, so it is refused if it cannot be read."""
SMALL = 2**22
"""An array of up to so many bytes is simply loaded."""


def read(path: Path, choice: Choice) -> Layout:
    arrays, others = contents(path)
    for name in names.among(others, ["obs"]) + names.clocks(others):
        if (array := _from_text(path, name)) is not None:
            arrays[name] = array
            del others[name]
    for wanted, usual in [(choice.observation, names.GROUPS), (choice.action, ACTIONS)]:
        if unread := names.matching(wanted, others) if wanted else names.among(others, usual):
            raise ValueError(f"{path}: {unread[0]} {others[unread[0]]}")
    return whole.read(path, "npz", arrays, list(others), choice)


def read_npy(path: Path, choice: Choice) -> Layout:
    with path.open("rb") as file:
        shape, fortran, dtype = _header(file)
        offset = file.tell()
    if fault := _fault(shape, dtype):
        raise ValueError(f"{path} {fault}")
    if path.stat().st_size < offset + max(math.prod(shape), 1) * dtype.itemsize:
        raise ValueError(f"{path} is truncated or empty")
    return whole.read(
        path, "npy", {"observations": Mapped(path, offset, shape, dtype, fortran)}, [], choice
    )


def contents(path: Path) -> tuple[dict[str, Array], dict[str, str]]:
    """The arrays of numbers, and why each other one is not read."""
    arrays: dict[str, Array] = {}
    others = {}
    with _opened(path) as archive:
        for member in archive.infolist():
            if member.filename.endswith(".npy"):
                array, name = _Member(path, archive, member), member.filename.removesuffix(".npy")
                if fault := _fault(array.shape, array.dtype):
                    others[name] = fault
                else:
                    arrays[name] = images.as_frames(array)
    if not arrays and not others:
        raise ValueError(f"{path} holds no numpy arrays; if it is a workbook, save it as CSV")
    return arrays, others


def _from_text(path: Path, name: str) -> Array | None:
    """The frames that an array names, or its dates as seconds."""
    with _opened(path) as archive:
        member = _Member(path, archive, archive.getinfo(f"{name}.npy"))
    if len(member.shape) != 1 or not member.shape[0] or member.dtype.kind not in "MmU":
        return None
    if str(member[0]).lower().endswith(images.SUFFIXES):
        return images.from_files(path, member[:])
    from wm_envs.datasets.storage import dates  # It loads pandas, which few logs need.

    return dates.seconds(member[:]) if dates.is_date(member[0]) else None


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    npy = np.lib.format
    short = npy.read_magic(file) == (1, 0)
    return (npy.read_array_header_1_0 if short else npy.read_array_header_2_0)(file)


def _fault(shape: tuple[int, ...], dtype: np.dtype) -> str | None:
    if dtype.hasobject:
        return (
            "holds pickled objects, which are never loaded; save episodes of unequal length one "
            "after another, with an array of their lengths"
        )
    if dtype.kind not in "biuf":
        return f"must hold real numbers, but holds {dtype}"
    return None if shape else "is a single number"


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise ValueError(f"{path} is truncated or damaged: {error}") from None


class _Member:
    """Its checksum is verified on the first read, when a compressed one is unpacked to disk."""

    def __init__(self, path: Path, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> None:
        self._path, self._member = path, member
        with archive.open(member) as file:
            self.shape, self._fortran, self.dtype = _header(file)
            self._offset = file.tell()

    def __getitem__(self, index: Any) -> np.ndarray:
        return self._values[index]

    @cached_property
    def _values(self) -> Array:
        member, size = self._member, math.prod(self.shape) * self.dtype.itemsize
        if member.file_size < self._offset + size:
            raise ValueError(f"{self._path}: {member.filename} is truncated")
        form = self.shape, self.dtype, self._fortran
        with _opened(self._path) as archive, archive.open(member) as file:
            if size <= SMALL:
                return np.lib.format.read_array(file, allow_pickle=False)
            if member.compress_type != zipfile.ZIP_STORED:
                unpacked = scratch_file(size, f"unpacking {self._path}")
                shutil.copyfileobj(file, unpacked)
                unpacked.flush()
                return Mapped(unpacked, self._offset, *form)
            while file.read(SMALL):
                pass
        with self._path.open("rb") as raw:
            # A member follows a header of 30 bytes, which ends with the sizes of two more fields.
            raw.seek(member.header_offset + 26)
            start = member.header_offset + 30 + sum(struct.unpack("<HH", raw.read(4)))
        return Mapped(self._path, start + self._offset, *form)
