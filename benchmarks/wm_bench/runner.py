"""Runs cells in worker processes, and stores each as it ends."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, wait
from functools import partial
from typing import Any

import torch
from rich.console import Console
from rich.progress import Progress, TaskID

from wm_bench.cell import Cell, Outcome, Worker
from wm_bench.experiments import EXPERIMENTS
from wm_bench.store import Store

HEADLINE_METRICS = ("success", "cost")

_updates: Any = None
"""In a worker: the queue on which it tells how far its training has come."""


def run_cells(
    cells: Sequence[Cell],
    settings: Mapping[str, Any],
    store: Store,
    device: torch.device,
    workers: int,
) -> list[Cell]:
    """Run those of `cells` that `store` lacks, with each experiment's `settings`.

    A cell that fails does not stop the others. Returns those that failed.
    """
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    waiting = [cell for cell in cells if not store.has(cell)]
    if len(waiting) < len(cells):
        console.print(f"{len(cells) - len(waiting)} of {len(cells)} cells are already done")
    # CUDA and OpenMP do not survive a fork.
    context = multiprocessing.get_context("spawn")
    updates = context.SimpleQueue()
    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(workers, context, _start_worker, (updates,))
    failed = []
    try:
        running = {
            pool.submit(_run_cell, cell, settings[cell.experiment], device): cell
            for cell in waiting
        }
        with Progress(console=console, transient=True) as progress:
            overall = progress.add_task("cells", total=len(waiting))
            bars: dict[Cell, TaskID] = {}
            while running:
                done = wait(running, timeout=0.5).done
                while not updates.empty():
                    cell, step, steps = updates.get()
                    if cell not in bars:
                        bars[cell] = progress.add_task(cell.name)
                    progress.update(bars[cell], completed=step, total=steps)
                for future in done:
                    cell = running.pop(future)
                    if error := future.exception():
                        failed.append(cell)
                        summary = f"FAILED with {type(error).__name__}: {error}"
                    else:
                        store.add(cell, future.result(), device.type)
                        summary = _summarise(future.result())
                    if cell in bars:
                        progress.remove_task(bars.pop(cell))
                    progress.advance(overall)
                    count = len(waiting) - len(running)
                    console.print(f"[{count}/{len(waiting)}] {cell.name}: {summary}")
    except BaseException:
        # Otherwise Ctrl-C would wait for the trainings under way.
        for process in set(multiprocessing.active_children()) - others:
            process.terminate()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
    return failed


def _summarise(outcome: Outcome) -> str:
    shown = [name for name in HEADLINE_METRICS if name in outcome.metrics]
    return ", ".join(f"{name} {outcome.metrics[name]:.3g}" for name in shown)


def _start_worker(updates: Any) -> None:
    global _updates
    _updates = updates
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    # One thread each, so that a result does not depend on the number of workers.
    torch.set_num_threads(1)


def _exit_with_parent() -> None:
    """However the runner is killed, no worker trains on for nobody."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run_cell(cell: Cell, settings: Any, device: torch.device) -> Outcome:
    return EXPERIMENTS[cell.experiment].run(cell, settings, Worker(device, partial(_track, cell)))


def _track(cell: Cell, steps: range) -> Iterator[int]:
    for step in steps:
        if step % 50 == 0:
            _updates.put((cell, step, len(steps)))
        yield step
