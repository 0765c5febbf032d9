"""A table's cells as numbers. A word becomes a code, so that it can be an id or an action."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from wm_envs.datasets.labels import MOST_WORDS
from wm_envs.datasets.storage import dates

EMPTY = ("", "na", "n/a", "#n/a", "null", "nan", "<na>")
TRUTHS = {"true": "1", "false": "0"}
YES = ("yes", "y", "t", "on", "wahr", "vrai", "verdadero")
NO = ("no", "n", "f", "off", "falsch", "faux", "falso", "none", "-")
"""As flags, these words are 1 and 0."""
NUMBER = re.compile(r"\s*[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s*")
GROUPED = re.compile(r"\s*[-+−]?[1-9]\d{0,2}[.,]\d{3}\s*")
"""Such as 1,234, which may be a little above 1 or above 1,000."""

CODES = 2**52
"""Those of words start here: a float holds them exactly, and no count or time lies among them."""

Place = tuple[int, str]
"""A row, and its cell."""


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell))


def numbers(cells: Sequence[str] | np.ndarray) -> np.ndarray:
    """With a decimal point or a decimal comma. What is no number is NaN."""
    try:
        return np.array(cells, object).astype(np.float64)
    except ValueError:
        texts = pd.Series(cells, dtype=str).str.strip().str.casefold().replace(TRUTHS)
        texts = texts.str.replace("−", "-").str.replace(",", ".")
        # pandas' own values may differ in the last digit.
        known = texts.where(pd.to_numeric(texts, errors="coerce").notna(), "nan")
        return known.to_numpy(object).astype(np.float64)


@dataclass
class Cells:
    """Converts one column, block by block, and remembers what a message or a label needs."""

    is_id: bool = False
    """Then letter case counts, and so does each digit of a number too long for a float."""
    rows: int = 0
    has_numbers: bool = False
    text: Place | None = None
    """The first cell that is neither a number nor empty."""
    words: dict[float, str] = field(default_factory=dict)
    """The first spelling of each of the first words, by its code. Letter case does not count."""
    marks: dict[str, Place] = field(default_factory=dict)
    """The first number with a point, and the first with a comma."""
    decimal: set[str] = field(default_factory=set)
    """The marks that some number shows not to group thousands."""
    dated: list[np.ndarray] | None = None
    """All cells, if the first is a date."""

    def convert(self, cells: np.ndarray) -> np.ndarray:
        if not self.rows and dates.is_date(cells[0]):
            self.dated = []
        if self.dated is not None:
            self.dated.append(cells)
        values = numbers(cells)
        values[self.is_id & (abs(values) >= CODES)] = np.nan
        self._note_marks(cells, np.flatnonzero(known := ~np.isnan(values)))
        self.has_numbers |= bool(known.any())
        if len(at := np.flatnonzero(~known)):
            spelt = pd.Series(cells[at], dtype=str).str.strip()
            worded = ~(folded := spelt.str.casefold()).isin(EMPTY).to_numpy()
            at, keys = at[worded], (spelt if self.is_id else folded)[worded]
            values[at] = (pd.util.hash_array(keys.to_numpy(object)) >> 12) + CODES
            for row in at[~keys.duplicated().to_numpy()][: MOST_WORDS + 1].tolist():
                self.text = self.text or (self.rows + row, cells[row])
                if len(self.words) <= MOST_WORDS:
                    self.words.setdefault(values[row], cells[row].strip())
        self.rows += len(cells)
        return values

    @property
    def are_words(self) -> bool:
        """As opposed to numbers with a unit or a fault."""
        digits = (re.match(r"[-+−.,$€£(\[]*\d", word) for word in self.words.values())
        return not self.has_numbers and not any(digits)

    def without_words(self, values: np.ndarray) -> np.ndarray:
        return np.where((values >= CODES) & (values < 2 * CODES), np.nan, values)

    def as_flags(self, values: np.ndarray) -> np.ndarray:
        for code, word in self.words.items():
            if word.casefold() in YES + NO:
                values = np.where(values == code, word.casefold() in YES, values)
        return values

    def as_labels(self, values: np.ndarray) -> np.ndarray:
        """Each word's number among `words`."""
        places = pd.Index([*self.words]).get_indexer(pd.Index(values))
        return np.where(places < 0, np.nan, places)

    def _note_marks(self, cells: np.ndarray, at: np.ndarray) -> None:
        joined = "".join(cells[at])
        for mark in (own for own in ".," if own in joined and own not in self.decimal):
            for row in (row for row in at.tolist() if mark in cells[row]):
                self.marks.setdefault(mark, (self.rows + row, cells[row]))
                if not GROUPED.fullmatch(cells[row]):
                    self.decimal.add(mark)
                    break
