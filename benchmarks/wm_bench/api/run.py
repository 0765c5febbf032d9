"""`wm_bench.run`"""

import sys
import warnings
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from wm_agents import device as devices
from wm_bench import worlds
from wm_bench.api.arguments import as_table, several
from wm_bench.cell import MAX_SEED, SNAPSHOT_SECONDS, Cell, safe_name
from wm_bench.experiments import choose, experiment_of
from wm_bench.given import user_data, user_objectives
from wm_bench.given.signals import guarded
from wm_bench.measures import floors
from wm_bench.pixels import footprint
from wm_bench.pixels.setups import Setup
from wm_bench.report import pixels
from wm_bench.report.page import write_report
from wm_bench.runs import dashboards
from wm_bench.runs.changes import Assignments, Changes, combinations
from wm_bench.runs.manifest import Manifest
from wm_bench.runs.placement import Placement
from wm_bench.runs.pools import WorkerPool
from wm_bench.runs.pools.cluster import Cluster
from wm_bench.runs.pools.local import LocalPool
from wm_bench.runs.rehearsal import rehearse
from wm_bench.runs.request import RunRequest
from wm_bench.runs.runner import CellsFailed, Runner
from wm_bench.runs.store import Store
from wm_bench.runs.tryout import try_settings
from wm_bench.worlds import user_worlds
from wm_envs import checks, user_code
from wm_envs.nuisance.lookup import Choice

MAX_SEEDS = 10_000


@guarded()
def run(
    experiments: str | Sequence[str],
    *more: str,
    out: Path | str | None = None,
    world: user_worlds.Given | Sequence[user_worlds.Given] | None = None,
    world_option: user_worlds.Options | None = None,
    objectives: user_objectives.Given | Sequence[user_objectives.Given] | None = None,
    preset: str = "laptop",
    seeds: int = 1,
    first_seed: int = 0,
    set: Assignments | None = None,
    sweep: Assignments | None = None,
    forms: str | Sequence[str] | None = None,
    variants: str | Sequence[str] | None = None,
    nuisances: Choice | Sequence[Choice] = None,
    policy: Callable[[Any], Any] | str | None = None,
    data: user_data.Given | None = None,
    rule: Callable[[Any, Any], bool] | str | None = None,
    dry_run: bool = False,
    log: str | None = None,
    device: str = "auto",
    workers: int | None = None,
    ray: str | None = None,
    gpus: float = 1.0,
    snapshot_seconds: float = SNAPSHOT_SECONDS,
    **reading: Any,
) -> pd.DataFrame:
    """Run experiments, write the folder `out`, and return its results.csv. Run again, it goes on.

    The arguments are the flags of `wm-bench run`. Objectives, worlds, nuisances, policies and
    rules may be the objects themselves, and `world_option`, `set` and `sweep` dicts, such as
    {"Mine.tau": [0.9, 0.99]}. The result's `attrs["report"]` is the page's path.

    With `dry_run` nothing is written. The result then has a row for each cell, which says whether
    it is `done` and how many `seconds` it should take, and its `attrs["workers"]` run at once.

    Raises:
        ValueError: for bad input, before anything is written.
        CellsFailed: once all the other cells are stored.
    """
    user_code.stop_if_reading()
    seeds = checks.integer("--seeds", seeds, 1, MAX_SEEDS)
    first_seed = checks.integer("--first-seed", first_seed, 0, MAX_SEED)
    checks.number("--gpus", gpus, 0.001, 1)
    checks.number("--snapshot-seconds", snapshot_seconds, 0)
    if workers is not None:
        checks.integer("--workers", workers, 1)
    if gpus != 1 and ray is None:
        raise ValueError("--gpus needs --ray; to share this machine's GPU, give --workers")
    names = [*several(experiments), *more]
    if data is None or policy is None:  # The world refuses both.
        data = user_data.opened(data, **reading)
    places = user_worlds.find_each(
        several(world), world_option, policy=policy, data=data, rule=rule
    )
    request = RunRequest(
        choose(names, places, several(nuisances)),
        preset,
        range(first_seed, first_seed + seeds),
        user_objectives.resolve(several(objectives)),
        several(forms),
        several(variants),
        Changes.of(set or ()),
        combinations(sweep or ()),
    )
    if dry_run and request.functions:
        raise ValueError(f"--dry-run cannot time {request.functions[0]} without running all of it")
    where = [own.name if own.is_ours else safe_name(own.env) for own in places]
    usual = "-".join([*dict.fromkeys(names), *([] if where == [worlds.DEFAULT] else where), preset])
    store = Store(Path(out or Path("runs", usual)).expanduser())
    orders = request.orders(Manifest(store, new=True))
    for cell, order in orders.items() if ray is None else ():
        if isinstance(order.settings, Setup) and cell.form != "reference":
            footprint.check_cell(order.settings, request.tuning_of(cell.objective))
    board = dashboards.choose(log, store.folder) if log else None
    pool, placement = _pool(orders, preset, device, workers, ray, gpus)
    runner = Runner(store, pool, placement, snapshot_seconds, board)
    with closing(pool):
        try_settings(request, orders, runner)
        if dry_run:
            return rehearse(orders, runner)
        failed = _start(request, runner)
    rows = store.rows()
    for place in places:
        if warning := floors.warning(pixels.chance(rows.where(env=place.env)), place.title):
            warnings.warn(warning, stacklevel=2)
    if failed:
        raise CellsFailed(
            f"{len(failed)} of {len(orders)} cells failed. Their errors are in "
            f"{store.folder / 'failures'}; run again to retry them. The first is "
            f"{store.failures()[failed[0]]}",
            store.traceback(failed[0]),
            store.page,
        )
    results = as_table(store.folder / "results.csv")
    results.attrs["report"] = store.page
    return results


def _start(request: RunRequest, runner: Runner) -> list[Cell]:
    """Run what the folder lacks, and draw its page. Returns the cells that failed."""
    store = runner.store
    draw = partial(write_report, [store], experiment_of, store.page)
    with store.locked():
        # Again, as another run may have written there before the lock was taken.
        orders = request.orders(manifest := Manifest(store, new=True))
        manifest.write(first=[experiment.part for experiment in request.experiments])
        for sentence in [*store.mend(), *request.caveats(manifest)]:
            print(sentence, file=sys.stderr)
        try:
            failed = runner.run(orders, draw)
        finally:
            store.write_csv()
        draw()
    return failed


def _pool(
    cells: Collection[Cell],
    preset: str,
    device: str,
    workers: int | None,
    ray: str | None,
    gpus: float,
) -> tuple[WorkerPool, Placement]:
    if ray is not None:
        checks.choice("device on a cluster", device, ("auto", "cpu", "cuda"))
        # A run that would leave a GPU idle must not make the cluster start one.
        given_one = Placement.asked(device, torch.device("cuda"), preset)
        idle = device == "auto" and all(given_one.of(cell) == devices.CPU for cell in cells)
        cluster = Cluster(ray, "cpu" if idle else device, gpus, workers)
        return cluster, Placement.asked(device, cluster.device, preset)
    placement = Placement.asked(device, devices.choose(device), preset)
    return LocalPool(workers or placement.usual_workers(cells, preset)), placement
