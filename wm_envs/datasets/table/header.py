"""A table's header: where it is, and what each of its columns is for."""

import csv
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

from wm_envs.datasets import dates, names
from wm_envs.datasets.arrays import masks
from wm_envs.datasets.layout import NONE, Choice
from wm_envs.datasets.table.numbers import is_number

SEPARATORS = ",;\t| "
HEADER_LINES = 50
OBSERVATIONS = ("obs", "observations", "observation", "states", "state")
"""The first that any column starts with is taken."""


@dataclass(frozen=True)
class Header:
    line: int
    """0 if the file is not text."""
    separator: str
    names: list[str]
    below: list[list[str]]
    """The cells of the next few rows that have a number."""

    def cells(self, name: str) -> list[str]:
        """The first few of a column."""
        at = self.names.index(name)
        return ["".join(row[at : at + 1]).strip() for row in self.below[:3]] or [""]


class UnnamedColumns(ValueError):
    """Its arguments are what is wrong, and flags that may put it right."""

    def advice(self, command: str) -> str:
        return f"{self.args[0]}. Move the names as they belong in: {command} {self.args[1]}"

    def __str__(self) -> str:
        return f"{self.args[0]}. Add these flags, with the names where they belong: {self.args[1]}"


@dataclass(frozen=True)
class Roles:
    """Columns by name."""

    observations: list[str]
    following: list[str]
    """The next value of each observation, if all have one."""
    actions: list[str]
    episodes: list[str]
    envs: list[str]
    clocks: list[str]
    flags: list[str]
    masks: list[str]
    reward: list[str]


def find(file: TextIO, path: Path, choice: Choice) -> Header:
    """Of the lines that name the observations, the one with the most cells."""
    lines = [file.readline(2**24) for _ in range(HEADER_LINES + 1)]
    if any("\0" in line for line in lines):
        raise ValueError(f"{path} is no table, or is truncated; is it a CSV, saved as UTF-8?")
    candidates = list(_candidates(lines))
    above_numbers = [c for c in candidates if c.below and len(c.below[0]) >= _count(c) - 1]
    wide = [own for own in above_numbers if own.separator != " " and _rank(own)[1]]
    naming = [
        own
        for own in candidates
        if names_observations(own.names, choice)
        # A title may name a column, but has fewer cells than the header below it.
        and not any(own.line < other.line and _count(own) < _count(other) for other in wide)
    ]
    best = max(naming or above_numbers, key=_rank, default=None)
    if best is None:
        raise ValueError(
            f"{path} has no header, or is truncated: none of its first {HEADER_LINES} lines names "
            "columns above a row of numbers. Put a line with their names first"
        )
    if not naming and not choice.observation:
        raise unnamed(best, path, choice)
    # pandas writes an index of dates without a name.
    if not best.names[0] and dates.is_date(best.cells("")[0]):
        best = replace(best, names=["column 1", *best.names[1:]])
    if choice.observation:  # As in pandas, a name that comes again is NAME.1.
        again = [best.names[:index].count(name) for index, name in enumerate(best.names)]
        called = [f"{n}.{k}" if n and k else n for n, k in zip(best.names, again, strict=True)]
        return replace(best, names=called)
    return best


def unnamed(header: Header, path: Path, choice: Choice) -> UnnamedColumns:
    return UnnamedColumns(
        f"{path} has no column obs_*, so say which are which. Its columns are "
        f"{names.listed(header.names)}",
        _suggestion(header, choice),
    )


