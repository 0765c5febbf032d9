"""The entries of a table. Each is the text that a page shows, with the values behind it."""

import math
from collections.abc import Mapping
from typing import Self

import numpy as np

from wm_bench import stats

Value = str | float | None


class Entry(str):
    """A plain string in a table is its own value."""

    values: Mapping[str, Value]
    """By their columns in a CSV, where {} stands for the header. NaN and None are left blank."""
    interval: tuple[str, str, str] | None
    """Its figure and the ends of that, which LaTeX sets below the figure."""

    def __new__(
        cls, text: str, values: Mapping[str, Value], interval: tuple[str, str, str] | None = None
    ) -> Self:
        entry = super().__new__(cls, text)
        entry.values, entry.interval = values, interval
        return entry

    def beside(self, values: Mapping[str, Value]) -> "Entry":
        """With more values for the CSV."""
        return Entry(self, {**self.values, **values}, self.interval)


def values_of(entry: str) -> Mapping[str, Value]:
    return entry.values if isinstance(entry, Entry) else {"{}": entry}


def number(value: float, style: str = "", unit: str = "", absent: str = "") -> Entry:
    """`style` is its format, and `absent` the text of NaN."""
    return Entry(absent if math.isnan(value) else format(value, style) + unit, {"{}": value})


def estimate(
    value: float, low: float, high: float, style: str, scale: float = 1, ends_style: str = ""
) -> Entry:
    """With its 95% interval, unless that is NaN. Only the text is scaled, such as to per cent."""
    values = {"{}": value, "{} low": low, "{} high": high}
    text = number(scale * value, style)
    if not math.isfinite(low):
        return Entry(text, values)
    lower, upper = (format(scale * end, ends_style or style) for end in (low, high))
    return Entry(f"{text} ({lower} to {upper})", values, (text, lower, upper))


def mean(
    seeds: np.ndarray,
    style: str = "z.2f",
    scale: float = 1,
    limits: tuple[float, float] = (-math.inf, math.inf),
) -> Entry:
    """With Student's interval, which needs two seeds, cut to the `limits` of the quantity."""
    ends = np.clip(stats.mean_interval(seeds), *limits) if len(seeds) > 1 else [math.nan] * 2
    return estimate(seeds.mean() if len(seeds) else math.nan, ends[0], ends[1], style, scale)


def count(part: int, whole: int, more: str = "") -> Entry:
    return Entry(f"{part:,} of {whole:,}{more}", {"{}": part, "{} out of": whole})
