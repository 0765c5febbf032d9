"""A table's columns as arrays. Those of a CSV are converted once, into a scratch file."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from wm_envs.datasets import names
from wm_envs.datasets.arrays import whole
from wm_envs.datasets.arrays.flat import Flat
from wm_envs.datasets.choice import Choice
from wm_envs.datasets.storage import dates
from wm_envs.datasets.storage.parquet import Parquet
from wm_envs.datasets.storage.views import Array, Mapped, Within, scratch_file
from wm_envs.datasets.table import text
from wm_envs.datasets.table.cells import EMPTY, TRUTHS, Cells, is_number
from wm_envs.datasets.table.table import TableLayout, observed_among

BLOCK_ROWS = 2**15


def read_text(path: Path, choice: Choice) -> TableLayout:
    header = text.header_of(path, lambda cells: bool(observed_among(cells, choice, strict=True)))
    called = _told_apart(header.names)
    cells, notes = _converters(called, choice), list[str]()
    lines, lacking = list[np.ndarray](), list[np.ndarray]()
    scratch = scratch_file(path.stat().st_size, f"reading {path}")
    try:
        for numbers, block in _rows(path, header, notes):
            lines.append(numbers.astype(np.uint32))
            absent = pd.isna(block)
            lacking.append(absent.sum(1, dtype=np.uint32))
            block[absent] = ""
            columns = zip(cells.values(), block.T, strict=True)
            scratch.write(np.column_stack([own.convert(part) for own, part in columns]).tobytes())
        if not lines:
            raise ValueError(f"{path}: too few rows; there are none below the header")
        scratch.flush()
    except BaseException:
        scratch.close()
        raise
    values = Mapped(scratch, 0, (sum(map(len, lines)), len(called)), np.dtype(np.float64))
    arrays = {name: Within(values, at) for at, name in enumerate(called)}
    table = TableLayout(path, "a table", arrays, cells, choice, np.concatenate(lines))
    table.notes += notes
    # An episode's last row may stop before its actions. Any other may have lost a cell.
    spare = len(called) - 1 - max(at for at, name in enumerate(header.names) if name)
    if (short := np.concatenate(lacking) > spare).any():
        for name in table.actions:
            if len(rows := np.flatnonzero(short & ~np.isnan(table.whole(name)))):
                count = len(called) - np.concatenate(lacking)[rows[0]]
                raise text.mismatch(path, header, table.numbers[rows[0]], count)
    table.check_decimals(header.separator)
    # Reading them one by one would be slow where there are thousands.
    table.join(Within(values, [called.index(name) for name in table.observations]))
    return table.arranged(choice)


def read_parquet(path: Path, choice: Choice) -> Flat:
    if not (file := Parquet(path)).length:
        raise ValueError(f"{path}: too few rows; there are none")
    arrays: dict[str, Array] = {**file.columns()}
    firsts = {name: file.read(name, 0, 1)[0].as_py() for name in file.names if name not in arrays}
    plain = [name for name, cell in firsts.items() if not isinstance(cell, bytes | list | dict)]
    cells = _converters(plain, choice)
    for name, own in cells.items():
        starts = range(0, file.length, BLOCK_ROWS)
        parts = (file.read(name, at, min(at + BLOCK_ROWS, file.length)) for at in starts)
        texts = (part.to_pandas().astype(str).fillna("").to_numpy(object) for part in parts)
        arrays[name] = np.concatenate([*map(own.convert, texts)])
    unread = [name for name in file.names if name not in arrays]
    if max((len(own.shape) for own in arrays.values()), default=0) > 2:
        return whole.read(path, "parquet", arrays, unread, choice)
    table = TableLayout(path, "a table (parquet)", arrays, cells, choice)
    table.unreadable = unread
    return table.arranged(choice)


def _converters(columns: list[str], choice: Choice) -> dict[str, Cells]:
    ids = names.among(columns, names.IDS + names.ENVS)
    ids += names.matching(choice.episode, columns)
    return {name: Cells(is_id=name in ids) for name in columns}


def _rows(
    path: Path, header: text.Header, notes: list[str]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """As wide as the header, and without a row of units right below it."""
    width, begun = len(header.names), False
    for lines, block in text.blocks(path, header):
        if len(over := np.flatnonzero(block[:, width:].astype(bool).any(1))):
            raise text.mismatch(path, header, lines[over[0]], pd.notna(block[over[0]]).sum())
        if len(block) and not begun:
            first = {(cell or "").strip().casefold() for cell in block[0]} - {*EMPTY, *TRUTHS}
            if first and not any(is_number(c) or dates.is_date(c) for c in first):
                notes.append(f"line {lines[0]} has no number, and is taken for units")
                lines, block = lines[1:], block[1:]
            begun = True
        if len(block):
            yield lines, block[:, :width]


def _told_apart(header: list[str]) -> list[str]:
    """As in pandas, a name that comes again is NAME.1."""
    seen: dict[str, int] = {}
    called = []
    for at, name in enumerate(header):
        again = seen[name] = seen.get(name, -1) + 1
        called.append(f"{name}.{again}" if name and again else name or f"column {at + 1}")
    return called
