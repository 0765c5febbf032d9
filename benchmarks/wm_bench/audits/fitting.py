"""A predictor for an encoder that has none. It sees frames and actions, and never the state."""

import math
from dataclasses import replace

import torch
from torch import Tensor, nn

from wm_agents import trainer
from wm_agents.agent import Agent
from wm_agents.batch import Batch
from wm_agents.networks.pixels import PixelNetworks
from wm_agents.objectives.frozen import Prediction
from wm_agents.world_model import WorldModel, embed
from wm_bench.audits.settings import AuditSettings
from wm_bench.pixels.source import Source
from wm_envs.nuisance import Nuisance

COMPONENTS = 64
"""A wider latent is cut down to so many principal components."""
BATCH = 256


def with_predictor(
    agent: Agent, source: Source, nuisance: Nuisance, settings: AuditSettings, seed: int
) -> Agent:
    """The same encoder, with the kind of predictor and the data that JEPA has in that source."""
    planner, tuning = settings.planner, source.recipes.laptop.tunings["jepa"]
    windows = replace(tuning.data, size=agent.size, block=planner.block, memory=planner.memory)
    # An episode has more frames than this, so few of them are drawn twice.
    windows = replace(windows, episodes=min(windows.episodes, math.ceil(settings.fit_frames / 8)))
    data = source.data(nuisance, windows, seed, agent.device)
    seen, actions = [], []
    with torch.no_grad():
        for _ in range(math.ceil(settings.fit_frames / (windows.window * windows.batch))):
            batch = data.next_batch().to(agent.device)
            latents = embed(agent.model, batch.observations.flatten(0, 1))
            seen.append(latents.unflatten(0, batch.observations.shape[:2]))
            actions.append(batch.actions)
    torch.manual_seed(seed)
    encoder = _Components(agent.model, latents := torch.cat(seen, 1))
    latents, moves = encoder.reduce(latents), torch.cat(actions, 1)

    def next_batch() -> Batch:
        chosen = torch.randint(moves.shape[1], (BATCH,), device=moves.device)
        return Batch(latents[:, chosen], moves[:, chosen])

    shape = replace(tuning.networks, latent=latents.shape[-1])
    networks = PixelNetworks(torch.zeros(1, 1, 3), data.action_size, shape)
    model = Prediction(nn.Identity(), networks.predictor())
    training = trainer.TrainSettings(settings.fit_steps, 3e-3, 20, weight_decay=0.1, clip=1.0)
    trainer.train(model, next_batch, training, agent.device, iter)
    model.encoder = encoder
    return replace(
        agent, model=model, weights=None, action_size=source.action_size, actions=source.actions
    )


class _Components(nn.Module):
    """It keeps the latent's own distances, up to one factor."""

    def __init__(self, model: WorldModel, latents: Tensor) -> None:
        super().__init__()
        self.embed, rows = lambda frames: embed(model, frames), latents.flatten(0, -2)
        self.centre = rows.mean(0)
        count = min(COMPONENTS, *rows.shape)
        directions = torch.svd_lowrank((rows - self.centre).cpu(), count, niter=4)[2]
        directions = directions.to(rows.device)  # Not every device has a QR decomposition.
        self.directions = directions / ((rows - self.centre) @ directions).std().clamp(min=1e-12)

    def reduce(self, latents: Tensor) -> Tensor:
        return (latents - self.centre) @ self.directions

    def forward(self, frames: Tensor) -> Tensor:
        return self.reduce(self.embed(frames.flatten(0, -4))).unflatten(0, frames.shape[:-3])
