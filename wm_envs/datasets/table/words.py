"""Actions that are words, such as left and right, as the numbers 0, 1, …"""

import re
from collections.abc import Iterable
from pathlib import Path

from wm_envs.datasets.labels import MOST_LABELS
from wm_envs.datasets.table.numbers import WORDS, is_number


def is_text(cells: Iterable[str]) -> bool:
    """As opposed to numbers with a unit or a fault."""
    worded = [cell for cell in cells if cell.strip().casefold() not in WORDS]
    return bool(worded) and not any(
        re.match(r"\s*[-+−.,$€£(\[]*\d", cell) or is_number(cell) for cell in worded
    )


class Words:
    """Letter case makes no difference. A word keeps the spelling that it first had."""

    def __init__(self, path: Path, column: str) -> None:
        self._where, self._codes = f"{path}: {column}", dict[str, int]()
        self.labels: list[str] = []

    def code(self, cell: str) -> float:
        """An empty cell is NaN."""
        if not (word := cell.strip()):
            return float("nan")
        if (code := self._codes.setdefault(word.casefold(), len(self._codes))) == len(self.labels):
            if code == MOST_LABELS:
                raise ValueError(f"{self._where} holds text, with over {code} different labels")
            self.labels.append(word)
        return code