def roles_of(header: Header, path: Path, choice: Choice) -> Roles:
    available = [name for name in header.names if name]
    where = f"{path}, line {header.line}," if header.line else str(path)
    pairs = names.following(available)
    present = [name for name in available if name not in pairs.values()]
    named = [
        [] if wanted == NONE else names.find(wanted, available, f"--{flag}: {where}")
        for flag, wanted in vars(choice).items()
    ]
    free = [name for name in present if not any(name in own for own in named)]
    observations = named[0] or _prefixed(free, OBSERVATIONS)
    usual = _prefixed(free, ["action", "actions"]) or _prefixed(free, names.ACTIONS, numbered=True)
    actions = named[1] if choice.action else usual
    if both := set(observations) & set(actions):
        raise ValueError(f"{path}: {both.pop()} cannot be both observation and action")
    free = [name for name in free if name not in observations + actions]
    marks = [] if choice.episode == NONE else free
    whole = [name for name in marks if not re.search(r"\d[.,]\d*[1-9]", header.cells(name)[0])]
    flags = names.among(named[2] or marks, names.FIRSTS + names.LASTS)
    envs = names.among(named[2] + whole, names.ENVS)[:1]
    ids = names.among(marks, ["episode"]) or names.among(whole, names.EPISODES)
    episodes = [name for name in named[2] if name not in flags + envs] if named[2] else ids[:1]
    dated = [name for name in free if dates.is_date(header.cells(name)[0])]
    clocks = [name for name in dict.fromkeys(names.clocks(free) + dated) if name not in episodes]
    following = [pairs.get(name, "") for name in observations]
    keys = [names.key(name) for name in header.names]
    exact = {*choice.observation, *choice.action, *choice.episode}
    for name in [*observations, *actions, *episodes, *names.among(clocks, names.STEPS)]:
        if header.names.count(name) > 1 or (keys.count(names.key(name)) > 1 and name not in exact):
            raise ValueError(f"{where.rstrip(',')}: two columns are {name!r}")
    return Roles(
        observations,
        following if all(following) and not set(following) & set(observations) else [],
        actions,
        episodes,
        envs,
        [name for name in clocks if name in dated or is_number(header.cells(name)[0])],
        flags,
        [name for name in masks.among(available) if name in free],
        names.among(free, names.REWARDS)[:1],
    )


def _candidates(lines: list[str]) -> Iterator[Header]:
    for separator in SEPARATORS:
        rows = [_split(line, separator) for line in lines]
        numeric = [any(map(is_number, cells)) for cells in rows]
        for number, cells in enumerate(rows[:-1]):
            filled = [cell for cell in cells if cell.strip()]
            if len(filled) == 1 and re.search(r"[,;\t|]|\S\s+\S", filled[0].strip()):
                continue
            if sum(map(is_number, filled)) < len(filled):
                later = [rows[i] for i in range(number + 1, len(rows)) if numeric[i]]
                spaced = [" ".join(cell.split()) for cell in cells]
                if not numeric[number] or not any(numeric[:number]):
                    yield Header(number + 1, separator, spaced, later)


def _split(line: str, separator: str) -> list[str]:
    """numpy writes # before a header."""
    text = re.sub(r"^# ?(?=\w)", "", line)
    try:
        return next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def _count(header: Header) -> int:
    return sum(map(bool, header.names))


def _rank(header: Header) -> tuple[bool, bool, int, int]:
    """A title has spaces too, and a row of units comes after the names."""
    several, plain = _count(header) > 1, not any(map(is_number, header.names))
    return several and header.separator != " ", plain, _count(header), -header.line


def names_observations(cells: list[str], choice: Choice) -> bool:
    if choice.observation:
        return any(names.matches(name, cells) for name in choice.observation)
    return bool(_prefixed(cells, OBSERVATIONS[:3]) or _prefixed(cells, OBSERVATIONS, numbered=True))


def _prefixed(available: list[str], prefixes: Sequence[str], numbered: bool = False) -> list[str]:
    """Those with the first prefix that any has. If `numbered`, only a number may follow it."""
    rest = r"([-_.\[]?\d+\]?)?" if numbered else r"([-_.\[/\d].*)?"
    for prefix in prefixes:
        if found := [name for name in available if re.fullmatch(prefix + rest, names.key(name))]:
            return names.in_order(found)
    return []


def _suggestion(header: Header, choice: Choice) -> str:
    """A guess by the names, or else that the last column is the action. Given flags stay."""
    named = [*dict.fromkeys(filter(None, header.names))]
    ids = names.among(named, names.EPISODES)[:1]
    if not ids and set(header.cells(named[0])) in ({"0"}, {"1"}) and len(named) > 2:
        ids = named[:1]
    known = names.among(named, [*names.BOOKKEEPING]) + names.clocks(named) + ids
    known += [*names.following(named).values(), *masks.among(named)]
    known += [own for name in choice.action + choice.episode for own in names.matches(name, named)]
    numbers = [n for n in named if n not in known and all(map(is_number, header.cells(n)))]
    inputs = r"(?i:act|torque|force|cmd|command|input|ctrl|control|pwm|heater|throttle)|^u(?![a-z])"
    actions = [name for name in numbers if re.search(inputs, name)] or numbers[1:][-1:]
    actions = [] if choice.action else actions
    flags = {
        "--observation": [name for name in numbers if name not in actions] or ["NAME"],
        "--action": actions,
        "--episode": [] if choice.episode else ids,
    }
    most = names.MOST_LISTED
    return " ".join(f"{flag} {shlex.join(own[:most])}" for flag, own in flags.items() if own)
