"""A request in a run's folder, from its cells to their rows and a page."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from wm_bench.cell import Cell
from wm_bench.runs.experiment import Experiment
from wm_bench.runs.live import Live
from wm_bench.runs.manifest import Manifest
from wm_bench.runs.placement import Placement
from wm_bench.runs.pools import Pool
from wm_bench.runs.request import Request
from wm_bench.runs.runner import run_cells
from wm_bench.runs.store import Store
from wm_bench.runs.stored_settings import as_json, describe, differences

INTERIM_SECONDS = 30
"""The least work between two pages, for each second that it takes to draw one."""


def start(
    request: Request,
    store: Store,
    placement: Placement,
    pool: Pool | int,
    snapshot_seconds: float,
    draw: Callable[[Path], None],
    live: Live | None = None,
) -> tuple[list[Cell], list[Cell]]:
    """Run what the folder lacks, and `draw` its page. Returns all cells, and those that failed."""
    page = store.folder / "report.html"
    with store.locked():
        orders = request.orders(manifest := Manifest(store, new=True))
        manifest.write(first=[experiment.part for experiment in request.experiments])
        for sentence in store.mend():
            print(sentence, file=sys.stderr)
        for experiment in request.experiments:
            _tell_of_older_settings(request, experiment, manifest)
        try:
            given = placement, pool, snapshot_seconds, live, _interim_pages(draw, page)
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


def _tell_of_older_settings(request: Request, experiment: Experiment, manifest: Manifest) -> None:
    fresh = request.changes.without(request.owns).apply(experiment.presets[request.preset])
    used = request.tunings(experiment)
    if found := differences(as_json(manifest.settings(experiment), used), as_json(fresh, used)):
        print(
            f"{experiment.part} goes on with the settings in {manifest.path} "
            f"({describe(found, 'there', 'in the preset', len(found))})",
            file=sys.stderr,
        )
