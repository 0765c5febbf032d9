"""An experiment's part of the page, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from matplotlib.figure import Figure

from wm_agents.objectives import LISTINGS
from wm_bench.cell import REFERENCES


class _Labels(dict[str, str]):
    def __missing__(self, name: str) -> str:
        """A user's objective keeps its name, and is told from one of ours that has it too."""
        return f"{name} (yours)" if name.lower() in map(str.lower, self.values()) else name


LABELS = _Labels({name: listing.label for name, listing in LISTINGS.items()} | REFERENCES)
MOST_SEEDS = 20
"""With more, a page does not list each seed."""


@dataclass(frozen=True)
class Table:
    name: str
    """Of its files."""
    header: Sequence[str]
    body: Sequence[Sequence[str]]
    """Whatever holds a number is an `Entry`."""
    caption: str

    def filled(self) -> "Table":
        """Without the columns that are empty."""
        kept = [any(column) for column in zip(*self.body, strict=True)]
        body = [[*compress(line, kept)] for line in self.body]
        return replace(self, header=[*compress(self.header, kept)], body=body)


@dataclass(frozen=True)
class Picture:
    name: str
    """Of its files."""
    figure: Figure
    caption: str
    table: Table | None = None
    """Its numbers, which are written as files, and are not shown again."""


@dataclass(frozen=True)
class Video:
    name: str
    frames: Sequence[np.ndarray]
    """uint8 (height, width, 3), one for each env step."""
    caption: str


@dataclass(frozen=True)
class Section:
    title: str
    headline: str
    """What was measured, in a sentence or two."""
    introduction: str
    blocks: Sequence[Picture | Video | Table]
    version: str = ""
    """Of its experiment, in words, if that has versions."""
