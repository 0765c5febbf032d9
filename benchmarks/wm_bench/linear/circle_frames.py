"""Train a simplified objective with a Transformer on frames of three circles."""

from dataclasses import dataclass, replace
from typing import Any

import gymnasium as gym
import torch
from torch import Tensor

from wm_agents import checkpoint, probes
from wm_agents.batch import Batch
from wm_agents.networks.encoders.vit import VisionTransformer
from wm_agents.networks.foreground import GAIN, Foreground
from wm_agents.networks.pixels import PixelNetworks, PixelSettings
from wm_agents.networks.transformer import TransformerSettings
from wm_agents.objectives import Objective
from wm_agents.objectives.base import ObjectiveSettings
from wm_agents.settings import at_least_one
from wm_agents.trainer import TrainSettings
from wm_agents.world_model import embed
from wm_bench.cell import Cell, Outcome, Worker
from wm_bench.given.user_objectives import objective_of
from wm_bench.linear.data import ENVS_PER_SEED, PLANNING, PROBING, TRAINING
from wm_bench.linear.full import fit
from wm_bench.linear.train_and_plan import loss_metrics, mode_metrics, solve
from wm_envs.circles import LEVELS
from wm_envs.frame import GREY

ENV_ID = "SpectralCircles-v0"
NETWORKS = PixelSettings(
    latent=1,
    encoder=(),
    encoder_kind="vit",
    decoder_kind="linear",
    predictor_kind="linear",
    patch=8,
    vit=TransformerSettings(width=16, depth=1, heads=2, head_width=8, hidden=32),
)


@dataclass(frozen=True)
class CirclesSettings:
    networks: PixelSettings = NETWORKS
    losses: ObjectiveSettings = ObjectiveSettings(sigma2=0.25, beta=0.25, lam=1.5)
    """σ² is in the units of the modes."""
    training: TrainSettings = TrainSettings(350, 0.01, warmup=20)
    batch: int = 128
    """Pairs of frames in a batch. With fewer, JEPA bends its latent to steady their variance."""
    restarts: int = 1
    """Trainings from new weights. The one of the lowest loss is kept."""
    sweep_restarts: int = 4
    """The restarts while β is swept. With a large β, Dreamer has a local optimum on each circle."""
    probe_frames: int = 2_000
    """Held-out frames on which the probes are scored."""

    def __post_init__(self) -> None:
        at_least_one(self, "batch", "restarts", "sweep_restarts", "probe_frames")
        if self.networks.encoder_kind != "vit":
            raise ValueError("circles shows a ViT's attention, so its encoder_kind must be vit")


class Pairs:
    """Pairs of consecutive frames from the env, each from the start of a new episode."""

    def __init__(self, count: int, seed: int) -> None:
        self.env: Any = gym.make_vec(f"wm_envs:{ENV_ID}", count)
        self.env.reset(seed=seed)
        self.actions = torch.zeros(1, count, 1)  # They have no effect.

    def draw(self) -> tuple[Batch, Tensor]:
        """The pairs, and the modes (n, 3) of their first frames."""
        before, info = self.env.reset()
        after = self.env.step(self.actions[0].numpy())[0]
        frames = torch.stack([torch.from_numpy(before), torch.from_numpy(after)])
        return Batch(frames, self.actions), torch.from_numpy(info["modes"]).float()


def run(cell: Cell, settings: CirclesSettings, worker: Worker) -> Outcome:
    first = cell.seed * ENVS_PER_SEED
    pairs = Pairs(settings.batch, first + TRAINING)
    torch.manual_seed(cell.seed)
    started = worker.clock()
    models = [_train(cell, pairs, settings, worker) for _ in range(settings.restarts)]
    seconds = worker.clock() - started

    with torch.no_grad():
        # Restarts are compared on the same pairs, as a training's last losses are too noisy.
        common, modes = Pairs(settings.probe_frames, first + PLANNING).draw()
        losses = [float(model.total_loss(common)) for model in models]
        model = models[losses.index(min(losses))]
        read_out = probes.fit_affine(latents := embed(model, common.observations[0]), modes)
        (frames, _), held_out = Pairs(settings.probe_frames, first + PROBING).draw()
        r2 = probes.r_squared(read_out(embed(model, frames[0])), held_out)
        details = {
            "traversal": (read_out.weight[:, 0] * latents.std()).tolist(),
            "attention": _attention(model, frames[0]).tolist(),
        }
    solution = solve(cell, pairs.env.world.system, model.networks.latent, settings.losses)
    metrics = mode_metrics(r2, solution) | loss_metrics(min(losses), solution)
    return Outcome(metrics | {"train_seconds": seconds}, [], checkpoint.dumps(model), details)


def _train(cell: Cell, pairs: Pairs, settings: CirclesSettings, worker: Worker) -> Objective:
    grey = torch.full(pairs.env.single_observation_space.shape, GREY, dtype=torch.uint8)
    networks = PixelNetworks(grey, pairs.actions.shape[-1], settings.networks)
    # The networks see a mode of 1 as a difference of norm GAIN × LEVELS.
    losses = replace(settings.losses, sigma2=settings.losses.sigma2 * (GAIN * LEVELS) ** 2)
    model = objective_of(cell, worker)(networks, losses)
    fit(model, lambda: pairs.draw()[0], settings.training, worker)
    return model


def _attention(model: Objective, frames: Tensor) -> Tensor:
    """The mean attention to each patch, (rows, columns). Without a ViT it is even."""
    vit = next((each for each in model.modules() if isinstance(each, VisionTransformer)), None)
    if vit is None:
        return torch.ones(1, 1)
    foreground = next(each for each in model.modules() if isinstance(each, Foreground))
    return vit.attention(foreground.images(frames)).mean(0)
