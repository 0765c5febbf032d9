"""From a table's text to its episodes. The numbers are parsed once, into a scratch file."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from wm_envs.datasets import names
from wm_envs.datasets.arrays import bounds, dependence
from wm_envs.datasets.arrays.flat import Flat
from wm_envs.datasets.arrays.timeline import Marks, runs_of
from wm_envs.datasets.arrays.views import Array, Mapped, Within, scratch_file
from wm_envs.datasets.labels import MOST_LABELS
from wm_envs.datasets.layout import NONE, Choice
from wm_envs.datasets.table import header as headers
from wm_envs.datasets.table.numbers import WORDS, Numbers, is_number, loosely
from wm_envs.datasets.table.records import Record, records

BLOCK_CELLS = 2**15
SAMPLE_CELLS = 2**17
"""The first so many show which actions are text, and whether an unread column marks episodes."""
FOLLOWING = "the next observations"


class Table(Flat):
    missing = "empty or NaN"
    lines: np.ndarray
    ids: list[tuple[list[str], np.ndarray]]
    """For each column of episodes, its texts and each row's number among them."""

    def place(self, episode: int, step: int) -> str:
        return self.line_of(self.row_of(episode, step))

    def line_of(self, row: int) -> str:
        ids = " ".join(texts[codes[row]] for texts, codes in self.ids)
        return f"line {self.lines[row]}" + f" (episode {ids})" * bool(ids)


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
    marks = Marks(len(table.lines), lambda row: f"{path}, {table.line_of(row)}")
    marks.episodes, marks.envs, marks.clocks = (
        {name: parsed.marks[name] for name in own}
        for own in (roles.episodes, roles.envs, roles.clocks)
    )
    for flags, usual in [(marks.firsts, names.FIRSTS), (marks.lasts, names.LASTS)]:
        flags |= {name: parsed.marks[name] > 0 for name in names.among(roles.flags, usual)}
    for name, ids in marks.episodes.items():
        bounds.check_ids(path, name, ids)
    table.arrange(runs_of(marks))
    table.used = [name for name in table.used if name != FOLLOWING] + roles.following
    table.scrutinise(one_env=choice.episode == NONE)
    if not choice.episode and not roles.following:
        _check_unmarked(table, header, sample)
    if len(table.lengths) == 1 and not roles.episodes:
        table.notes.append("no column marks episodes, so it is one long recording")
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
        worded = [name for name in roles.actions if _is_text([row[at[name]] for _, row in sample])]
        self.texts: dict[str, dict[str, int]] = {
            n: {} for n in roles.episodes + roles.envs + worded
        }
        steps = names.among(roles.clocks, names.STEPS)
        strict = roles.observations + roles.following + roles.actions + steps
        loose = [name for name in roles.clocks + roles.flags if name not in steps]
        numbers, indices = Numbers(path, strict, header.separator), [at[name] for name in strict]
        width = len(strict) - len(steps)
        scratch = scratch_file(path.stat().st_size, f"reading {path}")
        lines, marks = [], defaultdict(list)
        try:
            while block := list(islice(rows, max(BLOCK_CELLS // len(header.names), 1))):
                lines.append(np.array([line for line, _ in block], np.uint32))
                cells = [[row[index] for index in indices] for _, row in block]
                for name in worded:
                    self._code_actions(path, name, cells, strict.index(name))
                values = numbers.parse(cells, lines[-1])
                rewards = [loosely(row[at[name]] for _, row in block) for name in roles.reward]
                scratch.write(np.column_stack([values[:, :width], *rewards]).tobytes())
                for name, column in zip(steps, values[:, width:].T, strict=True):
                    marks[name].append(column.copy())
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

    def _code_actions(self, path: Path, name: str, cells: list[list[str]], column: int) -> None:
        known = self.texts[name]
        for row in cells:
            if text := row[column].strip().casefold():
                row[column] = str(known.setdefault(text, len(known)))
        if len(known) > MOST_LABELS:
            raise ValueError(f"{path}: {name} holds text, with over {MOST_LABELS} different labels")


def _is_text(cells: list[str]) -> bool:
    """Labels such as left and right, as opposed to numbers with a unit or a fault."""
    worded = [cell for cell in cells if cell.strip().casefold() not in WORDS]
    return bool(worded) and not any(
        re.match(r"\s*[-+−.,$€£(\[]*\d", cell) or is_number(cell) for cell in worded
    )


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
    for name in parsed.texts.keys() & set(roles.actions):
        table.columns[name] = replace(table.columns[name], labels=list(parsed.texts[name]))
    table.observations, table.actions = [""], roles.actions
    table.reward, table.following = next(iter(roles.reward), None), {"": FOLLOWING} if more else {}
    read = {*roles.observations, *roles.actions, *roles.reward, ""}
    table.unreadable = [name for name in header.names if name not in read]
    table.lines = parsed.lines
    table.ids = [(list(parsed.texts[name]), parsed.marks[name]) for name in roles.episodes]
    return table


def _check_unmarked(table: Table, header: headers.Header, sample: list[Record]) -> None:
    """Refuse to link rows where an unread column changes or falls, if the observations jump."""
    if table.runs.order is not None or table.ids:
        return
    values = dependence.standardised(table.arrays[""][: len(sample)])
    linked = ~np.isin(np.arange(1, len(sample)), table.runs.starts)
    for index, name in enumerate(header.names):
        if name and (name not in table.unreadable or name in table.used):
            continue
        cells = np.array([row[index].strip() for _, row in sample])
        fixes = {
            f"--episode {shlex.quote(name)}" if name else "it the name episode": cells[1:]
            != cells[:-1],
            "it the name step": np.diff(loosely(cells)) < 0,
        }
        for fix, events in fixes.items():
            if dependence.jumps_at(values, events & linked):
                line = sample[int((events & linked).argmax()) + 1][0]
                raise ValueError(
                    f"{table.path}: the observations jump where {name or f'column {index + 1}'} "
                    f"does, as on line {line}, so it seems to mark episodes. If so, give {fix}. "
                    "If this is one long recording, give --episode none"
                )
