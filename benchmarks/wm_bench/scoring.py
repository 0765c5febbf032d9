"""Our planner, tasks and probes, for a model that was trained elsewhere."""

import warnings
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import torch

from wm_agents.agent import Agent
from wm_agents.device import CPU
from wm_agents.planner import PlannerSettings
from wm_agents.settings import override
from wm_agents.world_model import WorldModel
from wm_bench import stats, worlds
from wm_bench.cell import MAX_SEED
from wm_bench.measures import evaluation, probes
from wm_bench.pixels import footprint, outsider
from wm_bench.pixels.nuisances import Keywords
from wm_bench.runs import limits
from wm_bench.worlds import user_worlds
from wm_envs import checks


def score(
    model: WorldModel,
    patch: Keywords | None = None,
    *,
    size: int = 36,
    seed: int = 0,
    tasks: int = 200,
    probe_scenes: int = 12_000,
    planner: Mapping[str, Any] | PlannerSettings | None = None,
    device: torch.device | str = CPU,
    world: user_worlds.Given = worlds.DEFAULT,
) -> dict[str, float]:
    """The metrics of `stable-token`, with its planner and tasks and the plain distance.

    Args:
        model: has `encode`, from uint8 frames (n, size, size, 3) to latents (n, ...), and
            `predict`, from those and actions (n, 20) to the latents five steps later. The actions
            are ten pairs: the five steps before, and the five to take. `planner.block` and
            `planner.memory` change that, and another world's planner may have no memory. Put the
            model in eval mode, and on `device`.
        patch: the env's keywords for the patch, such as {"nuisance": "stable"}; grey by default.
        planner: changes to the world's tuned planner, such as {"method": "mppi"}. A
            `PlannerSettings` replaces it whole.
    """
    sizes = {"size": size, "tasks": tasks, "probe_scenes": probe_scenes}
    for name, value in sizes.items():
        limits.check(name, value)
    shown, drawn = outsider.adapted(model, size)
    outsider.needs(model, "predict")
    checks.integer("seed", seed, 0, MAX_SEED)
    checks.integer("probe_scenes", probe_scenes, 2 * probes.DRAWS)
    place = user_worlds.find(world)
    tuned = place.recipes.laptop.planner_of()
    if isinstance(planner, PlannerSettings):
        _warn_of_defaults(planner, tuned)
    else:
        planner = override(tuned, planner or {}, "planner.")
    for name, value in vars(planner).items():
        limits.check(f"planner.{name}", value)
    footprint.check_tests(planner, checks.integer("tasks", tasks, 1), drawn, probe_scenes)
    on = torch.device(device)
    agent = Agent(shown, planner, drawn, place.action_size, None, False, {}, on, place.actions)
    outcome = evaluation.evaluate(agent, place, patch or {}, seed, tasks, probe_scenes)
    if noisy := probes.noise_in(agent, place, seed):
        warnings.warn(noisy, stacklevel=2)
    low, high = stats.wilson(sum(outcome.per_task), tasks)
    return outcome.metrics | {"success_low": low, "success_high": high}


def _warn_of_defaults(given: PlannerSettings, tuned: PlannerSettings) -> None:
    dropped = [
        f"{each.name}={getattr(tuned, each.name)}"
        for each in fields(given)
        if getattr(tuned, each.name) != getattr(given, each.name) == each.default
    ]
    if dropped:
        warnings.warn(
            f"this PlannerSettings has its defaults in place of the tuned {', '.join(dropped)}. To "
            'keep those, give only your changes, as in planner={"method": "mppi"}',
            stacklevel=3,
        )
