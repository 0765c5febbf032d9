"""How an agent does on a world's held-out tasks, wherever it was trained."""

from dataclasses import replace

from wm_agents.agent import Agent
from wm_bench.measures import evidence, probes
from wm_bench.pixels.settings import Law
from wm_bench.pixels.world import Attempts, PixelWorld
from wm_bench.runs.cell import Outcome
from wm_envs.nuisance import Patch


def evaluate(
    agent: Agent, world: PixelWorld, law: Law, seed: int, tasks: int, probe_scenes: int
) -> Outcome:
    """Its success, what its latent holds, and where its encoder looks."""
    check_actions(agent, world)
    attempts = world.attempt(agent, law, seed, tasks)
    judged = judge(agent, world, law, seed, attempts, probe_scenes)
    return with_evidence(judged, agent, world, law, seed, attempts)


def check_actions(agent: Agent, world: PixelWorld) -> None:
    if (agent.action_size, agent.actions) != (world.action_size, world.actions):
        own, theirs = (each.actions or f"{each.action_size} numbers" for each in (agent, world))
        raise ValueError(f"the model's actions are {own}, but those of {world.name} are {theirs}")


def judge(
    agent: Agent, world: PixelWorld, law: Law, seed: int, attempts: Attempts, probe_scenes: int
) -> Outcome:
    """Its success, and what its latent holds."""
    solved = success(attempts)
    held = probes.measure(agent, world, patch_of(law), probe_scenes, seed)
    return replace(solved, metrics=solved.metrics | held)


def with_evidence(
    outcome: Outcome, agent: Agent, world: PixelWorld, law: Law, seed: int, attempts: Attempts
) -> Outcome:
    """With `patch_saliency`, and the details from which a report draws maps and plans."""
    assert attempts.starts is not None
    maps = evidence.saliencies(agent, attempts.starts, evidence.background_of(agent, world, seed))
    kept = maps[: evidence.MAPS].astype(float).round(5).tolist()
    return replace(
        outcome,
        metrics=outcome.metrics | {"patch_saliency": evidence.on_patch(maps, patch_of(law).look)},
        details=outcome.details | {"saliency": kept, "plans": attempts.plans},
    )


def success(attempts: Attempts) -> Outcome:
    """On all the tasks, and on each subset that has any."""
    metrics = {"success": float(attempts.solved.mean()), "tasks": len(attempts.solved)}
    for name, chosen in attempts.subsets.items():
        if len(solved := attempts.solved[chosen]):
            metrics |= {f"success_{name}": float(solved.mean()), f"tasks_{name}": len(solved)}
    return Outcome(metrics, attempts.solved.astype(int).tolist())


def patch_of(law: Law) -> Patch:
    """Training frames have no goal, and the door is the world's."""
    return Patch(
        **{name: value for name, value in law.items() if name not in ("goal_colour", "door")}
    )
