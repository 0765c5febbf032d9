"""Differences in success between conditions that share their seeds, and so data and tasks."""

from collections.abc import Mapping, Sequence

import numpy as np

from wm_bench import stats
from wm_bench.report.section import Table
from wm_bench.runs.rows import Rows


def points_lost(rows: Rows, base: Rows) -> np.ndarray:
    """For each seed that both have, how many points of success `rows` lie below `base`."""
    return 100 * base.less(rows, "success")


def describe(points: np.ndarray) -> str:
    """Their mean, and its interval as far as that is possible."""
    if len(points) < 2:
        return "".join(f"{value:z.1f}" for value in points)
    low, high = np.clip(stats.mean_interval(points), -100, 100)
    return f"{points.mean():z.1f} ({low:z.1f} to {high:z.1f})"


def table(lines: Mapping[str, Sequence[Rows]], columns: Sequence[str]) -> Table:
    """What the entries of each line lose against its first, but door-stable against door-grey."""
    greys = {name: f"{name.rpartition('-')[0]}-grey" for name in columns}
    bases = [columns.index(grey) if grey in columns else 0 for grey in greys.values()]
    pairs = [(own, base) for own, base in enumerate(bases) if own != base]
    body = [
        [label, *(describe(points_lost(line[own], line[base])) for own, base in pairs)]
        for label, line in lines.items()
    ]
    header = [columns[own] + (f", against {columns[base]}" if base else "") for own, base in pairs]
    caption = (
        f"Points of success lost against {columns[0]}. An interval is Student's, at 95%, over the "
        "seeds' paired differences. It needs two seeds."
    )
    return Table(["", *header], [line for line in body if any(line[1:])], caption)
