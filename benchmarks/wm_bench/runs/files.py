"""Reading and writing a run's files."""

import csv
import io
import json
import os
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

FORMULA = ("=", "+", "-", "@", "\t", "\r")


def write_whole(path: Path, contents: bytes) -> None:
    """Readers find the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = _partial(path)
    try:
        with partial.open("wb") as file:
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(
            error.errno, f"{error.strerror}, so this was not written", str(path)
        ) from None
    finally:
        partial.unlink(missing_ok=True)


def check_writable(path: Path) -> None:
    """Before the work whose result goes to that file. It leaves nothing behind."""
    nearest = next(folder for folder in path.absolute().parents if folder.exists())
    try:
        with tempfile.TemporaryDirectory(dir=nearest, prefix=".") as scratch:
            Path(scratch, _partial(path).name).touch()
    except OSError as error:
        raise OSError(
            error.errno, f"{error.strerror}, so this cannot be written", str(path)
        ) from None


def _partial(path: Path) -> Path:
    return path.with_name(f".{path.name}.{os.getpid()}.partial")


def csv_bytes(lines: Iterable[Sequence[Any]]) -> bytes:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [f"'{each}" if type(each) is str and each.startswith(FORMULA) else each for each in line]
        for line in lines
    )
    return text.getvalue().encode()


def read_json(path: Path) -> dict[str, Any]:
    try:
        contents = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    if not isinstance(contents, dict):
        raise ValueError(f"{path} is damaged: it holds no JSON object")
    return contents


def write_json(path: Path, contents: dict[str, Any]) -> None:
    write_whole(path, json.dumps(contents, indent=1).encode())
