"""The chosen columns of any layout, as checked episodes."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import chain, compress
from pathlib import Path
from typing import Any

import numpy as np

from wm_envs import checks
from wm_envs.datasets import frames, labels, names
from wm_envs.datasets.choice import NONE, Choice
from wm_envs.datasets.episode import Episode
from wm_envs.datasets.opening import layout_of

MAX_OBSERVED = 2**24
"""Values in one observation."""
MAX_ACTIONS = 1024
LARGEST = 1e15
"""Sums of squares of such values still fit in float32."""
PIECE_VALUES = 2**23
PIECE_STEPS = 2**15


class Dataset(Sequence[Episode]):
    """Episodes that stay on disk until they are indexed."""

    def __init__(self, path: Path, choice: Choice) -> None:
        self.path, self.choice = path, choice
        self.layout = layout = layout_of(path, choice)
        if choice.logged:
            layout.logged_after = choice.logged == "after"
        if layout.logged_after:
            layout.notes.append("a row's action is the one that led to it")
            if not layout.last_action:  # So nothing says what led to the last observation.
                layout.lengths = np.maximum(layout.lengths - 1, 0)
        self.recipe, self.lengths = layout.recipe, layout.lengths
        self.transitions = int(self.lengths.sum())
        first = layout.columns[layout.observations[0]]
        self.frame = first.frame
        self._vectors = layout.states if self.frame else layout.observations
        self._check_size(layout.observations, MAX_OBSERVED, "an observation")
        self._check_size(layout.actions, MAX_ACTIONS, "an action")
        self.width = first.size if self.frame else len(self.names)
        self.shape = first.shape if self.frame else (self.width,)
        """Of one observation, as stored."""
        self.action_names = self._names(layout.actions)
        self._action_columns = [layout.columns[name] for name in layout.actions]
        read = {*layout.observations, *layout.actions, *layout.used, layout.reward}
        self.left_out = [name for name in [*layout.columns, *layout.unreadable] if name not in read]

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, index: Any) -> Any:
        numbers = range(len(self))[index]
        if isinstance(numbers, range):
            return [self[number] for number in numbers]
        return self.part(numbers, 0, int(self.lengths[numbers]))

    def __iter__(self) -> Iterator[Episode]:
        return (self[number] for number in range(len(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker process opens the file again."""
        return type(self), (self.path, self.choice)

    @cached_property
    def names(self) -> list[str]:
        """Of the values of an episode's `states`. A label has one for each of its one-hot code."""
        return self._names(self._vectors, coded=True)

    @cached_property
    def labels(self) -> list[np.ndarray | None]:
        """For each of an action's values, its labels if it is discrete."""
        stated = [codes for own in self._action_columns for codes in own.codes]
        chosen = self.choice.discrete
        if not stated or self.recipe or chosen == NONE:
            return stated
        found = labels.wholes((self.actions(*own) for own in self.spans(len(stated))), len(stated))
        found = self._chosen_labels(found) if chosen else labels.codes(found)
        return [seen if own is None else own for own, seen in zip(stated, found, strict=True)]

    @property
    def words(self) -> list[list[str] | None]:
        """For each of an action's values, the words that its 0, 1, … stand for, if it is text."""
        return [own.words for own in self._action_columns for _ in range(own.size)]

    def part(self, number: int, first: int, last: int) -> Episode:
        """The steps of an episode from `first` to `last`, both included."""
        checks.fits_in_memory(f"episode {number} of {self.path}", (last - first + 1) * self.width)
        pixels = states = rewards = None
        if self.frame:
            pixels = self._pixels(self.frame, number, first, last)
            states = self.joined(self._vectors, number, first, last) if self._vectors else None
        else:
            states = self.observed(number, first, last)
        if name := self.layout.reward:
            rewards = self._read(self.layout.moves, name, number, first, last).reshape(-1)
            rewards = rewards if np.isfinite(rewards).all() else None
        return Episode(pixels, self.actions(number, first, last), states, rewards)

    def spans(self, width: int) -> Iterator[tuple[int, int, int]]:
        """Each episode's number, and the first and last steps of parts that fit in memory."""
        size = min(max(PIECE_VALUES // width, 1), PIECE_STEPS)
        for number, length in enumerate(map(int, self.lengths)):
            for first in range(0, length, size):
                yield number, first, min(first + size, length)

    def pieces(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Every transition in order, as the `observed` values and the `actions` of `spans`."""
        return ((self.observed(*own), self.actions(*own)) for own in self.spans(self.width))

    def observed(self, number: int, first: int, last: int) -> np.ndarray:
        """(last − first + 1, width), as stored."""
        rows = self.joined(self.layout.observations, number, first, last)
        self._check_values(rows, number, first)
        return rows

    def actions(self, number: int, first: int, last: int) -> np.ndarray:
        """(last − first, m), as stored."""
        parts = [self._read(self.layout.moves, n, number, first, last) for n in self.layout.actions]
        rows = np.hstack(parts) if parts else np.empty((last - first, 0), np.float32)
        self._check_values(rows, number, first, acts=True)
        return rows

    def joined(self, columns: Sequence[str], number: int, first: int, last: int) -> np.ndarray:
        """These columns side by side, with labels one-hot."""
        parts = []
        for name in columns:
            column = self.layout.columns[name]
            rows = self._read(self.layout.rows, name, number, first, last + 1)
            parts.append(rows if column.labels is None else labels.one_hot(rows, column.codes))
        return parts[0] if len(parts) == 1 else np.hstack(parts)

    @property
    def warnings(self) -> list[str]:
        """Of actions that may have been left out."""
        others = [name for name in self.left_out if not names.is_among(name, names.BOOKKEEPING)]
        found, otherwise = "no actions", "; if there are none, give --action none"
        if self.layout.actions:
            others = [name for name in names.prefixed(others, ["action"]) if _may_act(name)]
            found, otherwise = "no further actions", ""
        if self.choice.action or not others:
            return []
        return [
            f"{found} were found in {self.path}. If some are among {names.listed(others)}, name "
            f"them with --action{otherwise}"
        ]

    def describe(self) -> list[str]:
        """What was read, in lines for the user."""
        layout, episodes = self.layout, int((self.lengths > 0).sum())
        lines = [
            f"read {self.path} as {layout.title}: {names.counted(episodes, 'episode')}, "
            f"{self.transitions:,} transitions",
            f"  observations: {names.listed(self._shown(layout.observations))}",
            f"  actions: {names.listed(self._shown(layout.actions))}",
        ]
        coded = zip(self.action_names, self.labels, strict=True)
        if discrete := [f"{name} ({len(own)})" for name, own in coded if own is not None]:
            lines.append(f"  discrete, with so many labels: {names.listed(discrete)}")
        if layout.reward:
            lines.append(f"  rewards: {layout.reward}")
        if layout.used:
            lines.append(f"  episodes and steps from: {names.listed(layout.used)}")
        lines.append(f"  left out: {names.listed(self.left_out)}")
        return lines + [f"  {note}" for note in layout.notes]

    def _pixels(self, frame: frames.Frame, number: int, first: int, last: int) -> np.ndarray:
        rows, (low, high) = self.observed(number, first, last), self._range
        if rows.dtype != np.uint8 and not frames.lie_within(rows, (low, high)):
            raise ValueError(
                f"{self.path}: the frames from {self.layout.place(number, first)} on go from "
                f"{rows.min():g} to {rows.max():g}, but the first frames of its episodes lie "
                f"within {low:g} to {high:g}, which was taken for their range; save them as uint8"
            )
        return frame.pixels(rows, (low, high))

    @cached_property
    def _range(self) -> tuple[float, float]:
        """Of the frames' values. Unless they are bytes, it goes by the starts of a few episodes."""
        name = self.layout.observations[0]
        if self.layout.columns[name].dtype == np.uint8:
            # Masks hold 0 and 1, but so does a dark start, so any larger value settles it.
            spans = chain([(0, 0, 0)], self.spans(self.width))
            return (0, 255) if any(self.observed(*own).max() > 1 for own in spans) else (0, 1)
        spread = np.unique(np.linspace(0, len(self) - 1, 8).astype(int))
        rows = np.concatenate([self.observed(n, 0, min(self.lengths[n], 16)) for n in spread])
        if span := frames.range_of(rows):
            return span
        raise ValueError(
            f"{self.path}: the frames in {name} go from {rows.min():g} to {rows.max():g}; "
            "as pixels they must lie within 0 to 255, or −1 to 1"
        )

    def _chosen_labels(self, found: list[np.ndarray | None]) -> list[np.ndarray | None]:
        owners = [n for n in self.layout.actions for _ in range(self.layout.columns[n].size)]
        available = [*dict.fromkeys(owners + self.action_names)]
        named = names.find(
            self.choice.discrete, available, f"--discrete: the action in {self.path}"
        )
        chosen = [bool({*own} & {*named}) for own in zip(owners, self.action_names, strict=True)]
        for name, own in compress(zip(self.action_names, found, strict=True), chosen):
            if own is None or len(own) > labels.MOST_WORDS:
                raise ValueError(
                    f"--discrete: {name} must have 2 to {labels.MOST_WORDS} whole values"
                )
        return [own if is_chosen else None for own, is_chosen in zip(found, chosen, strict=True)]

    def _read(self, reader: Callable, name: str, number: int, first: int, stop: int) -> np.ndarray:
        """(stop − first, size)"""
        size = self.layout.columns[name].size
        try:
            rows = np.asarray(reader(name, number, first, stop))
        except (OSError, KeyError, RuntimeError) as error:
            where = f"episode {number} of {self.path}"
            raise ValueError(f"{where} is damaged or incomplete: {error}") from None
        if rows.size != (stop - first) * size:
            raise ValueError(
                f"{self.path}, episode {number}: mismatched lengths; {name} has shape {rows.shape} "
                f"where {stop - first:,} rows of {size:,} values are needed"
            )
        return rows.reshape(stop - first, size)

    def _check_values(self, rows: np.ndarray, number: int, first: int, acts: bool = False) -> None:
        """The rows are observations, or actions if it `acts`."""
        if rows.itemsize == 1 or (good := abs(rows) <= np.float64(LARGEST)).all():
            return
        step, column = np.argwhere(~good)[0]
        fault = f"is {(value := rows[step, column]):g}, beyond the limit of {LARGEST:g}"
        if not math.isfinite(value):
            fault = f"is {self.layout.missing}" if math.isnan(value) else "is infinite"
        if acts:
            name = self.action_names[column]
        else:
            name = self.layout.observations[0] if self.frame else self.names[column]
        if acts and not self.layout.logged_after:
            fault += "; a row's action leads to the next row, so only the last may lack one"
            if first + step == 0:
                fault += ". If it is the one that led there, give --logged after"
        raise ValueError(f"{self.path}, {self.layout.place(number, first + step)}: {name} {fault}")

    def _check_size(self, columns: Sequence[str], most: int, what: str) -> None:
        size = sum(self.layout.columns[name].size for name in columns)
        if columns and not 1 <= size <= most:
            raise ValueError(
                f"{self.path} has {size:,} values in {what}; the limit is 1 to {most:,}"
            )

    def _names(self, columns: Sequence[str], coded: bool = False) -> list[str]:
        called: list[str] = []
        for name in columns:
            column, short = self.layout.columns[name], names.SHORT.get(name, name)
            own = [f"{short}_{index}" for index in range(column.size)] if column.shape else [short]
            if column.names:
                clashes = set(column.names) & set(called)
                own = [f"{name}/{value}" if clashes else value for value in column.names]
            if coded and column.labels is not None:
                own = [f"{value}={label}" for value in own for label in column.labels]
            called += own
        return called

    def _shown(self, columns: Sequence[str]) -> Iterator[str]:
        for name in columns:
            column = self.layout.columns[name]
            if not name:
                yield from column.names or ()
            else:
                yield f"{name} ({'×'.join(map(str, column.shape))})" if column.shape else name


def _may_act(name: str) -> bool:
    """As action_boost may, unlike action_logprob, which is about the action."""
    told = {word for word in names.words(name)[1:] if word.isalpha()}
    return "." not in name and bool(told - names.ABOUT_ACTIONS)
