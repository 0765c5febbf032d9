"""A parquet file as a table, whose cells may also be vectors."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from wm_envs.datasets import dates, names
from wm_envs.datasets.arrays import whole
from wm_envs.datasets.arrays.flat import Flat
from wm_envs.datasets.arrays.views import Array
from wm_envs.datasets.layout import NONE, Choice
from wm_envs.datasets.parquet import Parquet
from wm_envs.datasets.table import header as headers
from wm_envs.datasets.table.arranging import SAMPLE_CELLS, Table, arrange
from wm_envs.datasets.table.numbers import loosely
from wm_envs.datasets.table.words import Words, is_text

BLOCK_ROWS = 2**15


def read(path: Path, choice: Choice) -> Flat:
    file = _Columns(Parquet(path))
    if not file.stored.length:
        raise ValueError(f"{path}: too few rows; there are none")
    first = [file.cells(name, 3) for name in file.stored.names]
    header = headers.Header(0, "", file.stored.names, [*map(list, zip(*first, strict=True))])
    depth = max((len(own.shape) for own in file.numbers.values()), default=1)
    named = choice.observation or headers.names_observations(header.names, choice)
    if depth > 2 or (depth == 2 and not named):
        return _as_arrays(file, choice)
    if not named:
        raise headers.unnamed(header, path, choice)
    roles = headers.roles_of(header, path, choice)
    arrays = {name: file.amounts(name) for name in roles.observations + roles.following}
    arrays |= {name: file.actions(name) for name in roles.actions}
    rewards = {n: own for n in roles.reward if len((own := file.amounts(n, True)).shape) == 1}
    table = Table(path, "a table (parquet)", arrays | rewards)
    file.label(table)
    table.observations, table.actions = roles.observations, roles.actions
    table.reward = next(iter(rewards), None)
    table.following = dict(zip(roles.observations, roles.following, strict=False))
    table.unreadable = [name for name in header.names if name not in table.columns]
    ids = {name: file.ids(name) for name in roles.episodes + roles.envs}
    table.ids = [ids[name] for name in roles.episodes]
    values = {name: file.marks(name) for name in roles.clocks + roles.flags + roles.masks}
    values |= {name: codes for name, (_, codes) in ids.items()}
    rows = max(
        SAMPLE_CELLS // max(len(header.names), sum(c.size for c in table.columns.values())), 64
    )
    arrange(table, roles, values, choice, ((n, file.cells(n, rows)) for n in header.names))
    return table


def _as_arrays(file: "_Columns", choice: Choice) -> Flat:
    """With frames, or the names that arrays have. Text and times serve as they do in a table."""
    arrays: dict[str, Array] = {**file.numbers}
    plain = [name for name in file.stored.names if name not in arrays and file.is_plain(name)]

    def chosen(wanted: tuple[str, ...], usual: tuple[str, ...]) -> list[str]:
        given = [own for name in wanted if wanted != NONE for own in names.matches(name, plain)]
        return given if wanted else names.among(plain, usual)

    arrays |= {n: file.marks(n) for n in names.clocks(plain) if file.is_time(n)}
    arrays |= {n: file.ids(n)[1] for n in chosen(choice.episode, names.EPISODES + names.ENVS)}
    arrays |= {name: file.actions(name) for name in chosen(choice.action, names.ACTIONS)}
    others = [name for name in file.stored.names if name not in arrays]
    layout = whole.read(file.stored.path, "parquet", arrays, others, choice)
    file.label(layout)
    return layout


class _Columns:
    """Each column as the numbers that its role needs, whatever its type."""

    def __init__(self, stored: Parquet) -> None:
        self.stored, self.numbers = stored, stored.columns()
        self._words: dict[str, Words] = {}

    def is_plain(self, name: str) -> bool:
        """Whether a cell is one number, text or time."""
        if name in self.numbers:
            return len(self.numbers[name].shape) == 1 or self.numbers[name].shape[1:] == (1,)
        return self.stored.kind(name) is not None

    def is_time(self, name: str) -> bool:
        return self.stored.kind(name) == "time" or dates.is_date(self.cells(name, 1)[0])

    def cells(self, name: str, rows: int) -> list[str]:
        """The first, as a CSV would have them."""
        rows = min(rows, self.stored.length)
        if not self.is_plain(name):
            return [""] * rows
        if name in self.numbers:
            values = self.numbers[name][:rows].ravel()
            return (values.astype(int) if values.dtype == bool else values).astype(str).tolist()
        return self.stored.texts(name, 0, rows)

    def amounts(self, name: str, loose: bool = False) -> Array:
        """If `loose`, what is no number is NaN, and a list of one number is that number."""
        if loose and (name not in self.numbers or self.numbers[name].shape[1:] == (1,)):
            return self.marks(name)
        if name in self.numbers:
            return self.numbers[name]
        if self.stored.kind(name) != "text" or is_text(self.cells(name, BLOCK_ROWS)):
            found = {
                "text": "text",
                "time": "times",
                None: "no numbers, or lists of several lengths",
            }
            raise ValueError(
                f"{self.stored.path}: {name} holds {found[self.stored.kind(name)]}, where numbers "
                "are needed"
            )
        return np.concatenate([*map(loosely, self._blocks(name))])

    def actions(self, name: str) -> Array:
        if self.stored.kind(name) != "text" or not is_text(self.cells(name, BLOCK_ROWS)):
            return self.amounts(name)
        words = self._words[name] = Words(self.stored.path, name)
        return np.concatenate(
            [np.array([*map(words.code, own)], float) for own in self._blocks(name)]
        )

    def label(self, layout: Flat) -> None:
        for name in self._words.keys() & layout.columns.keys():
            layout.columns[name] = replace(layout.columns[name], labels=self._words[name].labels)

    def marks(self, name: str) -> np.ndarray:
        """A number for each row. A time is in seconds."""
        if not self.is_plain(name):
            return np.full(self.stored.length, np.nan)
        if name in self.numbers:
            return self.numbers[name][:].ravel()
        if self.stored.kind(name) == "time":
            times = self.stored.read(name, 0, self.stored.length)
            return dates.seconds(times.to_numpy(zero_copy_only=False))
        if not dates.is_date(first := self.cells(name, 1)[0]):
            return np.concatenate([*map(loosely, self._blocks(name))])
        return dates.read(first, self._blocks(name))

    def ids(self, name: str) -> tuple[list[str], np.ndarray]:
        """The different ones, and each row's number among them."""
        if not self.is_plain(name):
            raise ValueError(f"{self.stored.path}: {name} must hold one id a row")
        if name in self.numbers:
            values, codes = np.unique(self.marks(name), return_inverse=True)
            texts = [str(value).removesuffix(".0") for value in values.tolist()]
        else:
            known: dict[str, int] = {}
            blocks = ([known.setdefault(c, len(known)) for c in own] for own in self._blocks(name))
            codes, texts = np.concatenate([*map(np.array, blocks)]), list(known)
        for code in (code for code, text in enumerate(texts) if text in ("", "nan")):
            row = (codes == code).argmax()
            raise ValueError(f"{self.stored.path}, row {row}: {name} is empty or NaN")
        return texts, codes

    def _blocks(self, name: str) -> Iterator[list[str]]:
        for first in range(0, self.stored.length, BLOCK_ROWS):
            yield self.stored.texts(name, first, min(first + BLOCK_ROWS, self.stored.length))
