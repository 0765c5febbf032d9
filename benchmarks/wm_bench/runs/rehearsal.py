"""`--dry-run`: a few steps of one cell of each kind, and from those the time of all."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, replace

import pandas as pd

from wm_bench.cell import Cell
from wm_bench.runs.jobs import Done, Failed, Job, Order
from wm_bench.runs.placement import Placement
from wm_bench.runs.pools import WorkerPool
from wm_bench.runs.runner import CellsFailed, jobs_of
from wm_bench.runs.store import Store


def rehearse(
    orders: Mapping[Cell, Order], store: Store, placement: Placement, pool: WorkerPool
) -> pd.DataFrame:
    """A row for each cell: whether it is `done`, and else the `seconds` that it should take.

    Cells that differ only in their seed and condition are taken to last equally long.
    """
    jobs = jobs_of({cell: order for cell, order in orders.items() if not store.has(cell)})
    samples = {_kind(cells[0]): name for name, cells in reversed(jobs.items())}
    tried = [
        Job(
            name,
            jobs[name],
            orders[jobs[name][0]],
            placement.of(jobs[name][0]),
            purpose="rehearsal",
        )
        for name in reversed(samples.values())
    ]
    ended = {}
    for name, event in finish(tried, pool):
        if isinstance(event, Failed):
            raise CellsFailed(f"{name} fails with {event.error}", event.traceback)
        ended[name] = event.seconds
    seconds = {
        cell: ended[samples[_kind(cell)]] / len(cells) for cells in jobs.values() for cell in cells
    }
    return pd.DataFrame(
        asdict(cell) | {"done": cell not in seconds, "seconds": seconds.get(cell, 0.0)}
        for cell in orders
    )


def finish(jobs: Iterable[Job], pool: WorkerPool) -> Iterator[tuple[str, Done | Failed]]:
    """How each job ends. Nothing is stored."""
    waiting, running = deque(jobs), 0
    while waiting or running:
        while waiting and running < pool.size:
            pool.submit(waiting.popleft())
            running += 1
        for name, event in pool.events():
            if isinstance(event, Done | Failed):
                running -= 1
                yield name, event


def _kind(cell: Cell) -> Cell:
    return replace(cell, condition="", seed=0)
