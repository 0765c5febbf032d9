"""What changed from one run to another, over the cells that both have."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from wm_bench import stats
from wm_bench.cell import HEADLINE_METRICS, Cell, part_name
from wm_bench.report.entries import Entry, number
from wm_bench.report.section import LABELS, Table
from wm_bench.runs.rows import Rows

MOST_LINES = 60
METHOD = (
    "Cells are paired by seed, and so share data and tasks. An interval is a paired bootstrap's, "
    "at 95%, which draws seeds and then tasks. With few seeds it is on the narrow side, and with "
    "one it knows nothing of how training varies. Success is in per cent."
)


class PairedDifference(NamedTuple):
    """Of the cells that differ only in their seed."""

    experiment: str
    condition: str
    objective: str
    form: str
    variant: str
    metric: str
    seeds: int
    before: float
    after: float
    difference: float
    low: float | None
    high: float | None
    """The interval, unless there is but one number to draw from."""
    env: str


def differences(before: Rows, after: Rows) -> list[PairedDifference]:
    groups: dict[tuple[tuple[str, str, str, str, str], str], list[Cell]] = defaultdict(list)
    for cell in before:
        if cell in after.metrics:
            key = cell.experiment, cell.condition, cell.objective, cell.form, cell.variant
            groups[key, cell.env].append(cell)
    found = []
    for (key, env), cells in groups.items():
        metric = next(name for name in HEADLINE_METRICS if name in before.metrics[cells[0]])
        old, new = (
            np.array([rows.metrics[cell][metric] for cell in cells]) for rows in (before, after)
        )
        tasks = [[rows.per_task.get(cell, ()) for cell in cells] for rows in (before, after)]
        counts = {len(each) for own in tasks for each in own}
        by_task = len(counts) == 1 and counts != {0}
        changes = np.subtract(tasks[1], tasks[0]) if by_task else (new - old)[:, None]
        low, high = stats.paired_bootstrap(changes) if changes.size > 1 else (None, None)
        means = float(old.mean()), float(new.mean()), float((new - old).mean())
        found.append(PairedDifference(*key, metric, len(cells), *means, low, high, env))
    return found


def table(name: str, found: list[PairedDifference], before: str, after: str) -> Table:
    """Of one part's differences."""
    caption = f"{part_name(found[0].experiment, found[0].env)}: {after} less {before}."
    if len(found) > MOST_LINES:
        caption += f" These are the {MOST_LINES} largest of {len(found):,}; comparison.csv has all."
        found = sorted(found, key=lambda each: -abs(each.difference))[:MOST_LINES]
    body = []
    for each in found:
        scale, style = (100, "z.1f") if each.metric == "success" else (1, "z.3f")
        old, new, change = (
            Entry(format(scale * value, style), {"{}": value})
            for value in (each.before, each.after, each.difference)
        )
        ends = {"Difference low": each.low, "Difference high": each.high}
        said = (format(scale * end, style) for end in ends.values() if end is not None)
        form = "" if each.form == "reference" else each.form
        words = LABELS[each.objective], form, each.variant, each.condition
        figures = number(each.seeds), old, new, change, Entry(" to ".join(said), ends)
        body.append([", ".join(filter(None, words)), each.metric, *figures])
    header = ["Model", "Metric", "Seeds", before, after, "Difference", "95% interval"]
    return Table(name, header, body, caption)
