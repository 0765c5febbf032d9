"""How fast the torch renderer is, alone and as a share of a training step."""

import time
from dataclasses import replace

import torch

from wm_agents import compiling
from wm_bench.pixels.training import train_model
from wm_bench.runs.cell import Worker
from wm_bench.speed.stepper import rate
from wm_bench.worlds.scenes.push import SIMPLIFIED, WORLD
from wm_envs.nuisance import Patch
from wm_envs.push.torch_render import TorchRenderer


def measure(
    device: torch.device, seconds: float, frames: int = 4096, steps: int = 200
) -> dict[str, float]:
    """Frames of 252 px a second in batches of `frames`, and the share of JEPA's training step."""
    settings = SIMPLIFIED
    data = WORLD.data(Patch("stable"), replace(settings.data, episodes=frames), 0, device)
    poses, colours = (torch.tensor(a[:, -1], device=device) for a in (data.states, data.colours))
    renderer = TorchRenderer(252).to(device)
    if device.type == "cuda" and compiling.possible(device):
        renderer.compile()  # Unfused, its many passes over memory are the limit.

    def draw() -> None:
        renderer(poses, colours)[-1, 0, 0, 0].item()  # Reading a pixel waits for the device.

    def batch() -> None:
        batches = [data.next_batch() for _ in range(data.ahead)]
        batches[-1].observations[-1, -1, 0, 0, 0].item()

    def step_seconds() -> float:
        started = time.perf_counter()
        brief = replace(settings, training=replace(settings.training, steps=steps))
        train_model("jepa", data, brief, Worker(device))
        return (time.perf_counter() - started) / steps

    draw()
    step_seconds()
    return {
        "frames_per_second": frames * rate(draw, seconds),
        "share_of_training_step": 1 / (data.ahead * rate(batch, seconds)) / step_seconds(),
    }
