"""Frames that are drawn on the device, beside those of the envs' own renderers."""

import numpy as np
import torch
from torch import Tensor

from wm_agents import compiling
from wm_agents.device import CPU
from wm_bench import worlds
from wm_bench.gpu_check.finding import Difference, Finding
from wm_bench.pixels.data import DataSettings
from wm_bench.pixels.windows import Windows
from wm_bench.speed import gpu
from wm_bench.speed.stepper import rate
from wm_bench.worlds.gym.played import Film, Played
from wm_envs.frame import inner_side
from wm_envs.nuisance import Compositor, Patch, of

LEVELS = 2
"""Of 255, by which a device's frame may differ."""
PATCH = Patch("unpredictable", patch_size=3, texture="noise")
IN_SCENE = ("light", "video", "camera", "paint", "twin", "noise")
"""Each of the others is drawn as one of these is."""
SECONDS = 0.2
"""For which a rate is measured."""


def drawn(name: str, device: torch.device) -> Finding:
    """A world's training batches, and the rate at which its torch renderer draws at 252 px."""
    world, settings = worlds.find(name), DataSettings(episodes=16, steps=20, batch=4)
    differences = {}
    for key, nuisance in {"batch": PATCH, **{own: of(own) for own in IN_SCENE}}.items():
        nuisance = world.nuisance({"nuisance": nuisance})
        batches = [world.data(nuisance, settings, 0, on).next_batch() for on in (device, CPU)]
        differences[key] = _levels(*(own.observations for own in batches))
    differences["frames"], speed = _rendered(name, device, compile=False)
    return Finding(differences, {"frames_per_second": speed})


def compiled(device: torch.device) -> Finding:
    """Push-T's renderer as `wm-bench speed` times it."""
    if cause := compiling.obstacle(device):
        return Finding(measures={"not_compiled": cause})
    found, _ = _rendered("push", device, compile=True)
    steps = 50 if device.type == "cuda" else 2
    return Finding({"frames": found}, gpu.measure(device, SECONDS, _count(device), steps))


def patched(device: torch.device) -> Finding:
    """The stored pictures of a Gymnasium world."""
    batches = [pictures(on).next_batch().observations for on in (device, CPU)]
    return Finding({"batch": _levels(*batches)._replace(allowed=0)})


def pictures(device: torch.device) -> Windows:
    """As a Gymnasium world would give, with no env."""
    generator, settings = np.random.default_rng(0), DataSettings(batch=4, memory=0)
    side = inner_side(settings.size)
    seen = generator.integers(256, size=(9, side, side, 3), dtype=np.uint8)
    actions, rewards = (generator.random(shape, np.float32) for shape in [(8, 10), (8,)])
    played = Played(
        [Film(seen, actions, rewards)], Compositor(settings.size, PATCH), settings, 0, device
    )
    return Windows(played, settings, 0, device)


def _rendered(name: str, device: torch.device, compile: bool) -> tuple[Difference, float]:
    world, count = worlds.find(name), _count(device)
    poses, colours = world.scene.collect(count, 20, 0)[0][:, -1], PATCH.sample(count, 0, 0)[:, 0]
    renderer = world.scene.device_renderer(252, None)
    assert renderer is not None
    draw = torch.compile(renderer.to(device)) if compile else renderer.to(device)
    given = [torch.tensor(array).to(device) for array in (poses, colours)]
    expected = world.scene.renderer(252)(poses[:32], colours[:32])
    found = _levels(draw(*given)[:32], torch.from_numpy(expected))
    # Reading a pixel waits for the device.
    return found, count * rate(lambda: draw(*given)[-1, 0, 0, 0].item(), SECONDS)


def _count(device: torch.device) -> int:
    return 1024 if device.type == "cuda" else 16


def _levels(found: Tensor, expected: Tensor) -> Difference:
    return Difference(float((found.cpu().int() - expected.int()).abs().max()), LEVELS)
