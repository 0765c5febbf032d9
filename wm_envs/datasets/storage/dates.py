"""Dates, times of day and durations, as seconds. pandas parses them."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd

DATED = re.compile(r"\d+([-/.])\d\d?\1\d+|\d[- ][a-z]{3,9}[- ,]+\d|\d:\d\d|\d{8}T\d", re.I)
DURATION = re.compile(r"(\d+ days?,? )?\d+:\d\d(:\d\d)?([.,]\d+)?")


def is_date(cell: Any) -> bool:
    if not isinstance(cell, str):
        return isinstance(cell, np.datetime64 | np.timedelta64)
    return bool(DATED.search(cell)) and np.isfinite(seconds([cell])[0])


def seconds(cells: Any) -> np.ndarray:
    """What does not fit is NaN. The day or the month comes first, whichever leaps less."""
    if (values := np.asarray(cells)).dtype.kind in "Mm":
        since = values - np.datetime64(0, "s") if values.dtype.kind == "M" else values
        return since / np.timedelta64(1, "s")
    texts = pd.Series(values, dtype=str).str.strip().str.replace(r"(:\d\d),", r"\1.", regex=True)
    if DURATION.fullmatch(texts[0]):
        whole = texts.str.replace(r"^(\d+:[^:]+)$", r"0:\1", regex=True)
        return seconds(pd.to_timedelta(whole, errors="coerce"))
    if np.isfinite(_parsed(texts[:1], format="ISO8601")[0]):
        return _parsed(texts, format="ISO8601")
    readings = [_parsed(texts, dayfirst=own) for own in (False, True)]
    return min(readings, key=lambda own: np.nansum(abs(np.diff(own))))


def _parsed(texts: "pd.Series[str]", **spelling: Any) -> np.ndarray:
    """pandas goes by the first one's spelling, which is quick, and then by each of the others'."""
    with warnings.catch_warnings(action="ignore"):
        stamps = pd.to_datetime(texts, utc=True, errors="coerce", **spelling)
    values = seconds(stamps.dt.tz_localize(None))
    if "format" not in spelling and (left := np.isnan(values)).any():
        values[left] = _parsed(texts[left], format="mixed", **spelling)
    return values
