"""How fast the torch renderer is, alone and as a share of a training step."""

import torch

from wm_agents import compiling
from wm_bench.cell import Worker
from wm_bench.pixels.training import train_model
from wm_bench.speed.stepper import rate
from wm_bench.worlds.scenes.push import WORLD
from wm_envs.nuisance import Patch
from wm_envs.push.torch_render import TorchRenderer


def measure(
    device: torch.device, seconds: float, frames: int = 4096, steps: int = 200
) -> dict[str, float]:
    """Frames of 252 px a second in batches of `frames`, and the share of JEPA's training step."""
    tuning, patch = WORLD.recipes.full["laptop"].tunings["jepa"], Patch("stable")
    tuning = tuning.but(data={"episodes": frames}, training={"steps": steps})
    data = WORLD.data(patch, tuning.data, 0, device)
    ends = WORLD.scene.collect(frames, tuning.data.steps, 0)[0], patch.sample(frames, 0, 0)
    poses, colours = (torch.tensor(own[:, -1], device=device) for own in ends)
    renderer = TorchRenderer(252).to(device)
    if device.type == "cuda" and compiling.possible(device):
        renderer.compile()  # Unfused, its many passes over memory are the limit.

    def draw() -> None:
        renderer(poses, colours)[-1, 0, 0, 0].item()  # Reading a pixel waits for the device.

    def batch() -> None:
        batches = [data.next_batch() for _ in range(data.ahead)]
        batches[-1].observations[-1, -1, 0, 0, 0].item()

    def train() -> None:
        networks = WORLD.networks(data, tuning.networks)
        train_model("jepa", networks, data.next_batch, tuning, Worker(device))

    draw()
    train()
    return {
        "frames_per_second": frames * rate(draw, seconds),
        "share_of_training_step": steps * rate(train, 0) / (data.ahead * rate(batch, seconds)),
    }
