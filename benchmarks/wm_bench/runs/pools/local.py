"""Worker processes on this machine. Each has a pipe of its own, so one's death harms no other."""

import multiprocessing
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from types import ModuleType
from typing import Any, cast

import torch

from wm_bench.given.signals import STOPS
from wm_bench.runs.jobs import Done, Event, Failed, Job, work
from wm_bench.runs.pools import PATIENCE

PRELOADED = ["torch", "torch._dynamo", "numba", "gymnasium", "matplotlib.figure"]
"""Imported once for all workers, which saves each some seconds. An optimiser needs `_dynamo`."""
LONGEST_TEMP = 70
"""A fork server's socket lies in the temporary folder, and its path may have 107 bytes."""
ENDING_SECONDS = 10
"""A worker whose GPU hangs may not end by itself."""


class LocalPool:
    """A job for `cuda` goes to the GPU that has the fewest jobs. A worker keeps to one GPU."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.processes: dict[Connection, BaseProcess] = {}
        self.busy: dict[Connection, Job] = {}
        self.gpus: dict[Connection, torch.device] = {}
        """Of each worker that has used one."""

    def submit(self, job: Job) -> None:
        if job.device == torch.device("cuda"):
            job = replace(job, device=self._freest_gpu())
        pipe = self._worker_for(job.device)
        self.busy[pipe] = job
        with suppress(ConnectionError):  # `events` tells of a worker that has died.
            pipe.send(job)

    def events(self) -> Iterator[tuple[str, Event]]:
        for pipe in cast(list[Connection], wait(self.busy, PATIENCE)):
            job = self.busy[pipe]
            try:
                event = pipe.recv()
            except (EOFError, OSError):
                event = Failed(f"its process ended with the status {self._end(pipe)}", lost=True)
            else:
                if isinstance(event, Failed) and job.device.type != "cpu":
                    self._end(pipe)  # After some errors a process can never use its GPU again.
            if isinstance(event, Done | Failed):
                del self.busy[pipe]
            yield job.name, event

    def close(self) -> None:
        for pipe, process in self.processes.items():
            if pipe in self.busy:
                process.kill()
            pipe.close()
        for process in self.processes.values():
            process.join()
        self.processes, self.busy, self.gpus = {}, {}, {}

    def _freest_gpu(self) -> torch.device:
        """Of those with equally few jobs, one on which a worker waits."""
        gpus = [torch.device("cuda", number) for number in range(torch.cuda.device_count())]
        used, held = [job.device for job in self.busy.values()], [*self.gpus.values()]
        return min(gpus, key=lambda gpu: (used.count(gpu), -held.count(gpu)))

    def _worker_for(self, device: torch.device) -> Connection:
        idle = [pipe for pipe in self.processes if pipe not in self.busy]
        if device.type == "cpu":
            return min(idle, key=self.gpus.__contains__) if idle else self._start()
        fitting = [pipe for pipe in idle if self.gpus.get(pipe, device) == device]
        if idle and not fitting:
            self._end(idle[0])  # It would hold on to memory of the GPU that it leaves.
        pipe = max(fitting, key=self.gpus.__contains__) if fitting else self._start()
        self.gpus[pipe] = device
        return pipe

    def _end(self, pipe: Connection) -> int | None:
        """Returns its exit status."""
        process = self.processes.pop(pipe)
        self.gpus.pop(pipe, None)
        pipe.close()
        process.join(ENDING_SECONDS)
        if process.is_alive():
            process.kill()
            process.join()
        return process.exitcode

    def _start(self) -> Connection:
        # CUDA and OpenMP do not survive a fork, so workers come from a process that used neither.
        context: Any
        if sys.platform == "linux" and len(os.fsencode(tempfile.gettempdir())) <= LONGEST_TEMP:
            context = multiprocessing.get_context("forkserver")
            context.set_forkserver_preload(PRELOADED)
        else:
            context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs,))
        with _without_main():
            process.start()
        self.processes[ours] = process
        theirs.close()
        return ours


@contextmanager
def _without_main() -> Iterator[None]:
    """A new process would run the user's script again. Its jobs hold all that it needs of that."""
    main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


def _serve(pipe: Connection) -> None:
    # A terminal or a scheduler signals all of a job's processes, and the runner ends its workers.
    for number in (signal.SIGINT, *STOPS):
        signal.signal(number, signal.SIG_IGN)
    # A user's DataLoader should start its processes as it would in their own script.
    multiprocessing.set_start_method(None, force=True)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send(work(pipe.recv(), pipe.send))


def _exit_with_parent() -> None:
    """However the runner is killed, no worker trains on for nobody."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
