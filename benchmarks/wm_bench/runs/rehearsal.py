"""`--dry-run`: a few steps of one cell of each kind, and from those the time of all."""

from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import asdict, replace

import pandas as pd

from wm_bench.cell import Cell
from wm_bench.runs.jobs import Done, Failed, Order
from wm_bench.runs.runner import CellsFailed, Runner


def rehearse(orders: Mapping[Cell, Order], runner: Runner) -> pd.DataFrame:
    """A row for each cell: whether it is `done`, and else the `seconds` that it should take.

    Cells that differ only in their seed and condition are taken to last equally long.
    """
    kinds, seconds = defaultdict(list), dict[Cell, float]()
    for job in runner.missing(orders):
        kinds[job.cells[0].kind].append(job)
    samples = deque(replace(alike[0], purpose="rehearsal") for alike in kinds.values())
    for sample, event in runner.events(samples):
        if isinstance(event, Failed):
            raise CellsFailed(f"{sample.name} fails with {event.error}", event.traceback)
        if isinstance(event, Done):
            for job in kinds[sample.cells[0].kind]:
                seconds |= dict.fromkeys(job.cells, event.seconds / len(job.cells))
    cells = pd.DataFrame(
        asdict(cell) | {"done": cell not in seconds, "seconds": seconds.get(cell, 0.0)}
        for cell in orders
    )
    cells.attrs["workers"] = runner.pool.size
    return cells
