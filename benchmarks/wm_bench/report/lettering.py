"""Names in figures. Whatever a user calls a thing, it is drawn as plain text, and it fits."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.style
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import ImageFont

FONT = str(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"))
"""It comes with matplotlib, so figures are the same on every machine."""
LACKING = "□"
MOST_PARAGRAPHS = 3
"""No label of ours has more. Further line breaks are characters like any other."""
LONGEST = 200
"""No figure has room for more characters in a name."""
ACROSS = 3


@contextmanager
def plain() -> Iterator[None]:
    """For making and saving a figure: `$` starts no formula, and no user's style applies.

    A PDF embeds TrueType fonts, since publishers refuse matplotlib's usual Type 3.
    """
    with matplotlib.style.context(["default", {"text.parse_math": False, "pdf.fonttype": 42}]):
        yield


class Key:
    """The names that a figure could not show as they are. Each gets a number there."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}

    def fit(self, label: str, inches: float, points: float = 10, lines: int = 2) -> str:
        """Each of its lines, broken into at most `lines` of that width."""
        paragraphs = label.split("\n")
        if len(paragraphs) > MOST_PARAGRAPHS:
            paragraphs = [label]
        return "\n".join(self._fit(name, 72 * inches / points, lines) for name in paragraphs)

    def sentence(self) -> str:
        """For the caption, where a browser shows them in full."""
        names = [f"[{number}] {name}" for name, number in self.numbers.items()]
        return f"In full: {'; '.join(names)}" if names else ""

    def _fit(self, name: str, ems: float, most: int) -> str:
        shown = "".join(each if _has(each) else LACKING for each in name)
        if shown == name and len(name) <= LONGEST and len(lines := _wrap(name, ems)) <= most:
            return "\n".join(lines)
        mark = f" [{self.numbers.setdefault(name, len(self.numbers) + 1)}]"
        lines, half = _wrap(shown + mark, ems), min(len(shown), LONGEST) // 2
        # Names that are alike tend to differ at their ends.
        while len(lines) > most and half:
            lines, half = _wrap(f"{shown[:half]}…{shown[-half:]}{mark}", ems), half - 1
        return "\n".join(lines)


class Sheet(Figure):
    """A figure with its key, which a page prints below it."""

    def __init__(self) -> None:
        super().__init__(layout="constrained")
        self.key = Key()

    def panels(
        self, titles: Collection[str], wide: float, tall: float, margin: float = 0
    ) -> list[Axes]:
        """One for each title, `ACROSS` in a row. Each has that size in inches, beside a margin."""
        shown = [self.key.fit(title, wide - 0.6) for title in titles]
        columns, rows = min(len(shown), ACROSS) or 1, math.ceil(len(shown) / ACROSS) or 1
        self.set_size_inches(margin + wide * columns, (tall + height(shown)) * rows)
        for number, title in enumerate(shown, 1):
            axes = self.add_subplot(rows, columns, number)
            axes.set_title(title, fontsize=10)
            axes.spines[["top", "right"]].set_visible(False)
        return self.axes

    def explain(self, handles: Mapping[str, Artist]) -> None:
        """Add a legend below the panels, where it hides nothing."""
        names = [self.key.fit(name, 3.8, 9) for name in handles]
        across = max(int(self.get_figwidth() / (width(names, 9) + 0.7)), 1)
        below = math.ceil(len(names) / across) * (height(names, 9) + 0.07)
        self.set_figheight(self.get_figheight() + below)
        # Given the names, matplotlib would leave out one that begins with an underscore.
        style: dict[str, Any] = {"loc": "outside lower center", "frameon": False, "fontsize": 9}
        legend = self.legend([*handles.values()], ["name"] * len(names), ncols=across, **style)
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set_text(name)


def width(labels: Sequence[str], points: float = 10) -> float:
    """Of the widest, in inches."""
    lines = (line for label in labels for line in label.split("\n"))
    return max(map(_ems, lines), default=0) * points / 72


def height(labels: Sequence[str], points: float = 10) -> float:
    """Of the tallest, in inches."""
    return max((label.count("\n") + 1 for label in labels), default=0) * 1.2 * points / 72


@cache
def font(pixels: int) -> ImageFont.FreeTypeFont:
    """For text that Pillow draws."""
    return ImageFont.truetype(FONT, pixels)


def _wrap(text: str, ems: float) -> list[str]:
    """At spaces, and within a word that is too wide by itself."""
    lines = [""]
    for each in text:
        if lines[-1] and _ems(lines[-1] + each) > ems:
            head, space, tail = (lines[-1] + each).rpartition(" ")
            fits = head and space and _ems(tail) <= ems
            lines[-1:] = [head, tail] if fits else [lines[-1], each]
        else:
            lines[-1] += each
    return lines


def _ems(line: str) -> float:
    return sum(map(_advance, line))


@cache
def _advance(character: str) -> float:
    return font(1000).getlength(character) / 1000


@cache
def _has(character: str) -> bool:
    glyph = font_manager.get_font(FONT).get_char_index(ord(character))
    return character.isprintable() and bool(glyph)
