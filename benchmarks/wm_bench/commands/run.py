"""`wm-bench run`"""

import sys
from contextlib import closing, nullcontext
from itertools import chain
from pathlib import Path
from typing import Literal

import numba
import psutil

from wm_bench.cell import MAX_SEED, SNAPSHOT_SECONDS
from wm_bench.commands.changes import Assignments, changed
from wm_envs import checks

FORMS = ("linear", "simplified", "full")
MAX_SEEDS = 10_000
WORKER_MEMORY = 1.5e9
MAX_DEFAULT_WORKERS = 4
"""A container sees all of its host's cores and memory, whatever its own limits."""


def run(
    experiments: tuple[str, ...],
    /,
    out: Path | None = None,
    preset: str = "laptop",
    seeds: int = 1,
    first_seed: int = 0,
    objectives: tuple[str, ...] = (),
    device: Literal["auto", "cpu", "cuda"] = "auto",
    workers: int | None = None,
    forms: tuple[str, ...] = (),
    set: Assignments = (),
    ray: str | None = None,
    gpus: float = 1.0,
    snapshot_seconds: float = SNAPSHOT_SECONDS,
) -> None:
    """Run experiments, and write results.csv and report.html. Run again, it goes on.

    Args:
        experiments: One or more of modes, traps, boundary, horizon, circles, push, stable-token,
            retention, latent-width, push-traps, cures, fingerprint and model-free.
        out: The run's folder; by default runs/EXPERIMENT-PRESET.
        preset: smoke (checks only the wiring), demo or laptop; on the pushing scene also
            gpu or paper.
        seeds: How many seeds to run.
        first_seed: The first of them.
        objectives: Any of vae, obs, e2c, dreamer and jepa, and your own as FILE.py:CLASS or
            MODULE:CLASS; by default the experiment's own.
        device: Where to train; auto is CUDA when there is a GPU.
        workers: How many cells run at once; by default one a core up to 4, one on a GPU, or
            as many as a cluster has room for.
        forms: Any of linear, simplified and full; by default all that the experiment has.
        set: Changes to the preset, as NAME=VALUE, with the names of run.json joined by dots.
            For example tunings.jepa.networks.encoder_kind=vit.
        ray: Run the cells on the Ray cluster at this address: auto, HOST:PORT or ray://HOST:PORT.
        gpus: On a cluster, the share of a GPU that a cell takes.
        snapshot_seconds: How often a training is saved, so that it can go on after a stop.
    """
    from wm_agents import device as devices
    from wm_bench import own
    from wm_bench.experiments import EXPERIMENTS
    from wm_bench.pools.cluster import Cluster
    from wm_bench.report.page import write_report
    from wm_bench.runner import run_cells
    from wm_bench.store import Store

    if not experiments:
        raise ValueError(f"name an experiment: {', '.join(EXPERIMENTS)}")
    chosen = {
        name: EXPERIMENTS[checks.choice("experiment", name, EXPERIMENTS)] for name in experiments
    }
    store = Store(out or Path("runs", "-".join([*chosen, preset])))
    for name, experiment in chosen.items():
        checks.choice("preset", preset, experiment.presets)
        if experiment.earlier:
            earlier = experiment.earlier.presets[preset]
            if earlier != experiment.presets[preset] and store.holds(name, changed(earlier, set)):
                print(f"{store.folder} goes on with an earlier release's {name}", file=sys.stderr)
                chosen[name] = experiment.earlier
    presets = {name: experiment.presets[preset] for name, experiment in chosen.items()}
    settings = {name: changed(values, set) for name, values in presets.items()}
    sources = own.resolve(objectives)
    for form in forms:
        checks.choice("form", form, FORMS)
    checks.number("--seeds", seeds, 1, MAX_SEEDS)
    checks.number("--first-seed", first_seed, 0, MAX_SEED)
    checks.number("--gpus", gpus, 0.001, 1)
    checks.number("--snapshot-seconds", snapshot_seconds, 0)
    if workers is not None:
        checks.integer("--workers", workers, 1)
    if gpus != 1 and ray is None:
        raise ValueError("--gpus needs --ray; to share this machine's GPU, give --workers")

    seed_range = range(first_seed, first_seed + seeds)
    cells = [
        cell
        for name, experiment in chosen.items()
        for cell in experiment.cells(seed_range, [*sources], settings[name])
        if cell.form in (*(forms or FORMS), "reference")
    ]
    if forms and all(cell.form == "reference" for cell in cells):
        raise ValueError(f"no model of {', '.join(chosen)} has the form {' or '.join(forms)}")
    pool: Cluster | int
    if ray is None:
        where = devices.choose(device)
        pool = workers or (1 if where.type == "cuda" else _free_workers())
    else:
        pool = Cluster(ray, device, gpus, workers)
        where = pool.device
    digests = {name: source.version() for name, source in sources.items() if source}
    with nullcontext() if isinstance(pool, int) else closing(pool), store.locked():
        store.begin(" ".join([preset, *chain(*set)]), settings, presets, digests)
        try:
            failed = run_cells(cells, settings, store, where, pool, sources, snapshot_seconds)
        finally:
            store.write_csv()
        write_report([store], page := store.folder / "report.html")
    print(page.resolve().as_uri())
    if failed:
        sys.exit(
            f"wm-bench: {len(failed)} of {len(cells)} cells failed. Their errors are in "
            f"{store.folder / 'failures'}; run again to retry them"
        )


def _free_workers() -> int:
    cores = numba.config.NUMBA_DEFAULT_NUM_THREADS  # Those that this process may use.
    by_memory = int(psutil.virtual_memory().available / WORKER_MEMORY)
    return max(min(cores, by_memory, MAX_DEFAULT_WORKERS), 1)
