"""A request in a run's folder, from its cells to their rows and a page."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from wm_bench.cell import Cell
from wm_bench.runs.dashboards import Dashboard
from wm_bench.runs.manifest import Manifest
from wm_bench.runs.placement import Placement
from wm_bench.runs.pools import WorkerPool
from wm_bench.runs.request import RunRequest
from wm_bench.runs.runner import run_cells
from wm_bench.runs.store import Store

INTERIM_SECONDS = 30
"""The least work between two pages, for each second that it takes to draw one."""


def start(
    request: RunRequest,
    store: Store,
    placement: Placement,
    pool: WorkerPool,
    snapshot_seconds: float,
    draw: Callable[[Path], None],
    board: Dashboard | None,
) -> tuple[list[Cell], list[Cell]]:
    """Run what the folder lacks, and `draw` its page. Returns all cells, and those that failed."""
    page = store.folder / "report.html"
    with store.locked():
        orders = request.orders(manifest := Manifest(store, new=True))
        manifest.write(first=[experiment.part for experiment in request.experiments])
        for sentence in [*store.mend(), *request.kept_settings(manifest)]:
            print(sentence, file=sys.stderr)
        try:
            given = placement, pool, snapshot_seconds, board, _interim_pages(draw, page)
            failed = run_cells(orders, store, *given)
        finally:
            store.write_csv()
        draw(page)
    return [*orders], failed


def _interim_pages(draw: Callable[[Path], None], page: Path) -> Callable[[list[str]], bool]:
    due = time.monotonic() + INTERIM_SECONDS

    def write(parts: list[str]) -> bool:
        nonlocal due
        if (started := time.monotonic()) < due:
            return False
        with suppress(Exception):  # The cells go on, and the last page raises it again.
            draw(page)
            print(
                f"done so far: {', '.join(parts)}; see {page.resolve().as_uri()}", file=sys.stderr
            )
        now = time.monotonic()
        due = now + INTERIM_SECONDS * max(1, now - started)
        return True

    return write
