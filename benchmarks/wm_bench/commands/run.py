"""`wm-bench run`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import wm_bench
from wm_bench.cell import SNAPSHOT_SECONDS
from wm_bench.commands.columns import USUAL, Flags, with_dataset
from wm_bench.commands.flags import Device, Repeated, joined

if TYPE_CHECKING:
    import pandas as pd

MOST_LINES = 60


def run(
    experiments: tuple[str, ...],
    /,
    out: Path | None = None,
    preset: str = "laptop",
    seeds: int = 1,
    first_seed: int = 0,
    objectives: tuple[str, ...] = (),
    device: Device = "auto",
    workers: int | None = None,
    forms: tuple[str, ...] = (),
    set: Repeated = (),
    ray: str | None = None,
    gpus: float = 1.0,
    snapshot_seconds: float = SNAPSHOT_SECONDS,
    world: Repeated = (),
    world_option: Repeated = (),
    variants: tuple[str, ...] = (),
    nuisances: tuple[str, ...] = (),
    sweep: Repeated = (),
    policy: str | None = None,
    data: Path | None = None,
    rule: str | None = None,
    dry_run: bool = False,
    log: Literal["tensorboard", "wandb"] | None = None,
    reading: Flags = USUAL,
) -> None:
    """Run experiments, and write results.csv and report.html. Run again, it goes on.

    Args:
        experiments: One or more of gauntlet, light, modes, traps, boundary, horizon, harmonics,
            circles, push, stable-token, retention, latent-width, fingerprint and model-free.
        out: The run's folder; by default runs/EXPERIMENT-PRESET, with another --world before
            the preset.
        preset: smoke (checks only the wiring), demo or laptop; on pixels also gpu or paper.
        seeds: How many seeds to run.
        first_seed: The first of them.
        objectives: Any of vae, obs, e2c, dreamer, jepa, cf, dinowm, infonce, inverse, motion, spr,
            tdmpc and vamp; or your own class, or function fit(data, seed), as FILE.py:NAME or
            MODULE:NAME. By default the experiment's own.
        device: Where to train. cuda is all the GPUs. So is auto if there are any, but it leaves
            the linear experiments and the preset demo on the CPU.
        workers: How many cells run at once; by default one a core up to 4, one a GPU at the
            presets gpu and paper, or as many as a cluster has room for.
        forms: Any of linear, simplified and full; by default all that the experiment has.
        set: Changes to the preset, as NAME=VALUE, such as training.steps=500, or Mine.tau=0.9 for
            your own objective. `wm-bench settings` lists the names.
        ray: Run the cells on the Ray cluster at this address: auto, HOST:PORT or ray://HOST:PORT.
        gpus: On a cluster, the share of a GPU that a cell takes.
        snapshot_seconds: How often a training is saved, so that it can go on after a stop.
        world: For the experiments on pixels, any of push (the default), reacher, rooms, gym:ID
            for a Gymnasium env, and FILE.py:NAME or MODULE:NAME for a function that makes one.
        world_option: Keywords for the env or its function, as NAME=VALUE, such as g=3.7 for
            gym:Pendulum-v1, or door=random for rooms.
        variants: Which variants to train, where main is the rows without one. stable-token
            trains vit (on the arm) and cnn (on Push-T) only if they are named here, light noise and
            vit, and the gauntlet its remedies, erase and inverse, and on Push-T stock.
        nuisances: What the gauntlet runs beside grey; by default the nine that it ranks by: stable,
            faint-light, light, flicker, floor, video, camera, paint and twin. It also takes noise,
            the other patches, your own as FILE.py:CLASS, and several joined by +.
        sweep: Train once for each value, as NAME=A,B,C, with the names of --set. Several names
            give every combination.
        policy: In a Gymnasium env, a function from its observation to the training data's action,
            as FILE.py:NAME or MODULE:NAME; by default actions are random.
        data: In a Gymnasium env, a dataset of its frames and actions to train on instead.
        rule: In a Gymnasium env, a function of the true state and the goal's that says whether the
            goal is reached; by default the frames are compared.
        dry_run: Check everything, try a few steps, and list the cells with an estimate of their
            time. Nothing is written.
        log: Show the curves while they train. It needs the extra `log`.
    """
    flags = joined(locals(), "set", "sweep", "world", "world_option")
    if not experiments and (reading.observation or reading.action):
        raise ValueError("name an experiment, and do so before --observation and --action")
    flags = with_dataset(flags, reading.keywords())
    try:
        results = wm_bench.run(**flags)
    except wm_bench.CellsFailed as error:
        if error.report:
            print(error.report.resolve().as_uri())
        else:
            print(*getattr(error, "__notes__", ()), file=sys.stderr)
        sys.exit(f"wm-bench: {error}")
    if dry_run:
        _show_cells(results)
    else:
        print(results.attrs["report"].resolve().as_uri())


def _show_cells(cells: "pd.DataFrame") -> None:
    left, workers = cells["seconds"][~cells["done"]], cells.attrs["workers"]
    times = cells["seconds"].map(_duration).where(~cells["done"], "done")
    shown = cells.drop(columns=["done", "seconds"]).assign(time=times)
    print(shown.to_string(index=False, max_rows=MOST_LINES, min_rows=MOST_LINES))
    seconds = max([left.sum() / workers, *left])
    print(
        f"{len(left):,} of {len(cells):,} cells are left to run. That should take about "
        f"{_duration(seconds)}, {workers} at a time. Nothing was written."
    )


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
