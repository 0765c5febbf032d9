"""An .npz archive, read in parts. Its arrays' bytes are taken as numbers, never as pickles."""

import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from wm_bench.logs.log import Log, Piece, spans
from wm_envs import checks

MAGIC = b"PK"


def read(path: Path, observation: str | None) -> Log:
    name = observation or "observations"
    with _opened(path) as archive:
        members = archive.namelist()
        names = [member.removesuffix(".npy") for member in members if member.endswith(".npy")]
        if not names:
            raise ValueError(f"{path} holds no numpy arrays; if it is a workbook, save it as CSV")
        if name not in names:
            raise ValueError(f"{path} has no array {name!r}; it has {', '.join(names)}")
        shape = _Array(archive, name).shape
        action_shape = _Array(archive, "actions").shape if "actions" in names else None
    if len(shape) < 3:
        raise ValueError(
            f"{path}: {name} must be episodes × (T + 1) × ..., but has shape {shape}; "
            "give one episode as array[None], or one value a step as array[..., None]"
        )
    episodes, steps = shape[0], max(shape[1] - 1, 0)
    if action_shape is not None and action_shape[:2] != (episodes, steps):
        raise ValueError(
            f"{path}: mismatched lengths; {name} has shape {shape}, so actions must be "
            f"{episodes} × {steps} × m, but has shape {action_shape}"
        )

    def pieces() -> Iterator[Piece]:
        with _opened(path) as archive:
            observations = _Array(archive, name)
            actions = None if action_shape is None else _Array(archive, "actions")
            for episode in range(episodes):
                rows = observations.take(1)
                for first, last in spans(steps, shape[2:]):
                    rows = np.concatenate([rows[-1:], observations.take(last - first)])
                    moves = actions.take(last - first) if actions else np.empty((last - first, 0))
                    yield Piece(episode, first, rows, moves)

    action_width = 0 if action_shape is None else math.prod(action_shape[2:])
    others = [other for other in names if other not in (name, "actions")]
    notes = [f"arrays not read: {', '.join(others)}"] if others else []
    return Log(path, shape[2:], action_width, episodes * steps, pieces, notes=notes)


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise ValueError(f"{path} is truncated or damaged: {error}") from None


class _Array:
    """An array of shape (episodes, steps, ...), handed out a few steps at a time."""

    def __init__(self, archive: zipfile.ZipFile, name: str) -> None:
        self._where = f"{archive.filename}: {name}"
        self._file = archive.open(f"{name}.npy")
        npy = np.lib.format
        short = npy.read_magic(self._file) == (1, 0)
        read_header = npy.read_array_header_1_0 if short else npy.read_array_header_2_0
        self.shape, self._fortran, self._dtype = read_header(self._file)
        if self._dtype.hasobject:
            raise ValueError(
                f"{self._where} holds pickled objects, which are never loaded; "
                "save episodes of unequal length as CSV"
            )
        if self._dtype.kind not in "biuf":
            raise ValueError(f"{self._where} must hold real numbers, but holds {self._dtype}")
        self._whole: np.ndarray | None = None

    def take(self, steps: int) -> np.ndarray:
        row = self.shape[2:]
        if not self._fortran:
            return self._read((steps, *row))
        # In Fortran order a step's values lie all over the file.
        if self._whole is None:
            size = 2 * math.prod(self.shape) * self._dtype.itemsize
            checks.fits_in_memory(f"{self._where}, being in Fortran order,", size)
            self._whole = self._read(self.shape[::-1]).T.reshape(math.prod(self.shape[:2]), *row)
        taken, self._whole = self._whole[:steps], self._whole[steps:]
        return taken

    def _read(self, shape: tuple[int, ...]) -> np.ndarray:
        size = math.prod(shape) * self._dtype.itemsize
        if len(contents := self._file.read(size)) < size:
            raise ValueError(f"{self._where} is truncated")
        return np.frombuffer(contents, self._dtype).reshape(shape)
