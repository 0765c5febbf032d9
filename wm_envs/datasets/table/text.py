"""A table in a file of text. pandas reads it, from the line of its header on."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import mode
from typing import TextIO

import numpy as np
import pandas as pd

from wm_envs.datasets.table.cells import is_number

SEPARATORS = ",;\t| "
FIRST_LINES = 60
BLOCK_CELLS = 2**17


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    names: list[str]
    widest: int
    """The most cells that one of the first lines has."""


def header_of(path: Path, wanted: Callable[[list[str]], bool]) -> Header:
    """The line of words that is as wide as the rows of numbers, by the separator that fits best.

    `wanted` says whether some cells name the observations. A title may, but is narrower.
    """
    with _opened(path) as file:
        first = dict(islice((own for own in enumerate(file, 1) if own[1].strip()), FIRST_LINES))
    # numpy writes # before a header, and MATLAB %.
    lines = [re.sub("^[#%] ?", "", line) for line in first.values()]
    if any("\0" in line for line in lines):
        raise ValueError(f"{path} is no text in UTF-8, and has none of the other layouts")
    ranked = []
    for separator in SEPARATORS:
        rows = [_split(line, separator) for line in lines]
        counts = np.array([[sum(map(test, row)) for test in (bool, is_number)] for row in rows])
        filled, numeric = counts.reshape(-1, 2).T
        width = mode(filled[numeric > 0][-9:]) if numeric.any() else 0
        for at in np.flatnonzero(numeric < filled)[: FIRST_LINES - 10].tolist():
            named, below = wanted(rows[at]), numeric[at + 1 :].any()
            misfit = max(width - 1 - filled[at], filled[at] - 2 * width, 0) if width else 0
            rank = below, not misfit, named, numeric.sum() / filled.sum(), -numeric[at]
            header = Header([*first][at], separator, rows[at], max(map(len, rows[at:])))
            if named or (below and not (numeric[at] and numeric[:at].any())):
                ranked.append(((*rank, -abs(filled[at] - width), -at), header))
    if not ranked:
        raise ValueError(
            f"{path} has no header, or is truncated: none of its first {len(lines)} lines names "
            "columns above a row of numbers. Put a line with their names first"
        )
    return max(ranked, key=lambda own: own[0])[1]


def blocks(path: Path, header: Header) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The lines' numbers and the cells of the rows that are not empty. A missing cell is None."""
    width, line = header.widest + 1, header.line
    with _opened(path) as file:
        for _ in range(header.line):
            file.readline()
        try:
            for part in pd.read_csv(
                file,
                sep=header.separator,
                names=range(width),
                chunksize=max(BLOCK_CELLS // width, 1),
                engine="python",  # The others do not tell a missing cell from an empty one.
                dtype=object,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
            ):
                block = part.to_numpy()
                filled = np.flatnonzero(block.astype(bool).any(1))
                yield line + 1 + filled, block[filled]
                line += len(block)
        except (pd.errors.ParserError, csv.Error) as error:
            raise _fault(path, header, str(error)) from None


def mismatch(path: Path, header: Header, line: int, count: int) -> ValueError:
    hint = "; quote any value with a comma" if count > len(header.names) else ""
    return ValueError(
        f"{path}, line {line}: mismatched lengths; the row has {count} cells and the header "
        f"{len(header.names)}{hint if header.separator == ',' else ''}"
    )


def _fault(path: Path, header: Header, cause: str) -> ValueError:
    """pandas names no line for a quote, and counts the others from where it began."""
    with _opened(path) as file:
        for number, line in islice(enumerate(file, 1), header.line, None):
            if not cause.startswith("Expected") and line.count('"') % 2:
                return ValueError(f"{path}, line {number}: a quote is out of place ({cause})")
            if (count := len(_split(line, header.separator))) > header.widest + 1:
                return mismatch(path, header, number, count)
    return ValueError(f"{path}: a quote is out of place ({cause})")


def _opened(path: Path) -> TextIO:
    # Text that is not UTF-8 can only be in a title, a name or an id, where an escape does no harm.
    return path.open(encoding="utf-8-sig", errors="backslashreplace")


def _split(line: str, separator: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []
    return [" ".join(cell.split()) for cell in cells]
