"""Dates, times of day and durations, as seconds."""

import re
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

DATED = re.compile(
    r"\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2\d{4}|\d\d?[- ][a-z]{3}[- ]\d{4}"
    r"|\d:\d\d|\d{8}T\d",
    re.I,
)
DURATION = re.compile(r"(\d+ days?,? )?\d+:\d\d(:\d\d)?(\.\d+)?")


def is_date(cell: str) -> bool:
    return bool(DATED.search(cell) and Dates(cell).spellings)


def seconds(values: np.ndarray) -> np.ndarray:
    """Of datetime64 or timedelta64. NaT becomes NaN."""
    since = values - np.datetime64(0, "s") if values.dtype.kind == "M" else values
    return since / np.timedelta64(1, "s")


def read(first: str, blocks: Iterable[Sequence[str]]) -> np.ndarray:
    """The seconds of texts that are spelt like `first`."""
    parser = Dates(first)
    for block in blocks:
        parser.add(block)
    return parser.seconds()


class Dates:
    """Parses blocks of texts that are spelt like `first`, in each way that it might be meant."""

    def __init__(self, first: str) -> None:
        import pandas as pd  # It is slow to import, and few logs need it.

        first = _tidy(first)
        with warnings.catch_warnings(action="ignore"):
            guesses = [pd.tseries.api.guess_datetime_format(first, own) for own in (False, True)]
        if DURATION.fullmatch(first):
            self.spellings = ["duration"]
        elif np.isfinite(_parse([first], "ISO8601")[0]):
            self.spellings = ["ISO8601"]
        else:
            spelt = dict.fromkeys([*filter(None, guesses), "%I:%M:%S %p", *_short_years()])
            self.spellings = [own for own in spelt if np.isfinite(_parse([first], own)[0])]
        self._blocks: list[list[np.ndarray]] = []

    def add(self, cells: Sequence[str]) -> None:
        texts = [*map(_tidy, cells)]
        self._blocks.append([_parse(texts, spelling) for spelling in self.spellings])

    def seconds(self) -> np.ndarray:
        """Day or month comes first, whichever fits more cells, or else leaps less in time."""
        readings = map(np.concatenate, zip(*self._blocks, strict=True))
        return min(readings, key=lambda own: (np.isnan(own).sum(), np.nansum(abs(np.diff(own)))))


def _short_years() -> list[str]:
    """As in spreadsheets, which pandas does not guess."""
    days = ("%m/%d/%y", "%d/%m/%y", "%d.%m.%y", "%m/%d/%Y", "%d/%m/%Y")
    return [f"{day} {time}" for day in days for time in ("%H:%M", "%H:%M:%S", "%I:%M:%S %p")]


def _tidy(cell: str) -> str:
    return re.sub(r"(?<=:\d\d),(?=\d)", ".", cell.strip())


def _parse(texts: list[str], spelling: str) -> np.ndarray:
    """What does not fit is NaN."""
    import pandas as pd

    if spelling == "duration":
        whole = [f"0:{text}" if text.count(":") == 1 else text for text in texts]
        return seconds(pd.to_timedelta(whole, errors="coerce").to_numpy())

    def read(form: str) -> np.ndarray:
        stamps: Any = pd.to_datetime(texts, format=form, utc=True, errors="coerce")
        return seconds(stamps.tz_localize(None).to_numpy())

    # Some writers leave out a fraction of a second where it is 0.
    plain = spelling.replace(".%f", "")
    values = read(plain)
    if "%S" in plain and np.isnan(values).any():
        values = np.where(np.isnan(values), read(plain.replace("%S", "%S.%f")), values)
    return values
