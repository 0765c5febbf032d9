"""What a frozen pixel encoder holds, measured on episodes that it was not trained on."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from wm_agents import probes
from wm_agents.agent import Agent
from wm_agents.objectives import Objective
from wm_agents.resting import at_rest
from wm_agents.trainer import READ_EVERY
from wm_agents.world_model import WorldModel, embed
from wm_bench.cell import Worker
from wm_bench.pixels.source import HELD_OUT, Scenes
from wm_bench.pixels.tasks import World
from wm_bench.pixels.training import Watch
from wm_envs.checks import fits_in_memory
from wm_envs.nuisance import Nuisance, Patch

DRAWS = 8
"""Values of the nuisance for each scene, in its share."""
CHUNK = 512
LATENT_BYTES = 12
"""For each number of a latent: itself, and the two copies that a probe makes."""
SHARE_EVERY, SHARE_SCENES = 100, 32
"""For the curve of the share: the steps between two points, and the scenes of each."""
MOST_NOISE = 0.001
"""Of a latent's variance. A GPU's rounding may differ from call to call."""
MOST_ROUNDING = 0.05
"""Of a latent's length. Batches of other sizes round differently, above all in bf16."""

Probe = Callable[[Tensor, Tensor, torch.Generator], Tensor]


def share_name(nuisance: Nuisance) -> str:
    """The metric for its share of a latent's variance."""
    return "patch_share" if isinstance(nuisance, Patch) else "nuisance_share"


def measure(
    agent: Agent, world: World, nuisance: Nuisance, count: int, seed: int
) -> dict[str, float]:
    """A probe's R² for each of the world's values, and the nuisance's share of the latent."""
    sample = Sample(world.scenes(count, seed, agent.size), count, nuisance, seed)
    explained = sample.explained(agent.model, agent.device)
    share = sample.share(agent.model, agent.device, count // DRAWS)
    return explained | {share_name(nuisance): share}


def share_watcher(world: World, nuisance: Nuisance, size: int, seed: int, worker: Worker) -> Watch:
    """It shows the nuisance's share while a model trains."""
    scenes = world.scenes(SHARE_SCENES, seed, size)
    sample = Sample(scenes, SHARE_SCENES * DRAWS, nuisance, seed)

    def watch(model: Objective, steps: int, done: int) -> None:
        if worker.show and (done % SHARE_EVERY == 0 or done in (READ_EVERY, steps)):
            with at_rest(model, worker.device):
                share = sample.share(model, worker.device, SHARE_SCENES)
            worker.show(done, {share_name(nuisance): share})

    return watch


def noise(encode: Callable[[], Tensor]) -> str:
    """A sentence if two calls give other latents (n, k), as that would pass for a nuisance."""
    if probes.nuisance_share(torch.stack([encode(), encode()], 1)) < MOST_NOISE:
        return ""
    return (
        "encode gives other latents for the same frames, and that noise would be put down to a "
        "nuisance; return a sampled latent's mean, and turn off dropout and random crops"
    )


def noise_in(agent: Agent, world: World, seed: int) -> str:
    return noise(_encoder(agent, world, seed))


def _encoder(agent: Agent, world: World, seed: int) -> Callable[..., Tensor]:
    """It gives the latents of a few scenes, or of the first so many, as one batch."""
    sample = Sample(world.scenes(DRAWS, seed, agent.size), DRAWS, Patch(), seed)
    return lambda count=DRAWS: sample.encoded(agent.model, agent.device, np.arange(count))


def check_steady(agent: Agent, world: World, seed: int) -> None:
    """Refuse a model whose latent depends on more than its frame."""
    if noisy := noise(encode := _encoder(agent, world, seed)):
        raise ValueError(noisy)
    whole, part = encode(), encode(2)
    if (whole[:2] - part).norm() > MOST_ROUNDING * whole[:2].norm():
        raise ValueError(
            "encode gives a frame another latent in another batch; put batch norm in eval mode, "
            "and scale frames by fixed numbers"
        )


class Sample:
    """`count` scenes, each with values of the nuisance."""

    def __init__(self, scenes: Scenes, count: int, nuisance: Nuisance, seed: int) -> None:
        self.scenes, self.nuisance, self.seed = scenes, nuisance, seed
        self.drawn = nuisance.sample(count, 0, seed + HELD_OUT)[:, 0]

    def frames(self, which: np.ndarray, first: int = 0) -> np.ndarray:
        """Those scenes, with the nuisance's values from number `first` on."""
        return self.scenes.draw(which, self.drawn[first : first + len(which)], self.nuisance)

    @property
    def values(self) -> dict[str, np.ndarray]:
        """What the probes look for."""
        if isinstance(self.nuisance, Patch) and self.nuisance.varies:
            return self.scenes.values | {"patch": self.drawn[:, :3]}
        return self.scenes.values

    def explained(self, model: WorldModel, device: torch.device) -> dict[str, float]:
        if not self.values:
            return {}
        latents = self.encoded(model, device, np.arange(len(self.drawn)))
        is_wide = latents.shape[1] > probes.WIDEST  # Random features alone would miss much of it.
        return self.read(latents, probes.tuned_probe if is_wide else probes.nonlinear_probe)

    def read(self, latents: Tensor, probe: Probe) -> dict[str, float]:
        """The R² of each value, from the latents of the first scenes."""
        values = {name: own[: len(latents)] for name, own in self.values.items()}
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
        """The nuisance's, over so many scenes with `DRAWS` of its values each."""
        if not self.nuisance.varies:
            return 0.0
        latents = self.encoded(model, device, np.arange(count).repeat(DRAWS))
        return probes.nuisance_share(latents.unflatten(0, (-1, DRAWS)))

    @torch.inference_mode()
    def encoded(self, model: WorldModel, device: torch.device, which: np.ndarray) -> Tensor:
        parts = []
        for first in range(0, len(which), CHUNK):
            frames = torch.from_numpy(self.frames(which[first : first + CHUNK], first))
            parts.append(embed(model, frames.to(device)).cpu())
            if not first:
                count, width = len(which), parts[0].shape[1]
                what = f"{count:,} latents of {width:,} numbers"
                fits_in_memory(what, LATENT_BYTES * count * width)
        return torch.cat(parts)
