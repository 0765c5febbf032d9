"""How an agent does on a world's held-out tasks, wherever it was trained."""

from dataclasses import replace

from wm_agents.agent import Agent
from wm_agents.planner import PlannerSettings
from wm_bench.pixels import probes
from wm_bench.pixels.settings import Law
from wm_bench.pixels.tasks import GoalTasks
from wm_bench.pixels.world import PixelWorld
from wm_bench.runs.cell import Outcome
from wm_envs.nuisance import Patch
from wm_envs.patch_look import CELLS


def evaluate(
    agent: Agent, world: PixelWorld, law: Law, seed: int, tasks: int, probe_scenes: int
) -> Outcome:
    """Its success, and what its latent holds."""
    return judge(agent, world, law, seed, attempt(agent, world, law, seed, tasks), probe_scenes)


def attempt(agent: Agent, world: PixelWorld, law: Law, seed: int, count: int) -> GoalTasks:
    """The seed's tasks under that patch, once the agent has tried them."""
    tasks = world.tasks(count, seed, size=agent.size, **law)
    agent.reset(seed)
    tasks.attempt(agent.plan)
    return tasks


def judge(
    agent: Agent, world: PixelWorld, law: Law, seed: int, tasks: GoalTasks, probe_scenes: int
) -> Outcome:
    """`evaluate`, with tasks that were attempted."""
    solved = success(world, tasks)
    held = probes.measure(agent, world, patch_of(law), probe_scenes, seed)
    return replace(solved, metrics=solved.metrics | held)


def reference(
    name: str, world: PixelWorld, seed: int, count: int, planner: PlannerSettings
) -> Outcome:
    """Of an agent that sees no frames, and so does the same under every patch."""
    tasks = world.tasks(count, seed, obs_type="state", size=CELLS)
    tasks.attempt(world.reference(name, tasks, planner, seed))
    return success(world, tasks)


def success(world: PixelWorld, tasks: GoalTasks) -> Outcome:
    """Of tasks that were attempted: on all, and on each subset that has any."""
    metrics = {"success": float(tasks.solved.mean()), "tasks": len(tasks.solved)}
    first = tasks.states[0]
    for name, chosen in world.belonging(first["pose"], first["goal"]).items():
        if len(solved := tasks.solved[chosen]):
            metrics |= {f"success_{name}": float(solved.mean()), f"tasks_{name}": len(solved)}
    return Outcome(metrics, tasks.solved.astype(int).tolist())


def patch_of(law: Law) -> Patch:
    """Training frames have no goal."""
    return Patch(**{name: value for name, value in law.items() if name != "goal_colour"})
