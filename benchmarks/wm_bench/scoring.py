"""Our planner, tasks and probes, for a model that was trained elsewhere."""

import torch
from torch import Tensor

from wm_agents.agent import Agent
from wm_agents.device import CPU
from wm_agents.planner import PlannerSettings
from wm_agents.world_model import StatefulModel, WorldModel
from wm_bench import stats, worlds
from wm_bench.pixels import evaluation, probes
from wm_bench.pixels.settings import Law
from wm_bench.runs.cell import MAX_SEED
from wm_envs import checks
from wm_envs.scene import ACTION_SIZE


def score(
    model: WorldModel,
    patch: Law | None = None,
    *,
    size: int = 36,
    seed: int = 0,
    tasks: int = 200,
    probe_scenes: int = 12_000,
    planner: PlannerSettings | None = None,
    device: torch.device | str = CPU,
    world: str = worlds.DEFAULT,
) -> dict[str, float]:
    """Success and probes, with the planner and tasks of `stable-token` and the plain distance.

    Args:
        model: has `encode`, from uint8 frames (n, size, size, 3) to latents (n, k), and `predict`,
            from latents (n, k) and actions (n, 20) to the latents five env steps later. The actions
            are ten pairs: the five steps before, and the five to take. `planner.block` and
            `planner.memory` change that, and another world's planner may have no memory. Put the
            model in eval mode, and on `device`.
        patch: the env's keywords for the patch, such as {"nuisance": "stable"}; grey by default.
    """
    for name in ("encode", "predict"):
        if not callable(getattr(model, name, None)):
            raise ValueError(f"a model needs a method {name}, which {type(model).__name__} lacks")
    checks.integer("seed", seed, 0, MAX_SEED)
    checks.integer("probe_scenes", probe_scenes, 2 * probes.DRAWS)
    place = worlds.find(world)
    model = model if isinstance(model, StatefulModel) else _Flat(model)
    planner = planner or place.setup.planner
    agent = Agent(model, planner, size, ACTION_SIZE, bf16=False, device=torch.device(device))
    outcome = evaluation.evaluate(agent, place, patch or {}, seed, tasks, probe_scenes)
    low, high = stats.wilson(sum(outcome.per_task), tasks)
    return outcome.metrics | {"success_low": low, "success_high": high}


class _Flat:
    """Spares a model the planner's further leading dimensions, and checks what it gives."""

    def __init__(self, model: WorldModel) -> None:
        self.model = model

    def encode(self, observations: Tensor) -> Tensor:
        frames = observations.flatten(0, -4)
        latents = torch.as_tensor(self.model.encode(frames), device=frames.device)
        if latents.ndim != 2 or len(latents) != len(frames):
            raise ValueError(
                f"encode must give latents ({len(frames)}, k) for frames {tuple(frames.shape)}, "
                f"got {tuple(latents.shape)}"
            )
        return latents.float().unflatten(0, observations.shape[:-3])

    def predict(self, latents: Tensor, actions: Tensor) -> Tensor:
        flat, moves = latents.flatten(0, -2), actions.flatten(0, -2)
        following = torch.as_tensor(self.model.predict(flat, moves), device=flat.device)
        if following.shape != flat.shape:
            raise ValueError(
                f"predict must give latents {tuple(flat.shape)}, got {tuple(following.shape)}"
            )
        return following.float().reshape(latents.shape)
