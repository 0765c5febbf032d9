"""The arm, the rooms and the frame round others' pictures, as a GPU draws them."""

from importlib import import_module

import numpy as np
import pytest
import torch

from wm_envs import scene
from wm_envs.patch_look import Look
from wm_envs.replay.framing import Framing
from wm_envs.replay.torch_render import TorchFraming

LOOKS = [
    (18, Look()),
    (36, Look(18, 0.5)),
    (72, Look(4, 1, "noise", "bottom-right")),
    (252, Look()),
]


@pytest.mark.parametrize(("size", "look"), LOOKS)
@pytest.mark.parametrize(("world", "low", "high"), [("reacher", -20, 20), ("rooms", -30, 254)])
def test_a_scene_is_within_1_of_the_envs_own_renderer(world, low, high, size, look):
    generator, own = np.random.default_rng(0), scene.find(world)
    poses = generator.uniform(low, high, (3, 30, own.state_size))
    poses[0] = own.collect(30, 20, 0)[0][:, -1]
    colours = generator.integers(256, size=(3, 30, 3), dtype=np.uint8)
    renderer = import_module(f"wm_envs.{world}.torch_render").TorchRenderer(size, look)
    frames = renderer(torch.tensor(poses), torch.tensor(colours))
    assert frames.dtype == torch.uint8
    differences = abs(frames.numpy().astype(int) - own.renderer(size, look)(poses, colours))
    assert differences.max() <= 1
    assert differences.mean() < 0.002


@pytest.mark.parametrize(("size", "look"), LOOKS)
def test_a_picture_gets_exactly_the_same_border_and_patch(size, look):
    generator, framing = np.random.default_rng(0), Framing(size, look)
    pictures = generator.integers(256, size=(2, 3, framing.side, framing.side, 3), dtype=np.uint8)
    colours = generator.integers(256, size=(2, 3, 3), dtype=np.uint8)
    frames = TorchFraming(framing)(torch.tensor(pictures), torch.tensor(colours))
    assert (frames.numpy() == framing(pictures, colours)).all()


@pytest.mark.parametrize("world", ["reacher", "rooms"])
def test_it_compiles_as_one_graph(world):
    renderer = import_module(f"wm_envs.{world}.torch_render").TorchRenderer(*LOOKS[2])
    given = 100 * torch.rand(4, 4, generator=torch.manual_seed(0)), torch.ones(4, 3).byte()
    compiled = torch.compile(renderer, fullgraph=True, backend="eager")
    assert torch.equal(compiled(*given), renderer(*given))
