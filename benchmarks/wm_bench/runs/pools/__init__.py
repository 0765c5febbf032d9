"""Where jobs run: on this machine's cores, or on a Ray cluster."""

from collections.abc import Iterator
from typing import Protocol

from wm_bench.runs.jobs import Event, Job

PATIENCE = 0.5
"""The seconds for which `events` waits at most."""


class WorkerPool(Protocol):
    size: int
    """How many jobs it takes at once."""

    def submit(self, job: Job) -> None: ...

    def events(self) -> Iterator[tuple[str, Event]]:
        """Those that are new, by their job's name. A job's last one is `Done` or `Failed`."""
        ...

    def close(self) -> None:
        """Stops whatever is still running."""
        ...
