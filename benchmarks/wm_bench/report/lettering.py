"""Names in figures. Whatever a user calls a thing, it is drawn as plain text, and it fits."""

from collections.abc import Iterator, Sequence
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


@contextmanager
def plain() -> Iterator[None]:
    """For making and saving a figure: `$` starts no formula, and no user's style applies."""
    with matplotlib.style.context(["default", {"text.parse_math": False}]):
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

    def __init__(self, size: tuple[float, float], key: Key | None = None) -> None:
        super().__init__(size, layout="constrained")
        self.key = key or Key()


def legend(
    parent: Figure | Axes, handles: Sequence[Artist], labels: Sequence[str], **options: Any
) -> None:
    """matplotlib's own leaves out a label that begins with an underscore."""
    made = parent.legend(handles, ["label"] * len(labels), frameon=False, **options)
    for text, label in zip(made.get_texts(), labels, strict=True):
        text.set_text(label)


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
