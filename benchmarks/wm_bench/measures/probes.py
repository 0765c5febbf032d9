"""What a frozen pixel encoder holds, measured on episodes that it was not trained on."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from wm_agents import probes
from wm_agents.agent import Agent
from wm_agents.world_model import WorldModel, embed
from wm_bench.pixels.world import PixelWorld, Scenes
from wm_envs.nuisance import Patch

HELD_OUT = 2**40
"""Added to a seed, it gives episodes that no training seed gives."""
STEPS = 60
"""In each of those episodes."""
DRAWS = 8
"""Colours for each scene, in `patch_share`."""
CHUNK = 512
MOST_NOISE = 0.001
"""Of a latent's variance. A GPU's rounding may differ from call to call."""

Probe = Callable[[Tensor, Tensor, torch.Generator], Tensor]


def measure(
    agent: Agent, world: PixelWorld, patch: Patch, count: int, seed: int
) -> dict[str, float]:
    """A probe's R² for each of the world's values, and the patch's share of the latent."""
    sample = Sample(world.scenes(count, seed, agent.size), count, patch, seed)
    explained = sample.explained(agent.model, agent.device, probes.nonlinear_probe)
    return explained | {"patch_share": sample.share(agent.model, agent.device, count // DRAWS)}


def noise(agent: Agent, world: PixelWorld, seed: int) -> str:
    """A sentence if the encoder draws random numbers, which would pass for the patch's doing."""
    sample = Sample(world.scenes(DRAWS, seed, agent.size), DRAWS, Patch(), seed)
    twice = [sample.encoded(agent.model, agent.device, np.arange(DRAWS)) for _ in range(2)]
    if probes.nuisance_share(torch.stack(twice, 1)) < MOST_NOISE:
        return ""
    return (
        "encode gives other latents for the same frames, and that noise would be put down to the "
        "patch; return a sampled latent's mean, and turn off dropout and random crops"
    )


class Sample:
    """`count` scenes, each with a colour of the patch."""

    def __init__(self, scenes: Scenes, count: int, patch: Patch, seed: int) -> None:
        self.scenes, self.patch, self.seed = scenes, patch, seed
        self.colours = patch.sample(count, 0, seed + HELD_OUT)[:, 0]

    def frames(self, which: np.ndarray, first: int = 0) -> np.ndarray:
        """Those scenes, with the colours from number `first` on."""
        return self.scenes.draw(which, self.colours[first : first + len(which)], self.patch.look)

    def explained(self, model: WorldModel, device: torch.device, probe: Probe) -> dict[str, float]:
        coloured = {} if self.patch.nuisance == "grey" else {"patch": self.colours[:, :3]}
        if not (values := self.scenes.values | coloured):
            return {}
        latents = self.encoded(model, device, np.arange(len(self.colours)))
        given = {f"the true value {name}": own for name, own in values.items()}
        for name, own in (given | {"the latent": latents.float().numpy()}).items():
            if bad := int((~np.isfinite(own)).reshape(len(own), -1).any(1).sum()):
                raise ValueError(
                    f"{name} is NaN or infinite in {bad:,} of the probes' {len(own):,} scenes"
                )
        targets = torch.from_numpy(np.hstack([*values.values()]))
        targets = targets if targets.is_floating_point() else targets.double()
        explained = probe(latents, targets, torch.Generator().manual_seed(self.seed))
        parts = explained.split([own.shape[1] for own in values.values()])
        means = {
            name: part[part.isfinite()].mean() for name, part in zip(values, parts, strict=True)
        }
        # A value that never varies among the scored scenes has no R².
        return {f"r2_{name}": float(mean) for name, mean in means.items() if mean.isfinite()}

    def share(self, model: WorldModel, device: torch.device, count: int) -> float:
        """The patch's, over so many scenes with `DRAWS` colours each."""
        if self.patch.nuisance == "grey":
            return 0.0
        latents = self.encoded(model, device, np.arange(count).repeat(DRAWS))
        return probes.nuisance_share(latents.unflatten(0, (-1, DRAWS)))

    @torch.inference_mode()
    def encoded(self, model: WorldModel, device: torch.device, which: np.ndarray) -> Tensor:
        chunks = (self.frames(which[i : i + CHUNK], i) for i in range(0, len(which), CHUNK))
        return torch.cat([embed(model, torch.from_numpy(own).to(device)).cpu() for own in chunks])
