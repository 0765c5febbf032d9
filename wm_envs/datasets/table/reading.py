"""From a table's text to its episodes. The numbers are parsed once, into a scratch file."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from wm_envs.datasets import dates, names
from wm_envs.datasets.arrays.views import Array, Mapped, Within, scratch_file
from wm_envs.datasets.layout import Choice
from wm_envs.datasets.table import header as headers
from wm_envs.datasets.table.arranging import SAMPLE_CELLS, Table, arrange
from wm_envs.datasets.table.numbers import Numbers, is_number, loosely
from wm_envs.datasets.table.records import Record, records
from wm_envs.datasets.table.words import Words, is_text

BLOCK_CELLS = 2**15
FOLLOWING = "the next observations"


def read(path: Path, choice: Choice) -> Table:
    notes: list[str] = []
    # Text that is not UTF-8 can only be in a title, a name or an id, where an escape does no harm.
    with path.open(encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        header = headers.find(file, path, choice)
        roles = headers.roles_of(header, path, choice)
        rows = records(file, path, header, roles, notes)
        if not (sample := [*islice(rows, max(SAMPLE_CELLS // len(header.names), 64))]):
            raise ValueError(f"{path}: too few rows; there are none below the header")
        parsed = _Parsed(path, header, roles, sample, chain(sample, rows))
    table = _table(path, header, roles, parsed)
    table.notes = notes
    cells = ((name, [row[at] for _, row in sample]) for at, name in enumerate(header.names))
    arrange(table, roles, parsed.marks, choice, cells)
    return table


class _Parsed:
    """`values` has the observations, their next values, the actions and the reward."""

    def __init__(
        self,
        path: Path,
        header: headers.Header,
        roles: headers.Roles,
        sample: list[Record],
        rows: Iterator[Record],
    ) -> None:
        at = {name: index for index, name in enumerate(header.names)}
        self.words = {
            name: Words(path, name)
            for name in roles.actions
            if is_text(row[at[name]] for _, row in sample)
        }
        self.texts: dict[str, dict[str, int]] = {n: {} for n in roles.episodes + roles.envs}
        firsts = {name: header.cells(name)[0] for name in roles.clocks}
        dated = {name: dates.Dates(cell) for name, cell in firsts.items() if not is_number(cell)}
        steps = [name for name in names.among(roles.clocks, names.STEPS) if name not in dated]
        strict = roles.observations + roles.following + roles.actions + steps
        loose = [
            name
            for name in roles.clocks + roles.flags + roles.masks
            if name not in [*steps, *dated]
        ]
        numbers, indices = Numbers(path, strict, header.separator), [at[name] for name in strict]
        width = len(strict) - len(steps)
        scratch = scratch_file(path.stat().st_size, f"reading {path}")
        lines, marks = [], defaultdict(list)
        try:
            while block := list(islice(rows, max(BLOCK_CELLS // len(header.names), 1))):
                lines.append(np.array([line for line, _ in block], np.uint32))
                cells = [[row[index] for index in indices] for _, row in block]
                for name, words in self.words.items():
                    column = strict.index(name)
                    for row in cells:
                        row[column] = str(words.code(row[column]))
                for name, parser in dated.items():
                    parser.add([row[at[name]] for _, row in block])
                values = numbers.parse(cells, lines[-1])
                rewards = [loosely(row[at[name]] for _, row in block) for name in roles.reward]
                scratch.write(np.column_stack([values[:, :width], *rewards]).tobytes())
                for name, counted in zip(steps, values[:, width:].T, strict=True):
                    marks[name].append(counted.copy())
                for name in loose:
                    marks[name].append(loosely(row[at[name]] for _, row in block))
                for name in roles.episodes + roles.envs:
                    marks[name].append(self._code_ids(name, [row[at[name]] for _, row in block]))
            numbers.check_marks()
        except BaseException:
            scratch.close()
            raise
        scratch.flush()
        self.lines = np.concatenate(lines)
        self.marks = {name: np.concatenate(parts) for name, parts in marks.items()}
        self.marks |= {name: parser.seconds() for name, parser in dated.items()}
        shape = len(self.lines), width + len(roles.reward)
        self.values = Mapped(scratch, 0, shape, np.dtype(np.float64))

    def _code_ids(self, name: str, cells: list[str]) -> np.ndarray:
        known = self.texts[name]
        # A spreadsheet may show the same id as 3 or as 3.00.
        codes = {
            cell: known.setdefault(re.sub(r"[.,]0+$", "", cell.strip()), len(known))
            for cell in dict.fromkeys(cells)
        }
        return np.array([codes[cell] for cell in cells], np.int32)


def _table(path: Path, header: headers.Header, roles: headers.Roles, parsed: _Parsed) -> Table:
    width, more = len(roles.observations), len(roles.following)
    arrays: dict[str, Array] = {"": Within(parsed.values, slice(width))}
    if more:
        arrays[FOLLOWING] = Within(parsed.values, slice(width, width + more))
    for index, name in enumerate(roles.actions + roles.reward, width + more):
        arrays[name] = Within(parsed.values, index)
    table = Table(path, "a table", arrays)
    table.columns.pop(FOLLOWING, None)
    table.columns[""] = replace(table.columns[""], names=roles.observations)
    for name, words in parsed.words.items():
        table.columns[name] = replace(table.columns[name], labels=words.labels)
    table.observations, table.actions = [""], roles.actions
    table.reward, table.following = next(iter(roles.reward), None), {"": FOLLOWING} if more else {}
    read = {*roles.observations, *roles.actions, *roles.reward, ""}
    table.unreadable = [name for name in header.names if name not in read]
    table.lines = parsed.lines
    table.ids = [(list(parsed.texts[name]), parsed.marks[name]) for name in roles.episodes]
    return table
