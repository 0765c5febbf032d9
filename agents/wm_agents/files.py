"""Writing a file whole or not at all. An error names the file."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path


def write_whole(path: Path, contents: bytes, new: bool = False) -> None:
    """Readers find the old file or the new one, never a part.

    If it must be `new`, one that is there stays, even if another process has only just made it.
    """
    partial = _partial(path)
    with naming(path, "was not written"):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(contents)
                file.flush()
                os.fsync(file.fileno())
            if new:
                path.touch(exist_ok=False)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def check_writable(path: Path) -> None:
    """Before the work whose result goes to that file. It leaves nothing behind."""
    nearest = next(folder for folder in path.absolute().parents if folder.exists())
    with (
        naming(path, "cannot be written"),
        tempfile.TemporaryDirectory(dir=nearest, prefix=".") as scratch,
    ):
        Path(scratch, _partial(path).name).write_bytes(b".")  # A full disk has room for no byte.


@contextmanager
def naming(path: Path, outcome: str) -> Iterator[None]:
    """The system's error for a full disk names no file."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, f"{error.strerror}, so this {outcome}", str(path)) from None


def numbered(path: Path) -> Iterator[Path]:
    """That path, and then NAME-2, NAME-3 and so on."""
    yield path
    yield from (path.with_stem(f"{path.stem}-{number}") for number in count(2))


def _partial(path: Path) -> Path:
    return path.with_name(f".{path.name}.{os.getpid()}.partial")
