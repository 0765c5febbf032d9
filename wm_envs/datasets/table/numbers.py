"""The cells of a CSV as numbers, with a decimal point or a decimal comma."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

WORDS = {"true": "1", "false": "0"} | dict.fromkeys(["", "na", "n/a", "#n/a", "null"], "nan")
NUMBER = re.compile(r"\s*[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s*")
GROUPED = re.compile(r"\s*[-+−]?[1-9]\d{0,2}[.,]\d{3}\s*")
"""Such as 1,234, which may be a little above 1 or above 1,000."""


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell))


def loosely(cells: Iterable[str]) -> np.ndarray:
    """For a column that may turn out to be of no use: what is no number is NaN."""
    texts = (WORDS.get(text := cell.strip().casefold(), text) for cell in cells)
    plain = (text.replace("−", "-").replace(",", ".") for text in texts)
    return np.array([float(text) if is_number(text) else np.nan for text in plain])


class Numbers:
    """Parses blocks of rows, and remembers the marks that it met."""

    def __init__(self, path: Path, columns: list[str], separator: str) -> None:
        self._path, self._columns, self._separator = path, columns, separator
        self._first: dict[str, str] = {}
        """For each mark, the first cell that has it."""
        self._decimal: set[str] = set()
        """The marks that some cell shows to be decimal."""

    def parse(self, rows: list[list[str]], lines: np.ndarray) -> np.ndarray:
        """An empty cell is NaN."""
        values = np.empty((len(rows), len(self._columns)))
        for number, (line, cells) in enumerate(zip(lines, rows, strict=True)):
            text = "".join(cells)
            for mark in ".,":
                if mark in text and mark not in self._decimal:
                    self._note(mark, line, cells)
            try:
                values[number] = [float(cell.replace(",", ".")) for cell in cells]
            except ValueError:
                values[number] = [self._spelt(line, *each) for each in enumerate(cells)]
        return values

    def check_marks(self) -> None:
        """Refuse a file in which a mark might group thousands."""
        fix = "save the numbers with one decimal mark and no thousands separators"
        if len(self._first) == 2:
            point, comma = self._first["."], self._first[","]
            raise ValueError(f"{self._path}, {point}, but {comma}; {fix}")
        for mark, place in self._first.items():
            # Where semicolons separate, a point is as likely to group thousands as a comma is.
            if mark not in self._decimal and (mark == "," or self._separator == ";"):
                raise ValueError(
                    f"{self._path}, {place}, and no cell shows whether {mark!r} marks decimals or "
                    f"thousands; {fix}, and not with exactly three decimals"
                )

    def _note(self, mark: str, line: int, cells: list[str]) -> None:
        for column, cell in enumerate(cells):
            if mark in cell:
                self._first.setdefault(mark, self._place(line, column, cell))
                if not GROUPED.fullmatch(cell):
                    self._decimal.add(mark)

    def _spelt(self, line: int, column: int, cell: str) -> float:
        text = cell.strip().casefold().replace("−", "-").replace(",", ".")
        try:
            return float(WORDS.get(text, text))
        except ValueError:
            fault = "which is not a plain number"
            if " ".join(cell.split()) == self._columns[column]:
                fault = "so the header is repeated; remove it, and give each episode its own id"
            raise ValueError(f"{self._path}, {self._place(line, column, cell)}, {fault}") from None

    def _place(self, line: int, column: int, cell: str) -> str:
        return f"line {line}: {self._columns[column]} is {cell[:40]!r}"
