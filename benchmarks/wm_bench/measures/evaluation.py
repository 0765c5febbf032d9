"""How an agent does on a world's held-out tasks, wherever it was trained."""

from dataclasses import replace

from wm_agents.agent import Agent
from wm_bench.cell import Outcome
from wm_bench.measures import evidence, probes
from wm_bench.pixels.nuisances import Keywords
from wm_bench.pixels.tasks import Attempts, World
from wm_envs.nuisance import Patch


def evaluate(
    agent: Agent,
    world: World,
    keywords: Keywords,
    seed: int,
    tasks: int,
    probe_scenes: int,
    shown: bool = True,
) -> Outcome:
    """Its success, and what its latent holds.

    If `shown`, a patch also gets `patch_saliency`, and details from which to draw maps and plans.
    """
    if not fits(agent, world):
        own, theirs = (each.actions or f"{each.action_size} numbers" for each in (agent, world))
        raise ValueError(f"the model's actions are {own}, but those of {world.name} are {theirs}")
    nuisance, attempts = world.nuisance(keywords), world.tasks.attempt(agent, keywords, seed, tasks)
    solved = success(attempts)
    metrics = solved.metrics | probes.measure(agent, world, nuisance, probe_scenes, seed)
    if not (shown and isinstance(nuisance, Patch)):
        return replace(solved, metrics=metrics)
    assert attempts.starts is not None
    maps = evidence.saliencies(agent, attempts.starts, evidence.background_of(agent, world, seed))
    kept = maps[: evidence.MAPS].astype(float).round(5).tolist()
    metrics["patch_saliency"] = evidence.on_patch(maps, nuisance)
    return replace(solved, metrics=metrics, details={"saliency": kept, "plans": attempts.plans})


def fits(agent: Agent, world: World) -> bool:
    """Whether it gives that world's actions."""
    return (agent.action_size, agent.actions) == (world.action_size, world.actions)


def success(attempts: Attempts) -> Outcome:
    """On all the tasks, and on each subset that has any."""
    metrics = {"success": float(attempts.solved.mean()), "tasks": len(attempts.solved)}
    for name, chosen in attempts.subsets.items():
        if len(solved := attempts.solved[chosen]):
            metrics |= {f"success_{name}": float(solved.mean()), f"tasks_{name}": len(solved)}
    return Outcome(metrics, attempts.solved.astype(int).tolist())
