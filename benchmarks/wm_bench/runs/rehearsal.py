"""`--dry-run`: a few steps of one cell of each kind, and from those the time of all."""

from collections import deque
from collections.abc import Mapping
from contextlib import closing
from dataclasses import asdict, replace

import pandas as pd
import torch

from wm_bench.runs.cell import Cell
from wm_bench.runs.jobs import Done, Failed, Job, Order
from wm_bench.runs.pools import Pool
from wm_bench.runs.runner import CellsFailed, jobs_of
from wm_bench.runs.store import Store


def rehearse(
    orders: Mapping[Cell, Order], store: Store, device: torch.device, pool: Pool
) -> pd.DataFrame:
    """A row for each cell: whether it is `done`, and else the `seconds` that it should take.

    Cells that differ only in their seed and condition are taken to last equally long.
    """
    jobs = jobs_of([cell for cell in orders if not store.has(cell)])
    samples = {_kind(cells[0]): name for name, cells in reversed(jobs.items())}
    waiting, running, ended = deque(reversed(samples.values())), 0, {}
    with closing(pool):
        while waiting or running:
            while waiting and running < pool.size:
                cells = jobs[name := waiting.popleft()]
                pool.submit(Job(name, cells, orders[cells[0]], device, rehearsal=True))
                running += 1
            for name, event in pool.events():
                if isinstance(event, Failed):
                    raise CellsFailed(f"{name} fails with {event.error}", event.traceback)
                if isinstance(event, Done):
                    ended[name], running = event.seconds, running - 1
    seconds = {
        cell: ended[samples[_kind(cell)]] / len(cells) for cells in jobs.values() for cell in cells
    }
    return pd.DataFrame(
        asdict(cell) | {"done": cell not in seconds, "seconds": seconds.get(cell, 0.0)}
        for cell in orders
    )


def _kind(cell: Cell) -> Cell:
    return replace(cell, condition="", seed=0)
