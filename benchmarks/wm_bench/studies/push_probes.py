"""What a frozen pixel encoder holds, measured on episodes that it was not trained on."""

import numpy as np
import torch
from torch import Tensor

from wm_agents import probes
from wm_agents.world_model import WorldModel, embed
from wm_envs.nuisance import Patch
from wm_envs.push import Renderer, collect

POSITIONS = ("pusher_x", "pusher_y", "block_x", "block_y")
HELD_OUT = 2**40
"""Added to a seed, it gives episodes that no training seed gives."""
DRAWS = 8
"""Colours for each scene, in `patch_share`."""


def measure(
    model: WorldModel, patch: Patch, size: int, scenes: int, seed: int, device: torch.device
) -> dict[str, float]:
    """A probe's R² for each state variable, and the patch's share of the latent's variance."""
    renderer = Renderer(size, patch.look)
    colours = patch.sample(scenes, 0, seed + HELD_OUT)[:, 0]

    @torch.inference_mode()
    def encode(poses: np.ndarray) -> Tensor:
        frames = torch.from_numpy(renderer(poses, colours[: len(poses)]))
        return torch.cat([embed(model, chunk.to(device)).cpu() for chunk in frames.split(512)])

    # One scene from each episode, so that the probe is scored on other episodes than it fits.
    steps = np.random.default_rng(seed).integers(61, size=scenes)
    poses = collect(scenes, 60, seed + HELD_OUT)[0][np.arange(scenes), steps]
    targets = np.column_stack([poses[:, :4], np.cos(poses[:, 4]), np.sin(poses[:, 4]), colours])
    generator = torch.Generator().manual_seed(seed)
    *positions, cos, sin, red, green, blue = probes.nonlinear_probe(
        encode(poses), torch.from_numpy(targets), generator
    ).tolist()
    recoloured = encode(poses[: scenes // DRAWS].repeat(DRAWS, 0)).unflatten(0, (-1, DRAWS))
    return {
        **{f"r2_{name}": value for name, value in zip(POSITIONS, positions, strict=True)},
        "r2_block_angle": (cos + sin) / 2,
        "patch_share": probes.nuisance_share(recoloured),
    } | ({} if patch.nuisance == "grey" else {"r2_patch": (red + green + blue) / 3})
