"""What each of a table's columns is for, by the same rules for a CSV and a parquet file."""

import re
import shlex
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from wm_envs.datasets import names
from wm_envs.datasets.arrays import episodes, roles
from wm_envs.datasets.arrays.flat import Flat
from wm_envs.datasets.choice import NONE, Choice, UnnamedColumns
from wm_envs.datasets.labels import MOST_WORDS
from wm_envs.datasets.layout import Column
from wm_envs.datasets.storage import dates
from wm_envs.datasets.storage.views import Array, Arrays
from wm_envs.datasets.table.cells import Cells, Place

OBSERVATIONS, STATES = ("obs", "observations", "observation"), ("states", "state")
"""The first that any column starts with is taken."""
INPUTS = r"(?i:act|torque|force|cmd|command|input|ctrl|control|pwm|heater|throttle)|^u(?![a-z])"
"""Columns with such names are suggested as actions."""


def observed_among(columns: Collection[str], choice: Choice, strict: bool = False) -> list[str]:
    """If `strict`, `state` may be followed by a number alone, as a title may have that word."""
    if choice.observation:
        return names.matching(choice.observation, columns)
    found = names.prefixed(columns, OBSERVATIONS) or names.prefixed(columns, STATES, strict)
    return [name for name in found if not {"timestamp", "pad"} & {*names.words(name)}]


