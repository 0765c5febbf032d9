"""The rows of a table below its header, as cells of text."""

import csv
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

from wm_envs.datasets.table.header import Header, Roles
from wm_envs.datasets.table.numbers import WORDS, is_number

Record = tuple[int, list[str]]
"""A line's number, and as many cells as the header has."""


def records(
    file: TextIO, path: Path, header: Header, roles: Roles, notes: list[str]
) -> Iterator[Record]:
    """Empty rows are skipped, and so is one of units right below the header."""
    file.seek(0)
    lines = islice(file, header.line, None)
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
    width, at = len(header.names), header.names.index
    actions, ids = [*map(at, roles.actions)], [*map(at, roles.episodes)]
    taken = [*map(at, roles.observations), *actions]
    named = max(index for index, name in enumerate(header.names) if name) + 1
    line, begun = header.line, False
    try:
        for cells in reader:
            line = header.line + reader.line_num
            if not "".join(cells).strip():
                continue
            count = len(cells)
            cells += [""] * (width - count)
            if not begun and not any(map(is_number, cells)) and _has_text(cells, taken):
                notes.append(f"line {line} has no number, and is taken for units")
                begun = True
                continue
            begun = True
            # An episode's last row may stop before its actions. Any other may have lost a cell.
            short = count < named and any(cells[index].strip() for index in actions)
            if short or "".join(cells[width:]).strip():
                hint = "; quote any value with a comma" if header.separator == "," else ""
                raise ValueError(
                    f"{path}, line {line}: mismatched lengths; the row has {count} cells and the "
                    f"header {named}{'' if short else hint}"
                )
            if any(cells[i].strip().casefold() in ("", "nan", "na", "n/a", "#n/a") for i in ids):
                raise ValueError(f"{path}, line {line}: the episode is empty or NaN")
            yield line, cells
    except csv.Error as error:
        raise ValueError(f"{path}, line {line + 1}: a quote is out of place ({error})") from None


def _has_text(cells: list[str], columns: list[int]) -> bool:
    return any(cells[index].strip().casefold() not in WORDS for index in columns)
