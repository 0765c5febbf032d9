"""What shows why a model plans well or badly: where its encoder looks, and what its plans do."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from wm_agents.agent import Agent
from wm_agents.world_model import WorldModel, embed
from wm_bench.pixels.tasks import GoalTasks
from wm_envs.patch_look import CELLS

SCENES = 32
"""The first frames of so many tasks are searched for what the encoder looks at."""
PLANS = 12
"""So many tasks' attempts are kept, for a video."""


@torch.inference_mode()
def saliency(model: WorldModel, frame: Tensor, background: Tensor) -> Tensor:
    """(CELLS, CELLS): the square of how far the latent moves when a cell shows `background`.

    Unlike attention or a gradient, this means the same for every encoder.
    """
    index = torch.arange(len(frame), device=frame.device) // (len(frame) // CELLS)
    cell = (CELLS * index[:, None] + index)[..., None]
    hidden = torch.stack([frame.where(cell != each, background) for each in range(CELLS**2)])
    moved = embed(model, hidden) - embed(model, frame[None])
    return moved.square().sum(-1).view(CELLS, CELLS).cpu()


def saliencies(agent: Agent, tasks: GoalTasks) -> np.ndarray:
    """(scenes, CELLS, CELLS), of a model with our networks. Each map sums to 1, or is all 0."""
    model: Any = agent.model
    background = model.networks.background.to(agent.device)
    frames = torch.from_numpy(tasks.observations["pixels"][:SCENES]).to(agent.device)
    maps = torch.stack([saliency(model, frame, background) for frame in frames])
    return (maps / maps.sum((1, 2), keepdim=True).clamp(min=1e-30)).numpy()


def plans(tasks: GoalTasks, pose_size: int) -> list[dict[str, Any]]:
    """The first tasks, once attempted: all that is needed to draw them again."""
    kept = []
    for task, length in enumerate(tasks.lengths[:PLANS]):
        states = tasks.states[: length + 1]
        kept.append(
            {
                "solved": bool(tasks.solved[task]),
                "goal": states[0]["goal"][task, :pose_size].round(2).tolist(),
                "poses": [state["pose"][task, :pose_size].round(2).tolist() for state in states],
                "colours": [state["colour"][task].tolist() for state in states],
            }
        )
    return kept
