"""What a frozen pixel encoder holds, measured on episodes that it was not trained on."""

import numpy as np
import torch
from torch import Tensor

from wm_agents import probes
from wm_agents.agent import Agent
from wm_agents.world_model import embed
from wm_bench.pixels.world import PixelWorld
from wm_envs.nuisance import Patch

HELD_OUT = 2**40
"""Added to a seed, it gives episodes that no training seed gives."""
STEPS = 60
"""In each of those episodes."""
DRAWS = 8
"""Colours for each scene, in `patch_share`."""


def measure(
    agent: Agent, world: PixelWorld, patch: Patch, scenes: int, seed: int
) -> dict[str, float]:
    """A probe's R² for each of the world's values, and the patch's share of the latent."""
    renderer = world.scene.renderer(agent.size, patch.look)
    colours = patch.sample(scenes, 0, seed + HELD_OUT)[:, 0]

    @torch.inference_mode()
    def encode(states: np.ndarray) -> Tensor:
        chunks = torch.from_numpy(renderer(states, colours[: len(states)])).split(512)
        return torch.cat([embed(agent.model, chunk.to(agent.device)).cpu() for chunk in chunks])

    # One scene from each episode, so that the probe is scored on other episodes than it fits.
    steps = np.random.default_rng(seed).integers(STEPS + 1, size=scenes)
    states = world.scene.collect(scenes, STEPS, seed + HELD_OUT)[0][np.arange(scenes), steps]
    values = world.values(states) | ({} if patch.nuisance == "grey" else {"patch": colours})
    targets, generator = np.hstack([*values.values()]), torch.Generator().manual_seed(seed)
    explained = probes.nonlinear_probe(encode(states), torch.from_numpy(targets), generator)
    parts = explained.split([own.shape[1] for own in values.values()])
    recoloured = encode(states[: scenes // DRAWS].repeat(DRAWS, 0)).unflatten(0, (-1, DRAWS))
    return {f"r2_{name}": float(part.mean()) for name, part in zip(values, parts, strict=True)} | {
        "patch_share": probes.nuisance_share(recoloured)
    }
