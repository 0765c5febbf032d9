"""Score a model from elsewhere: a frozen DINOv2-small, with a small predictor fitted on it.

It needs `pip install transformers`, and downloads 88 MB once.

python examples/score_dinov2.py [grey|stable|unpredictable]
"""

import sys

import numpy as np
import torch
from torch import nn
from transformers import AutoModel

from wm_bench import worlds
from wm_bench.pixels.data import DataSettings
from wm_bench.scoring import score
from wm_envs.nuisance import Patch

SIZE, LATENT = 72, 32
EPISODES, STEPS, BATCH = 800, 3000, 256
MEAN, DEVIATION = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])


class Model:
    """The latent is the leading principal components of all the image's tokens."""

    def __init__(self):
        self.dino = AutoModel.from_pretrained("facebook/dinov2-small").eval()
        hidden = [nn.Linear(LATENT + 20, 256), nn.GELU(), nn.Linear(256, 256), nn.GELU()]
        self.predictor = nn.Sequential(*hidden, nn.Linear(256, LATENT))

    @torch.no_grad()
    def tokens(self, frames):
        images = ((frames / 255 - MEAN) / DEVIATION).permute(0, 3, 1, 2)
        images = nn.functional.interpolate(images, 84, mode="bilinear")  # 6 × 6 tokens of 14 px
        parts = [self.dino(part).last_hidden_state[:, 1:] for part in images.split(32)]
        return torch.cat(parts).flatten(1)

    def encode(self, frames):
        return (self.tokens(frames) - self.centre) @ self.components

    def predict(self, latents, actions):
        return latents + self.predictor(torch.cat([latents, 5 * actions], -1))

    def fit(self, frames, actions):
        """On frames (T + 1, episodes, size, size, 3) and actions (T, episodes, 20)."""
        tokens = torch.stack([self.tokens(step) for step in frames])
        self.centre = tokens.mean((0, 1))
        tokens -= self.centre
        components = torch.svd_lowrank(tokens.flatten(0, 1), LATENT)[2]
        self.components = components / (tokens @ components).std()
        latents = tokens @ self.components
        now, moves, after = (part.flatten(0, 1) for part in (latents[:-1], actions, latents[1:]))
        optimiser = torch.optim.AdamW(self.predictor.parameters(), 2e-3, weight_decay=0.1)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
        for rows in torch.randint(len(now), (STEPS, BATCH)):
            optimiser.zero_grad()
            (self.predict(now[rows], moves[rows]) - after[rows]).square().mean().backward()
            optimiser.step()
            schedule.step()


patch = {"nuisance": sys.argv[1] if len(sys.argv) > 1 else "grey"}
settings = DataSettings(EPISODES, size=SIZE, window=13)  # Every fifth frame of an episode.
data = worlds.find("push").data(Patch(**patch), settings, seed=0)
when = settings.action_steps(settings.offsets)[:, 0]
actions = torch.from_numpy(data.actions[:, when] * (when >= 0)[..., None])

torch.manual_seed(0)
model = Model()
model.fit(data.frames(np.arange(EPISODES), settings.offsets), actions.transpose(0, 1).flatten(2))
for name, value in score(model, patch, size=SIZE, probe_scenes=1600).items():
    print(f"{name:16}{value:.3f}")
