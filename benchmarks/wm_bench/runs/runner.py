"""Hands cells to a pool of workers, and stores each as it ends. Only the runner writes."""

import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.progress import Progress, TaskID, TextColumn

from wm_agents.trainer import no_bars
from wm_bench.cell import HEADLINE_METRICS, SNAPSHOT_SECONDS, Cell
from wm_bench.runs import jobs
from wm_bench.runs.dashboards import Dashboard, Watcher
from wm_bench.runs.jobs import Done, Event, Failed, Job, Order
from wm_bench.runs.placement import Placement
from wm_bench.runs.pools import WorkerPool
from wm_bench.runs.store import Store

TRIES = 3
"""For a job whose process or machine dies."""
INTERIM_SECONDS = 30
"""The least work between two pages, for each second that it takes to draw one."""
COLUMNS = TextColumn("{task.description}", markup=False), *Progress.get_default_columns()[1:]


class CellsFailed(RuntimeError):
    """The first failure's traceback is the error's note. `report` is the page, if there is one."""

    def __init__(self, message: str, traceback: str = "", report: Path | None = None) -> None:
        super().__init__(message)
        self.report = report
        if traceback:
            self.add_note(traceback.rstrip())


@dataclass(frozen=True)
class Runner:
    store: Store
    pool: WorkerPool
    placement: Placement
    snapshot_seconds: float = SNAPSHOT_SECONDS
    board: Dashboard | None = None

    def missing(self, orders: Mapping[Cell, Order]) -> list[Job]:
        """A job for each cell that the folder lacks, or for those whose conditions run at once."""
        found: dict[str, Job] = {}
        for cell, order in orders.items():
            if not self.store.has(cell):
                name = (replace(cell, condition="") if order.together else cell).name
                job = found.setdefault(name, Job(name, [], order, self.placement.of(cell)))
                job.cells.append(cell)
        return [*found.values()]

    def untested(self, orders: Mapping[Cell, Order]) -> list[Job]:
        """A job for each control that a stored model lacks, as its run had other nuisances."""
        return [
            Job(own.name, [own], order, self.placement.of(cell), control_of=cell)
            for cell, order in orders.items()
            if order.controls and self.store.has(cell)
            for own in map(cell.control, order.controls)
            if not self.store.has(own)
        ]

    def events(
        self,
        waiting: deque[Job],
        prepared: Callable[[Job], Job] = lambda job: job,
        meanwhile: Callable[[], None] = lambda: None,
    ) -> Iterator[tuple[Job, Event]]:
        """Until no job runs or waits. `meanwhile` is called only when no worker waits for it."""
        running: dict[str, Job] = {}
        while waiting or running:
            while waiting and len(running) < self.pool.size:
                job = waiting.popleft()
                running[job.name] = job
                self.pool.submit(prepared(job))
            meanwhile()
            for name, event in self.pool.events():
                yield running[name], event
                if isinstance(event, Done | Failed):
                    del running[name]

    def run(self, orders: Mapping[Cell, Order], draw: Callable[[], None]) -> list[Cell]:
        """Run the cells that the folder lacks, close the pool, and return those that failed.

        `draw` writes the page. It is called when an experiment has ended while others go on.
        """
        console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        waiting, tries, failed = deque(self.missing(orders)), Counter[str](), []
        if done := len(orders) - sum(len(job.cells) for job in waiting):
            console.print(f"{done} of {len(orders)} cells are already done")
        waiting += self.untested(orders)
        missing = [cell for job in waiting for cell in job.cells]
        for sentence in self.placement.mixtures(self.store.devices(), missing):
            console.print(f"warning: {sentence}")
        left, ended = Counter(cell.part for cell in missing), list[str]()
        due = time.monotonic() + INTERIM_SECONDS

        def interim() -> None:
            nonlocal due
            if ended and (started := time.monotonic()) >= due:
                with suppress(Exception):  # The cells go on, and the last page raises it again.
                    draw()
                    page = self.store.page.resolve().as_uri()
                    console.print(f"done so far: {', '.join(ended)}; see {page}")
                ended.clear()
                due = time.monotonic() + INTERIM_SECONDS * max(1, time.monotonic() - started)

        progress = Progress(*COLUMNS, console=console, transient=True, disable=no_bars(console))
        with closing(self.pool), closing(Watcher(self.board)) as watcher, progress:
            overall, bars = progress.add_task("cells", total=len(missing)), dict[str, TaskID]()
            for job, event in self.events(waiting, partial(self._resumed, console), interim):
                name, part = job.name, job.cells[0].part
                if isinstance(event, Done | Failed) and name in bars:
                    progress.remove_task(bars.pop(name))
                match event:
                    case jobs.Step(step, total):
                        if name not in bars:
                            bars[name] = progress.add_task(name)
                        progress.update(bars[name], completed=step, total=total)
                    case jobs.CurvePoint():
                        watcher.add(job, event)
                    case jobs.Snapshot(number, contents):
                        self.store.add_snapshot(name, number, contents)
                    case Failed(lost=True) if tries[name] + 1 < TRIES:
                        console.print(f"{name} is tried again, as {event.error}")
                        tries[name] += 1
                        waiting.appendleft(job)
                    case _:
                        summary = self._store(job, event, orders)
                        if isinstance(event, Failed):
                            failed += job.cells
                        watcher.end(name, event)
                        left[part] -= len(job.cells)
                        if not left[part]:
                            ended.append(part)
                        progress.update(overall, completed=(count := len(missing) - left.total()))
                        console.print(f"[{count}/{len(missing)}] {name}: {summary}")
        return failed

    def _resumed(self, console: Console, job: Job) -> Job:
        """With its newest snapshots, or the model that it tests."""
        if job.control_of:
            path = self.store.checkpoint(job.control_of)
            return replace(job, trained=path.read_bytes() if path.exists() else None)
        sound = {}
        for number, path in self.store.snapshots(job.name).items():
            if fault := jobs.snapshot_fault(contents := path.read_bytes(), job, number):
                console.print(self.store.set_aside(path, f"{path} is damaged: {fault}"))
            else:
                sound[number] = contents
        if sound:
            console.print(f"{job.name} goes on from a snapshot")
        seconds, watched = self.snapshot_seconds, bool(self.board)
        return replace(job, snapshots=sound, snapshot_seconds=seconds, watched=watched)

    def _store(self, job: Job, event: Done | Failed, orders: Mapping[Cell, Order]) -> str:
        """Returns a few words on how the job ended."""
        if isinstance(event, Failed):
            for cell in job.cells:
                self.store.add_failure(cell, event.error, event.traceback)
            return f"FAILED with {event.error}"
        for cell, outcome in zip(job.cells, event.outcomes, strict=True):
            made = job.device.type, event.versions, orders[job.control_of or cell].stamp
            self.store.add(cell, outcome, *made, job.control_of)
        self.store.drop_snapshots(job.name)
        if len(job.cells) > 1:
            return f"done, with {len(job.cells) - 1} more conditions"
        metrics = event.outcomes[0].metrics
        return next((f"{own} {metrics[own]:.3g}" for own in HEADLINE_METRICS if own in metrics), "")
