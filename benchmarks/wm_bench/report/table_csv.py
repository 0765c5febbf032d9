"""A table for machines: unrounded numbers, each in a column of its own."""

import math
from collections.abc import Sequence
from itertools import count

from wm_bench.report.entries import Value, values_of
from wm_bench.report.section import Table
from wm_bench.report.text import visible
from wm_bench.runs.files import csv_bytes


def contents(table: Table) -> bytes:
    """Empty columns stay, so that a script finds the same ones in every run."""
    header: list[str] = []
    columns = []
    for title, entries in zip(table.header, zip(*table.body, strict=True), strict=True):
        values = [*map(values_of, entries)]
        for key in dict.fromkeys(key for own in values for key in own):
            header.append(_distinct(visible(key.replace("{}", title)), header))
            columns.append([_field(own.get(key)) for own in values])
    return csv_bytes([header, *zip(*columns, strict=True)])


def _field(value: Value) -> Value:
    if isinstance(value, str):
        return visible(value)
    return None if value is None or math.isnan(value) else value


def _distinct(name: str, taken: Sequence[str]) -> str:
    """A user's name may be that of another column."""
    names = (f"{name} ({number})" if number > 1 else name for number in count(1))
    return next(own for own in names if own not in taken)
