"""From a table's columns to its episodes, by the same rules for a CSV and a parquet file."""

import shlex
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from wm_envs.datasets import names
from wm_envs.datasets.arrays import bounds, dependence, masks
from wm_envs.datasets.arrays.flat import Flat
from wm_envs.datasets.arrays.timeline import Marks, runs_of
from wm_envs.datasets.layout import NONE, Choice
from wm_envs.datasets.table.header import Roles
from wm_envs.datasets.table.numbers import loosely

SAMPLE_CELLS = 2**17
"""The first so many show which actions are text, and whether an unread column marks episodes."""


class Table(Flat):
    missing = "empty or NaN"
    lines: np.ndarray | None = None
    """Of each row, in a file of text."""
    ids: Sequence[tuple[list[str], np.ndarray]] = ()
    """For each column of episodes, its texts and each row's number among them."""

    def place(self, episode: int, step: int) -> str:
        return self.line_of(self.row_of(episode, step))

    def line_of(self, row: int) -> str:
        ids = " ".join(texts[codes[row]] for texts, codes in self.ids)
        line = f"row {row}" if self.lines is None else f"line {self.lines[row]}"
        return line + f" (episode {ids})" * bool(ids)


def arrange(
    table: Table,
    roles: Roles,
    values: Mapping[str, np.ndarray],
    choice: Choice,
    sample: Iterable[tuple[str, Sequence[str]]],
) -> None:
    """`values` has the columns that mark rows, and `sample` every column's first cells."""
    rows = table.arrays[table.observations[0]].shape[0]
    marks = Marks(rows, lambda row: f"{table.path}, {table.line_of(row)}")
    marks.episodes, marks.envs, marks.clocks = (
        {name: values[name] for name in own} for own in (roles.episodes, roles.envs, roles.clocks)
    )
    for flags, usual in [(marks.firsts, names.FIRSTS), (marks.lasts, names.LASTS)]:
        flags |= {name: values[name] > 0 for name in names.among(roles.flags, usual)}
    marks.live = masks.live_of({name: values[name] for name in roles.masks}, rows)
    for name, ids in marks.episodes.items():
        bounds.check_ids(table.path, name, ids)
    table.arrange(runs_of(marks))
    table.used = [n for n in table.used if n not in table.following.values()] + roles.following
    table.scrutinise(one_env=choice.episode == NONE)
    if not choice.episode and not roles.following and not table.ids and table.runs.order is None:
        _check_unmarked(table, sample)
    if len(table.lengths) == 1 and not roles.episodes:
        table.notes.append("no column marks episodes, so it is one long recording")


def _check_unmarked(table: Table, sample: Iterable[tuple[str, Sequence[str]]]) -> None:
    """Refuse to link rows where an unread column changes or falls, if the observations jump."""
    values = None
    for index, (name, texts) in enumerate(sample):
        if name and (name not in table.unreadable or name in table.used):
            continue
        if values is None:
            values = dependence.standardised(table.observed_rows(0, len(texts)))
            later = np.arange(1, len(texts))
            linked = table.runs.surround(later, 0) & ~np.isin(later, table.runs.starts)
        cells = np.array([text.strip() for text in texts])
        by_id = f"--episode {shlex.quote(name)}" if name else "it the name episode"
        fixes = {by_id: cells[1:] != cells[:-1], "it the name step": np.diff(loosely(cells)) < 0}
        for fix, events in fixes.items():
            if dependence.jumps_at(values, events & linked):
                line = table.line_of(int((events & linked).argmax()) + 1)
                raise ValueError(
                    f"{table.path}: the observations jump where {name or f'column {index + 1}'} "
                    f"does, as on {line}, so it seems to mark episodes. If so, give {fix}. "
                    "If this is one long recording, give --episode none"
                )
