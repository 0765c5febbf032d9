"""`wm-bench evaluate`"""

import json as jsonlib
from itertools import chain
from pathlib import Path

import wm_bench
from wm_bench.commands.flags import Device, Repeated


def evaluate(
    checkpoint: Path,
    /,
    world: str | None = None,
    world_option: Repeated = (),
    nuisance: str | None = None,
    seed: int | None = None,
    tasks: int | None = None,
    objective: str | None = None,
    device: Device = "auto",
    json: bool = False,
    rule: str | None = None,
    set: Repeated = (),
) -> None:
    """Score a saved agent on goal tasks, beside the floors, and probe its latent.

    Args:
        checkpoint: From a run's folder checkpoints, or from `train`.
        world: As for `run`; by default the one that it was trained in.
        world_option: As for `run`.
        nuisance: As for `train`; by default the one that it was trained under.
        seed: Of the tasks; by default its own, which repeats its rows.
        tasks: How many; by default as many as in its run.
        objective: For a model of your own, its class as FILE.py:CLASS or MODULE:CLASS.
        device: Where to plan; auto is CUDA when there is a GPU.
        json: Print JSON in place of a table.
        rule: As for `run`.
        set: The nuisance's strength, persistence or pictures, as NAME=VALUE.
    """
    from wm_agents import device as devices

    agent = wm_bench.load(checkpoint, objective).to(devices.choose(device))
    given = seed, tasks, rule, [*chain(*world_option)], nuisance, [*chain(*set)]
    metrics = wm_bench.evaluate(agent, world, None, *given)
    lines = [f"{name:18}{value:z.4g}" for name, value in metrics.items()]
    print(jsonlib.dumps(metrics) if json else "\n".join(lines))
