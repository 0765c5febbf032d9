"""Arrays that stay on disk, and are read by rows."""

import math
import shutil
import tempfile
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Protocol

import numpy as np

CACHE_BYTES = 2**18
BLOCK_BYTES = 2**23


class Array(Protocol):
    """As in numpy, h5py and zarr."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype: ...

    def __getitem__(self, index: Any, /) -> Any: ...


Arrays = Mapping[str, Array]


def scratch_file(size: int, purpose: str) -> IO[bytes]:
    """An empty file that vanishes when it is closed."""
    folder = tempfile.gettempdir()
    if size > (free := shutil.disk_usage(folder).free):
        raise ValueError(
            f"{purpose} needs {size / 1e9:,.1f} GB, and {folder} has {free / 1e9:,.1f} GB free; "
            "set TMPDIR to a larger disk"
        )
    return tempfile.TemporaryFile()


class Mapped:
    """Raw values in a file, mapped anew for each read so that they do not pile up in memory."""

    def __init__(
        self,
        file: Path | IO[bytes],
        offset: int,
        shape: tuple[int, ...],
        dtype: np.dtype,
        fortran: bool = False,
    ) -> None:
        self._place: tuple[Any, ...] = file, dtype, "r", offset, shape, "F" if fortran else "C"
        self.shape, self.dtype = shape, dtype
        if not isinstance(file, Path):
            weakref.finalize(self, file.close)

    def __getitem__(self, index: Any) -> np.ndarray:
        return np.array(np.memmap(*self._place)[index], order="C")


class Within:
    """One column of a table, or several."""

    def __init__(self, table: Array, columns: int | list[int]) -> None:
        self._table, self._columns, self.dtype = table, columns, table.dtype
        self.shape = (table.shape[0], *np.empty(table.shape[1])[columns].shape)

    def __getitem__(self, rows: Any) -> np.ndarray:
        is_grid = isinstance(rows, np.ndarray) and isinstance(self._columns, list)
        return self._table[rows[:, None] if is_grid else rows, self._columns]


@dataclass(frozen=True)
class Undecodable:
    """An array whose codec is missing. It is refused only if it is needed."""

    shape: tuple[int, ...]
    dtype: np.dtype
    cause: str

    def __getitem__(self, index: Any) -> np.ndarray:
        raise ValueError(self.cause)


class Cached:
    """Keeps the rows that follow a small read, so that short episodes cost no more than long."""

    def __init__(self, array: Array) -> None:
        row_bytes = max(math.prod(array.shape[1:]) * array.dtype.itemsize, 1)
        self._array, self._ahead = array, max(CACHE_BYTES // row_bytes, 1)
        self._first, self._rows = 0, np.empty((0, *array.shape[1:]), array.dtype)

    def read(self, first: int, stop: int) -> np.ndarray:
        if stop - first >= self._ahead:
            return np.asarray(self._array[first:stop])
        if first < self._first or stop > self._first + len(self._rows):
            self._first, self._rows = first, np.asarray(self._array[first : first + self._ahead])
        return self._rows[first - self._first : stop - self._first].copy()

    def gather(self, rows: np.ndarray) -> np.ndarray:
        """Rows that may lie anywhere, in any order."""
        if not len(rows):
            return self._rows[:0]
        if (np.diff(rows) == 1).all():
            return self.read(rows[0], rows[-1] + 1)
        if (last := rows.max()) - (first := rows.min()) < self._ahead:
            return self.read(first, last + 1)[rows - first]
        rising, back = np.unique(rows, return_inverse=True)
        return np.asarray(self._array[rising])[back]


class Chained:
    """Parts one after another. A part with a row too few, as actions have, gets one of zeros."""

    def __init__(
        self,
        read: Callable[[int, int, int], np.ndarray],
        counts: Sequence[int] | np.ndarray,
        row: tuple[int, ...],
        dtype: np.dtype,
    ) -> None:
        """`read` is given a part's number, a first row and a stop."""
        self._read, self._starts = read, np.append(0, np.cumsum(counts))
        self.shape, self.dtype = (int(self._starts[-1]), *row), dtype

    def __getitem__(self, index: slice | np.ndarray) -> np.ndarray:
        if not isinstance(index, slice):
            return np.concatenate([self[row : row + 1] for row in index])
        first, stop, _ = index.indices(self.shape[0])
        rows, at = np.zeros((max(stop - first, 0), *self.shape[1:]), self.dtype), first
        while at < stop:
            part = int(np.searchsorted(self._starts, at, "right")) - 1
            start, end = int(self._starts[part]), min(int(self._starts[part + 1]), stop)
            values = self._read(part, at - start, end - start)
            rows[at - first : at - first + len(values)] = values
            at = end
        return rows