class TableLayout(Flat):
    missing = "empty or NaN"

    def __init__(
        self,
        path: Path,
        title: str,
        arrays: Arrays,
        cells: dict[str, Cells],
        choice: Choice,
        numbers: np.ndarray | None = None,
    ) -> None:
        """`cells` made the arrays that were text. `numbers` are the rows' lines in a CSV."""
        super().__init__(path, title, arrays, [next(iter(arrays.values())).shape[0]])
        self._cells, self.numbers = cells, np.zeros(0, int) if numbers is None else numbers
        for name, own in cells.items():
            if own.dated:
                self.arrays[name] = dates.seconds(np.concatenate(own.dated))
                self.dated.append(name)
            elif not own.has_numbers and not own.text and name.startswith("column "):
                del self.columns[name]
        self.choose(choice, *self._usual(choice))
        self._check_names(choice)
        self._convert()

    def place_of(self, row: int) -> str:
        place = f"line {self.numbers[row]}" if len(self.numbers) else f"row {row}"
        values = [(name, self.take([name], np.array([row])).item()) for name in self.ids]
        shown = [self._cells.get(n, Cells()).words.get(own, f"{own:.15g}") for n, own in values]
        return f"{place} (episode {' '.join(shown)})" if shown else place

    def check_decimals(self, separator: str) -> None:
        """Refuse a file in which a mark might group thousands."""
        read = {name: self._cells[name] for name in self._amounts}
        firsts = {
            mark: (n, at) for n, own in reversed(read.items()) for mark, at in own.marks.items()
        }
        places = {mark: self._cell(*own) for mark, own in firsts.items()}
        fix = "save the numbers with one decimal mark and no thousands separators"
        if len(places) == 2:
            raise ValueError(f"{self.path}, {places['.']}, but {places[',']}; {fix}")
        for mark, place in places.items():
            shown = any(mark in own.decimal for own in read.values())
            # Where semicolons separate, a point is as likely to group thousands as a comma is.
            if not shown and (mark == "," or separator == ";"):
                raise ValueError(
                    f"{self.path}, {place}, and no cell shows whether {mark!r} marks decimals or "
                    f"thousands; {fix}, and not with exactly three decimals"
                )

    def join(self, observed: Array) -> None:
        """Let one array without a name stand for the observed columns."""
        if not self.following:
            self.arrays[""] = observed
            self.columns[""] = Column(observed.shape[1:], observed.dtype, self.observations)
            for name in self.observations:
                del self.columns[name]
            self.observations = [""]

    def arranged(self, choice: Choice) -> "TableLayout":
        episodes.arrange(self, choice)
        if len(self.lengths) == 1 and not self.ids and choice.episode != NONE:
            self.notes.append("no column marks episodes, so it is one long recording")
        return self

    @property
    def _amounts(self) -> list[str]:
        steps = names.among(self.spare, names.STEPS)
        every = [*self.observations, *self.next_observations, *self.actions, *steps]
        return [name for name in every if name in self._cells and not self.columns[name].labels]

    def _usual(self, choice: Choice) -> tuple[list[str], list[str]]:
        """The observations and the actions, by their names."""
        taken = {*names.following(self.columns).values()}
        taken |= {*names.matching(choice.action + choice.episode, self.arrays)}
        free = [name for name in self.columns if name not in taken]
        vectors = [name for name in names.among(free, names.VECTORS) if self.columns[name].shape]
        # state_x is an observation beside state_0, but state_machine alone is none.
        is_sure = observed_among(free, choice, strict=True)
        observed = observed_among(free, choice) if is_sure else vectors[:1]
        if not observed and not choice.observation:
            raise self._unnamed(choice)
        actions = roles.commands(names.prefixed(free, ["action", "actions"]))
        actions = actions or names.prefixed(free, names.ACTIONS, numbered=True)
        return observed, [name for name in actions if not (choice.observation and name in observed)]

    def _unnamed(self, choice: Choice) -> UnnamedColumns:
        """It suggests flags by the names, or else that the last column is the action."""
        named = [name for name in self.columns if not re.fullmatch(r"column \d+", name)]
        ids = names.among(named, names.IDS)[:1]
        if not ids and len(named) > 2 and {*np.ravel(self.arrays[named[0]][:3])} in ({0}, {1}):
            ids = named[:1]
        known = names.among(named, names.BOOKKEEPING + names.MASKS + names.PADS) + names.clocks(
            named
        )
        known += [*ids, *names.following(named).values()]
        known += names.matching(choice.action + choice.episode, named)
        known += [name for name, own in self._cells.items() if own.text or not own.has_numbers]
        numbers = [name for name in named if name not in known]
        actions = [name for name in numbers if re.search(INPUTS, name)] or numbers[1:][-1:]
        actions = [] if choice.action else actions
        flags = {
            "--observation": [name for name in numbers if name not in actions] or ["NAME"],
            "--action": actions,
            "--episode": [] if choice.episode else ids,
        }
        given = (f"{n} {shlex.join(own[: names.MOST_LISTED])}" for n, own in flags.items() if own)
        return UnnamedColumns(
            f"{self.path} has no column obs_*, so say which are which. Its columns are "
            f"{names.listed(named)}",
            " ".join(given),
        )

    def _check_names(self, choice: Choice) -> None:
        exact = {*choice.observation, *choice.action, *choice.episode}
        keys = [names.key(name) for name in self.columns]
        marks = names.among(self.spare, names.EPISODES + names.STEPS)
        for name in {*self.observations, *self.actions, *marks} - exact:
            if keys.count(names.key(name)) > 1 or (f"{name}.1" in self.columns and not exact):
                raise ValueError(f"{self.path}: two columns are {name!r}")

    def _convert(self) -> None:
        """Words may be actions, flags or ids, and nothing else that is read."""
        flags = names.among(self.spare, names.FLAGS + names.MASKS + names.PADS)
        measures = [self.reward, *names.clocks(self._cells)]
        for name, own in self._cells.items():
            if name in self.actions and own.text and own.are_words:
                if len(own.words) > MOST_WORDS:
                    raise ValueError(f"{self.path}: {name} holds over {MOST_WORDS} different words")
                self.arrays[name] = own.as_labels(self.whole(name))
                self.columns[name] = replace(self.columns[name], labels=[*own.words.values()])
            elif own.text and name in flags:
                self.arrays[name] = own.as_flags(self.whole(name))
            elif own.text and name in measures and name not in self.dated:
                self.arrays[name] = own.without_words(self.whole(name))
        for name in self._amounts:
            own = self._cells[name]
            if own.text and (name in self.observations + self.actions or own.has_numbers):
                fault = "which is not a plain number"
                if own.are_words:
                    fault = f"so {name} holds text, where numbers are needed"
                elif own.text[1].strip() == name:
                    fault = "so the header is repeated; remove it, and give each episode its own id"
                raise ValueError(f"{self.path}, {self._cell(name, own.text)}, {fault}")

    def _cell(self, name: str, place: Place) -> str:
        return f"{self.place_of(place[0])}: {name} is {place[1][:40]!r}"
