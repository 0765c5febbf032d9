"""Parquet files, read a few rows at a time."""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from wm_envs.datasets.storage.files import check_here
from wm_envs.extras import require

BATCH_BYTES = 2**18
KEPT_BYTES = 2**26
"""Of a file's rows that were read last. To go further back is to decode a row group anew."""


class Parquet:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._arrow = require("pyarrow", "data")
        check_here(path)
        with self._reading():
            # By default a row group is read whole, and it may be the whole file.
            self._file = require("pyarrow.parquet", "data").ParquetFile(
                path, buffer_size=2**16, pre_buffer=False
            )
        metadata = self._file.metadata
        self._groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
        self._starts = np.cumsum([0, *(group.num_rows for group in self._groups)])
        self._windows: dict[str, _Window] = {}
        self.names: list[str] = self._file.schema_arrow.names
        self.length = int(self._starts[-1])

    def read(self, name: str, start: int, stop: int, row_bytes: int = 8) -> Any:
        """An Arrow array of a column's rows, each of about `row_bytes`. It must not be empty."""
        if name not in self.names:
            raise ValueError(f"{self.path} has no column {name!r}")
        group = int(np.searchsorted(self._starts, start, "right")) - 1
        window = self._windows.get(name)
        with self._reading():
            if window is None or start < window.start or self._starts[group] > window.stop:
                batches = self._batches(name, group, max(1, BATCH_BYTES // max(1, row_bytes)))
                window = self._windows[name] = _Window(batches, int(self._starts[group]))
            parts = window.read(start, stop, KEPT_BYTES // len(self._windows))
        return self._arrow.concat_arrays(parts)

    def columns(self) -> dict[str, "Numbers"]:
        """Those that hold numbers or booleans, alone or in lists of one length."""
        found = {name: self._if_numbers(name) for name in self.names if self.length}
        return {name: column for name, column in found.items() if column is not None}

    def numbers(self, name: str, dtype: DTypeLike, row: tuple[int, ...] = ()) -> "Numbers":
        """A column whose rows have this shape."""
        return Numbers(self, name, (self.length, *row), np.dtype(dtype))

    def _if_numbers(self, name: str) -> "Numbers | None":
        types, kind, depth = self._arrow.types, self._file.schema_arrow.field(name).type, 0
        kind = getattr(kind, "storage_type", kind)
        while types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
            kind, depth = kind.value_type, depth + 1
        kind = self._arrow.float64() if types.is_decimal(kind) else kind
        if not (types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind)):
            return None
        dtype = np.dtype(kind.to_pandas_dtype())
        if not depth:
            has_gaps = dtype.kind != "f" and name in self._with_nulls
            return self.numbers(name, float if has_gaps else dtype)
        with self._reading():
            sample = _flatten(next(self._batches(name, 0, 8)).drop_null())
        return self.numbers(name, dtype, sample[0]) if sample else None

    @cached_property
    def _with_nulls(self) -> set[str]:
        chunks = (group.column(at) for group in self._groups for at in range(group.num_columns))
        return {
            own.path_in_schema for own in chunks if own.statistics and own.statistics.null_count
        }

    def _batches(self, name: str, group: int, rows: int) -> Iterator[Any]:
        groups = range(group, len(self._groups))
        batches = self._file.iter_batches(rows, groups, [name], use_threads=False)
        arrays = (batch.column(name) for batch in batches)
        return (getattr(array, "storage", array) for array in arrays)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (self._arrow.ArrowException, OSError, StopIteration) as error:
            self._windows = {}
            raise ValueError(f"{self.path} is truncated or damaged: {error}") from None


class _Window:
    """The batches of one column that were decoded last, which hold rows `start` to `stop`."""

    def __init__(self, batches: Iterator[Any], start: int) -> None:
        self.start = self.stop = start
        self._batches, self._kept, self._bytes = batches, deque[tuple[int, Any]](), 0

    def read(self, start: int, stop: int, kept_bytes: int) -> list[Any]:
        while self.stop < stop:
            batch = next(self._batches)
            self._kept.append((self.stop, batch))
            self.stop, self._bytes = self.stop + len(batch), self._bytes + batch.nbytes
            while self._bytes > kept_bytes and len(self._kept) > 1 and self._kept[1][0] <= start:
                self._bytes -= self._kept.popleft()[1].nbytes
                self.start = self._kept[0][0]
        at = bisect_right(self._kept, start, key=itemgetter(0)) - 1
        reached = takewhile(lambda kept: kept[0] < stop, islice(self._kept, at, None))
        return [batch[max(0, start - first) : stop - first] for first, batch in reached]


@dataclass(frozen=True)
class Numbers:
    """A column as an array that is read when it is indexed. What is null becomes NaN."""

    file: Parquet
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        """For a slice, or rising indices."""
        if isinstance(rows, slice):
            rows = np.arange(*rows.indices(self.shape[0]))
        values = np.empty((len(rows), *self.shape[1:]), self.dtype)
        size = self.dtype.itemsize * math.prod(self.shape[1:])
        done, reach = 0, max(1, BATCH_BYTES // size)
        while done < len(rows):
            end = int(np.searchsorted(rows, rows[done] + reach))
            part = self._convert(self.file.read(self.name, rows[done], rows[end - 1] + 1, size))
            values[done:end], done = part[rows[done:end] - rows[done]], end
        return values

    def _convert(self, array: Any) -> np.ndarray:
        where, shape = f"{self.file.path}: column {self.name!r}", self.shape[1:]
        flat = _flatten(array.drop_null()) if array.null_count < len(array) else (shape, array[:0])
        if flat is None or math.prod(flat[0]) != math.prod(shape):
            raise ValueError(f"{where} has a row that does not hold {math.prod(shape)} values")
        if self.dtype.kind != "f" and (array.null_count or flat[1].null_count):
            raise ValueError(f"{where} has a row without a value")
        values = flat[1].to_numpy(zero_copy_only=False).reshape(-1, *shape)
        if not array.null_count:
            return values
        filled = np.full((len(array), *shape), np.nan, self.dtype)
        filled[array.is_valid().to_numpy(zero_copy_only=False)] = values
        return filled


def _flatten(array: Any) -> tuple[tuple[int, ...], Any] | None:
    """The shape of a row, and all values. None if the lists are empty or differ in length."""
    shape: tuple[int, ...] = ()
    while hasattr(array, "value_lengths"):
        lengths = array.value_lengths().to_numpy(zero_copy_only=False)
        if not len(lengths) or not lengths[0] > 0 or (lengths != lengths[0]).any():
            return None
        shape, array = (*shape, int(lengths[0])), array.flatten()
    return shape, array
