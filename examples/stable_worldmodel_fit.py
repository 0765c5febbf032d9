"""Train stable-worldmodel's LeWM with a loop of our own, and put it through the gauntlet.

It needs `pip install stable-worldmodel==0.1.1 opencv-python imageio transformers`. That brings
torchvision, which must be built for your torch, so pip may replace torch. If the import fails with
"operator torchvision::nms does not exist", install both from the same index.

wm-bench run gauntlet --world reacher --objectives examples/stable_worldmodel_fit.py:lewm
"""

import torch
from stable_worldmodel.wm.lewm import LeWM
from stable_worldmodel.wm.lewm.module import MLP, Embedder, Predictor
from stable_worldmodel.wm.loss import SIGReg
from torch import nn
from transformers import ViTConfig, ViTModel

STEPS, RATE, SIGREG = 1_200, 5e-3, 0.02
LATENT, WIDTH = 12, 48


class Model(nn.Module):
    """LeWM takes clips in a dict. The gauntlet gives single frames, and latents (n, k)."""

    def __init__(self, frames, action_size):
        super().__init__()
        side, frames = frames.shape[-2], frames.flatten(0, -4).float()
        self.register_buffer("mean", frames.mean(0))
        vit = ViTConfig(
            hidden_size=WIDTH,
            num_hidden_layers=2,
            num_attention_heads=3,
            intermediate_size=2 * WIDTH,
            image_size=side,
            patch_size=side // 4,
        )
        sizes = {"input_dim": LATENT, "hidden_dim": 64, "output_dim": 64, "mlp_dim": 128}
        self.lewm = LeWM(
            encoder=ViTModel(vit, add_pooling_layer=False),
            predictor=Predictor(num_frames=1, depth=2, heads=1, **sizes),
            action_encoder=Embedder(action_size, action_size, LATENT),
            projector=MLP(WIDTH, 128, LATENT, nn.BatchNorm1d),
            pred_proj=MLP(64, 128, LATENT, nn.BatchNorm1d),
        )

    def encode(self, frames):
        pixels = ((frames - self.mean) / 64).permute(0, 3, 1, 2)
        return self.lewm.encode({"pixels": pixels[:, None]})["emb"][:, 0]

    def predict(self, latents, actions):
        moves = self.lewm.action_encoder(actions[:, None])
        return self.lewm.predict(latents[:, None], moves)[:, 0]


def lewm(data, seed, steps=STEPS):
    """`data.next_batch()` gives uint8 frames (T + 1, B, side, side, 3) and actions (T, B, m)."""
    torch.manual_seed(seed)
    frames = data.next_batch().observations
    model = Model(frames, data.action_size).to(frames.device)
    sigreg = SIGReg(num_proj=32).to(frames.device)
    weights = [*model.parameters()]
    optimisers = [
        torch.optim.Muon([own for own in weights if own.ndim == 2], adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW([own for own in weights if own.ndim != 2]),
    ]
    for step in range(steps):
        frames, actions = data.next_batch()
        latents = model.encode(frames.flatten(0, 1)).unflatten(0, frames.shape[:2])
        predicted = model.predict(latents[:-1].flatten(0, 1), actions.flatten(0, 1))
        error = (predicted - latents[1:].flatten(0, 1)).square().mean()
        model.zero_grad()
        (error + SIGREG * sigreg(latents)).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = RATE * min((step + 1) / 50, 1 - step / steps)
            optimiser.step()
    return model
