"""Matrices with a row as wide as a frame. 128 rows of 640 × 480 pixels take half a gigabyte."""

import tempfile
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

IN_MEMORY = 2**26
"""Bytes. A larger matrix goes into a temporary file."""
TILE = 4096
"""Columns."""

Matrix = Any
"""An array of float32, or a `Tiled`."""


def empty(rows: int, width: int) -> Matrix:
    if 4 * rows * width <= IN_MEMORY:
        return np.empty((rows, width), np.float32)
    return Tiled(rows, width)


def tiles(width: int) -> Iterator[slice]:
    return (slice(first, min(first + TILE, width)) for first in range(0, width, TILE))


class Tiled:
    """A matrix of float32 in a file, one tile of columns after the other.

    Like an array, it has `matrix[row]`, `matrix[:rows, tile]`, `a @ matrix` and `a @ matrix.T`.
    """

    __array_priority__ = 1  # So NumPy leaves a product to us, and does not load the matrix.

    def __init__(self, rows: int, width: int) -> None:
        self.shape = (rows, width)
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: int | tuple[slice, slice]) -> np.ndarray:
        if not isinstance(key, tuple):
            row = range(len(self))[key]
            return np.hstack([self[row : row + 1, tile][0] for tile in tiles(self.shape[1])])
        values = np.empty(self._seek(*key), np.float32)
        self._file.readinto(values.data)
        return values

    def __setitem__(self, key: int | tuple[slice, slice], values: np.ndarray) -> None:
        if not isinstance(key, tuple):
            for tile in tiles(self.shape[1]):
                self[key : key + 1, tile] = values[tile]
            return
        try:
            self._seek(*key)
            self._file.write(np.ascontiguousarray(values, np.float32).data)
            self._file.flush()
        except OSError as error:
            cause = f"{error.strerror} for the principal components; TMPDIR sets their folder"
            raise OSError(error.errno, cause, tempfile.gettempdir()) from None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.hstack([self[:, tile] for tile in tiles(self.shape[1])], dtype=dtype)

    def __rmatmul__(self, left: np.ndarray) -> Matrix:
        product = empty(len(left), self.shape[1])
        for tile in tiles(self.shape[1]):
            product[:, tile] = left @ self[:, tile]
        return product

    @property
    def T(self) -> "_Transposed":
        return _Transposed(self)

    def _seek(self, rows: slice, tile: slice) -> tuple[int, int]:
        """To a block's start. Returns its shape."""
        own, width = range(len(self))[rows], tile.stop - tile.start
        self._file.seek(4 * (len(self) * tile.start + own.start * width))
        return len(own), width


@dataclass(frozen=True)
class _Transposed:
    matrix: Tiled
    __array_priority__ = 1

    def __rmatmul__(self, left: Matrix) -> np.ndarray:
        product = np.zeros((len(left), len(self.matrix)))
        for tile in tiles(self.matrix.shape[1]):
            product += left[:, tile] @ self.matrix[:, tile].T
        return product.astype(np.float32)
