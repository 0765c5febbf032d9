"""`wm-bench run`"""

import sys
from contextlib import closing, nullcontext
from itertools import chain
from pathlib import Path
from typing import Literal

import numba
import psutil

from wm_bench.commands.changes import Assignments, changed
from wm_bench.runs.cell import MAX_SEED, SNAPSHOT_SECONDS
from wm_envs import checks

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
    world: tuple[str, ...] = (),
    variants: tuple[str, ...] = (),
) -> None:
    """Run experiments, and write results.csv and report.html. Run again, it goes on.

    Args:
        experiments: One or more of modes, traps, boundary, horizon, circles, push, stable-token,
            retention, latent-width, push-traps, cures, fingerprint and model-free.
        out: The run's folder; by default runs/EXPERIMENT-PRESET, with another --world before
            the preset.
        preset: smoke (checks only the wiring), demo or laptop; on pixels also gpu or paper.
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
        world: For the experiments on pixels, any of push (the default), reacher and rooms.
        variants: Which variants to train, where main is the rows without one. stable-token
            trains blind, vit (on the arm) and cnn (on Push-T) only if they are named here.
    """
    from wm_agents import device as devices
    from wm_bench import user_objectives, worlds
    from wm_bench.runs import launch
    from wm_bench.runs.manifest import Manifest
    from wm_bench.runs.pools.cluster import Cluster
    from wm_bench.runs.store import Store

    chosen = launch.choose(experiments, world)
    places = () if {*world} == {worlds.DEFAULT} else world
    store = Store(out or Path("runs", "-".join([*dict.fromkeys(experiments), *places, preset])))
    checks.number("--seeds", seeds, 1, MAX_SEEDS)
    checks.number("--first-seed", first_seed, 0, MAX_SEED)
    checks.number("--gpus", gpus, 0.001, 1)
    checks.number("--snapshot-seconds", snapshot_seconds, 0)
    if workers is not None:
        checks.integer("--workers", workers, 1)
    if gpus != 1 and ray is None:
        raise ValueError("--gpus needs --ray; to share this machine's GPU, give --workers")

    request = launch.Run(
        chosen,
        preset,
        range(first_seed, first_seed + seeds),
        user_objectives.resolve(objectives),
        forms,
        variants,
        lambda settings: changed(settings, set),
        [*chain(*set)],
    )
    request.plan(Manifest(store, new=True))  # Bad input is refused before anything is written.
    pool: Cluster | int
    if ray is None:
        where = devices.choose(device)
        pool = workers or (1 if where.type == "cuda" else _free_workers())
    else:
        pool = Cluster(ray, device, gpus, workers)
        where = pool.device
    with nullcontext() if isinstance(pool, int) else closing(pool):
        cells, failed = request.start(store, where, pool, snapshot_seconds)
    print((store.folder / "report.html").resolve().as_uri())
    if failed:
        sys.exit(
            f"wm-bench: {len(failed)} of {len(cells)} cells failed. Their errors are in "
            f"{store.folder / 'failures'}; run again to retry them"
        )


def _free_workers() -> int:
    cores = numba.config.NUMBA_DEFAULT_NUM_THREADS  # Those that this process may use.
    by_memory = int(psutil.virtual_memory().available / WORKER_MEMORY)
    return max(min(cores, by_memory, MAX_DEFAULT_WORKERS), 1)
