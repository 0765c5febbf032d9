"""A request in a run's folder: from the settings that the folder keeps to, to rows and a report."""

import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from wm_bench import worlds
from wm_bench.given import helpers
from wm_bench.report.page import write_report
from wm_bench.runs.cell import Cell
from wm_bench.runs.experiment import Experiment
from wm_bench.runs.jobs import Order
from wm_bench.runs.live import Live
from wm_bench.runs.manifest import Manifest
from wm_bench.runs.placement import Placement
from wm_bench.runs.pools import Pool
from wm_bench.runs.request import Request
from wm_bench.runs.runner import run_cells
from wm_bench.runs.store import Store
from wm_bench.runs.stored_settings import describe, differences, recorded

INTERIM_SECONDS = 30
"""The least work between two pages, for each second that it takes to draw one."""


def plan(request: Request, manifest: Manifest) -> dict[Cell, Order]:
    """All the cells. The request is entered in `manifest`, or refused, but nothing is written."""
    preset = request.preset
    settings = {
        own.part: manifest.start(own, preset, request.change) for own in request.experiments
    }
    orders = request.orders(settings)
    with helpers.recorded() as read:
        digests = {name: own.version() for name, own in request.owns.items()}
    values = {name: request.changes.of_objective(own) for name, own in request.owns.items()}
    label = " ".join([preset, *request.changes.words()])
    for experiment in request.experiments:
        manifest.admit(experiment, label, settings[experiment.part], _tunings(request, experiment))
        manifest.pin(experiment, digests, values)
        world = experiment.world
        with helpers.recorded() as more:
            manifest.pin_world(experiment, None if worlds.is_ours(world) else world)
        files = {**read, **more}
        cells = [cell for cell in orders if cell.part == experiment.part]
        stamps = manifest.ask_for(experiment, settings[experiment.part], cells)
        digests_so_far = manifest.entries[experiment.part]["stamps"]
        for cell, stamp in stamps.items():
            orders[cell] = replace(orders[cell], stamp=stamp, digests=digests_so_far, helpers=files)
    manifest.check_cells()
    manifest.check_folder()
    return orders


def start(
    request: Request,
    store: Store,
    placement: Placement,
    pool: Pool | int,
    snapshot_seconds: float,
    live: Live | None = None,
) -> tuple[list[Cell], list[Cell]]:
    """Run what the folder lacks, and report. Returns all the cells, and those that failed."""
    with store.locked():
        orders = plan(request, manifest := Manifest(store, new=True))
        manifest.write(first=[experiment.part for experiment in request.experiments])
        for sentence in store.mend():
            print(sentence, file=sys.stderr)
        for experiment in request.experiments:
            _tell_of_older_settings(request, experiment, manifest)
        try:
            given = placement, pool, snapshot_seconds, live, _interim_pages(store)
            failed = run_cells(orders, store, *given)
        finally:
            store.write_csv()
        write_report([store], store.folder / "report.html")
    return [*orders], failed


def _interim_pages(store: Store) -> Callable[[list[str]], bool]:
    due = time.monotonic() + INTERIM_SECONDS

    def write(parts: list[str]) -> bool:
        nonlocal due
        if (started := time.monotonic()) < due:
            return False
        with suppress(Exception):  # The cells go on, and the last page raises it again.
            write_report([store], page := (store.folder / "report.html").resolve())
            print(f"done so far: {', '.join(parts)}; see {page.as_uri()}", file=sys.stderr)
        now = time.monotonic()
        due = now + INTERIM_SECONDS * max(1, now - started)
        return True

    return write


def _tunings(request: Request, experiment: Experiment) -> list[str]:
    return [*map(request.tuning_of, request.objectives or experiment.objectives)]


def _tell_of_older_settings(request: Request, experiment: Experiment, manifest: Manifest) -> None:
    def used(settings: Any) -> Mapping[str, Any]:
        return recorded(settings, settings, _tunings(request, experiment))

    fresh = request.change(experiment.presets[request.preset])
    if found := differences(used(manifest.settings(experiment)), used(fresh)):
        print(
            f"{experiment.part} goes on with the settings in {manifest.path} "
            f"({describe(found, 'there', 'in the preset', len(found))})",
            file=sys.stderr,
        )
