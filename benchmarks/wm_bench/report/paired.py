"""Differences in success between conditions that share their seeds, and so data and tasks."""

from collections.abc import Mapping, Sequence

from wm_bench.report import entries
from wm_bench.report.section import Table
from wm_bench.runs.rows import Rows


def lost(rows: Rows, base: Rows) -> entries.Entry:
    """How many points of success `rows` lie below `base`, over the seeds that both have."""
    return entries.mean(base.less(rows, "success"), "z.1f", 100, (-1, 1))


def table(lines: Mapping[str, Sequence[Rows]], columns: Sequence[str], name: str = "lost") -> Table:
    """What the entries of each line lose against its first, but door-stable against door-grey."""
    greys = {own: f"{own.rpartition('-')[0]}-grey" for own in columns}
    bases = [columns.index(grey) if grey in columns else 0 for grey in greys.values()]
    pairs = [(own, base) for own, base in enumerate(bases) if own != base]
    body = [
        [label, *(lost(line[own], line[base]) for own, base in pairs)]
        for label, line in lines.items()
    ]
    header = [columns[own] + (f", against {columns[base]}" if base else "") for own, base in pairs]
    caption = (
        f"Points of success lost against {columns[0]}. An interval is Student's, at 95%, over the "
        "seeds' paired differences. It needs two seeds."
    )
    return Table(name, ["Model", *header], [line for line in body if any(line[1:])], caption)
