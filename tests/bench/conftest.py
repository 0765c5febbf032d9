import subprocess
import sys
from contextlib import ExitStack

import pytest

from wm_bench.runs import jobs


class InProcess:
    """A pool without the cost of starting one. It notes the cells that it makes."""

    size = 1

    def __init__(self):
        self.told, self.made = [], []

    def submit(self, job):
        if job.purpose == "rows":
            self.made.append(job.name)
        ended = jobs.work(job, lambda event: self.told.append((job.name, event)))
        self.told.append((job.name, ended))

    def events(self):
        told, self.told = self.told, []
        return told

    def close(self):
        pass


@pytest.fixture
def pool(monkeypatch):
    """The cells of a run are made in this process."""
    pool = InProcess()
    monkeypatch.setattr("wm_bench.api.run.LocalPool", lambda size: pool)
    return pool


@pytest.fixture
def undrawn(monkeypatch):
    """Figures take most of a small run's time, so only what they would show is read."""

    def read(stores, find, path):
        rows = stores[0].rows()
        [rows.details[cell] for cell in rows]

    monkeypatch.setattr("wm_bench.api.run.write_report", read)


@pytest.fixture
def launch():
    """Starts wm-bench as a process, whose standard error can be read line by line."""
    # A shell's background job inherits an ignored SIGINT.
    script = (
        "import signal, wm_bench.cli as c; signal.signal(2, signal.default_int_handler); c.main()"
    )
    with ExitStack() as stack:

        def start(*arguments, **options):
            command = [sys.executable, "-c", script, *map(str, arguments)]
            run = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)
            stack.enter_context(run)
            stack.callback(run.kill)
            return run

        yield start
