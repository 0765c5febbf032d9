"""`wm-bench evaluate`"""

import json as jsonlib
from pathlib import Path
from typing import Literal


def evaluate(
    checkpoint: Path,
    /,
    world: str | None = None,
    nuisance: str | None = None,
    seed: int | None = None,
    tasks: int | None = None,
    objective: str | None = None,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    json: bool = False,
) -> None:
    """Score a saved agent on goal tasks, beside the floors, and probe its latent.

    Args:
        checkpoint: From a run's folder checkpoints, or from `train`.
        world: push, reacher or rooms; by default the one that it was trained in.
        nuisance: grey, stable or unpredictable; by default the patch that it was trained under.
        seed: Of the tasks; by default its own, which repeats its rows.
        tasks: How many; by default as many as in its run.
        objective: For a model of your own, its class as FILE.py:CLASS or MODULE:CLASS.
        device: Where to plan; auto is CUDA when there is a GPU.
        json: Print JSON in place of a table.
    """
    from wm_agents import device as devices
    from wm_bench import saved_agents, user_objectives

    sources = user_objectives.resolve([objective] if objective else []).values()
    kind = next((source.load() for source in sources if source), None)
    agent = saved_agents.load(checkpoint, kind).to(devices.choose(device))
    patch = {"nuisance": nuisance} if nuisance else None
    metrics = saved_agents.evaluate(agent, world, patch, seed, tasks)
    lines = [f"{name:16}{value:z.4g}" for name, value in metrics.items()]
    print(jsonlib.dumps(metrics) if json else "\n".join(lines))
