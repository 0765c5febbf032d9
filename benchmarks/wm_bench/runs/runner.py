"""Hands cells to a pool of workers, and stores each as it ends. Only the runner writes."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import torch
from rich.console import Console
from rich.progress import Progress, TaskID, TextColumn

from wm_agents.trainer import no_bars
from wm_bench.cell import HEADLINE_METRICS, SNAPSHOT_SECONDS, Cell, Outcome
from wm_bench.runs.dashboards import Dashboard, Watcher
from wm_bench.runs.jobs import CurvePoint, Done, Failed, Job, Order, Snapshot, Step, snapshot_fault
from wm_bench.runs.placement import Placement
from wm_bench.runs.pools import WorkerPool
from wm_bench.runs.store import Store

TRIES = 3
"""For a job whose process or machine dies."""


class CellsFailed(RuntimeError):
    """The first failure's traceback is the error's note. `report` is the page, if there is one."""

    def __init__(self, message: str, traceback: str = "", report: Path | None = None) -> None:
        super().__init__(message)
        self.report = report
        if traceback:
            self.add_note(traceback.rstrip())


def run_cells(
    orders: Mapping[Cell, Order],
    store: Store,
    placement: Placement,
    pool: WorkerPool,
    snapshot_seconds: float = SNAPSHOT_SECONDS,
    board: Dashboard | None = None,
    interim: Callable[[list[str]], bool] = lambda parts: True,
) -> list[Cell]:
    """Run those of the cells that `store` lacks.

    The pool is closed at the end. A cell that fails does not stop the others. Returns those that
    failed. `interim` is told of the experiments that have ended while others go on, again and
    again until it answers true.
    """
    cells = [*orders]
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    missing = [cell for cell in cells if not store.has(cell)]
    if len(missing) < len(cells):
        console.print(f"{len(cells) - len(missing)} of {len(cells)} cells are already done")
    if missing:
        for sentence in placement.mixtures(store.devices(), missing):
            console.print(f"warning: {sentence}")
    jobs, tries = jobs_of({cell: orders[cell] for cell in missing}), Counter[str]()
    waiting, running, failed = deque(jobs), 0, []
    left, whole = Counter(cell.part for cell in missing), list[str]()
    columns = TextColumn("{task.description}", markup=False), *Progress.get_default_columns()[1:]
    shown = Progress(*columns, console=console, transient=True, disable=no_bars(console))
    with closing(pool), closing(Watcher(board)) as watcher, shown as progress:
        overall = progress.add_task("cells", total=len(missing))
        bars: dict[str, TaskID] = {}
        while waiting or running:
            while waiting and running < pool.size:
                name = waiting.popleft()
                order, on = orders[jobs[name][0]], placement.of(jobs[name][0])
                if snapshots := _snapshots(store, name, order, console):
                    console.print(f"{name} goes on from a snapshot")
                given = order, on, snapshots, snapshot_seconds, bool(board)
                pool.submit(Job(name, jobs[name], *given))
                running += 1
                tries[name] += 1
            if whole and interim(whole):  # Only now, so that no worker waits for it.
                whole = []
            for name, event in pool.events():
                if isinstance(event, Step):
                    if name not in bars:
                        bars[name] = progress.add_task(name)
                    progress.update(bars[name], completed=event.done, total=event.total)
                    continue
                if isinstance(event, CurvePoint):
                    watcher.add(name, jobs[name][0], orders[jobs[name][0]].settings, event)
                    continue
                if isinstance(event, Snapshot):
                    store.add_snapshot(name, event.number, event.contents)
                    continue
                running -= 1
                if name in bars:
                    progress.remove_task(bars.pop(name))
                if isinstance(event, Failed) and event.lost and tries[name] < TRIES:
                    console.print(f"{name} is tried again, as {event.error}")
                    waiting.appendleft(name)
                    continue
                ended = {own: orders[own] for own in jobs[name]}
                summary = _store(event, name, ended, store, placement.of(jobs[name][0]))
                if isinstance(event, Failed):
                    failed += jobs[name]
                watcher.end(name, event.outcomes[0].metrics if isinstance(event, Done) else {})
                part = jobs[name][0].part
                left[part] -= len(jobs[name])
                if not left[part]:
                    whole.append(part)
                count = len(missing) - left.total()
                progress.update(overall, completed=count)
                console.print(f"[{count}/{len(missing)}] {name}: {summary}")
    return failed


def jobs_of(orders: Mapping[Cell, Order]) -> dict[str, list[Cell]]:
    """By name: each cell alone, unless its experiment runs all conditions at once."""
    jobs = defaultdict(list)
    for cell, order in orders.items():
        jobs[(replace(cell, condition="") if order.together else cell).name].append(cell)
    return jobs


def _snapshots(store: Store, job: str, order: Order, console: Console) -> dict[int, bytes]:
    sound = {}
    for number, path in store.snapshots(job).items():
        if fault := snapshot_fault(contents := path.read_bytes(), job, number, order):
            console.print(store.set_aside(path, f"{path} is damaged: {fault}"))
        else:
            sound[number] = contents
    return sound


def _store(
    event: Done | Failed, name: str, cells: Mapping[Cell, Order], store: Store, device: torch.device
) -> str:
    """Returns a few words on how the job ended."""
    if isinstance(event, Failed):
        for cell in cells:
            store.add_failure(cell, event.error, event.traceback)
        return f"FAILED with {event.error}"
    for cell, outcome in zip(cells, event.outcomes, strict=True):
        store.add(cell, outcome, device.type, event.versions, cells[cell].stamp)
    store.drop_snapshots(name)
    return _summarise(event.outcomes)


def _summarise(outcomes: Sequence[Outcome]) -> str:
    if len(outcomes) > 1:
        return f"done, with {len(outcomes) - 1} more conditions"
    metrics = outcomes[0].metrics
    return next((f"{name} {metrics[name]:.3g}" for name in HEADLINE_METRICS if name in metrics), "")
