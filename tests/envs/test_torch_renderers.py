"""The arm, the rooms and the frame round others' pictures, as a GPU draws them."""

import numpy as np
import pytest
import torch

from wm_envs import scene
from wm_envs.frame import inner_side
from wm_envs.nuisance import Compositor, Patch

PATCHES = [
    (18, Patch("stable")),
    (36, Patch("stable", patch_size=18, contrast=0.5)),
    (72, Patch("stable", patch_size=4, texture="noise", corner="bottom-right")),
    (252, None),
]


@pytest.mark.parametrize(("size", "patch"), PATCHES)
@pytest.mark.parametrize(("world", "low", "high"), [("reacher", -20, 20), ("rooms", -30, 254)])
def test_a_scene_is_within_1_of_the_envs_own_renderer(world, low, high, size, patch):
    generator, own = np.random.default_rng(0), scene.find(world)
    poses = generator.uniform(low, high, (3, 30, own.state_size))
    poses[0] = own.collect(30, 20, 0)[0][:, -1]
    colours = generator.integers(256, size=(3, 30, 3), dtype=np.uint8)
    renderer = own.device_renderer(size, patch)
    frames = renderer(torch.tensor(poses), torch.tensor(colours))
    assert frames.dtype == torch.uint8
    differences = abs(frames.numpy().astype(int) - own.renderer(size, patch)(poses, colours))
    assert differences.max() <= 1
    assert differences.mean() < 0.002


@pytest.mark.parametrize(("size", "patch"), PATCHES)
def test_a_picture_gets_exactly_the_same_border_and_patch(size, patch):
    generator, compositor = np.random.default_rng(0), Compositor(size, patch)
    pictures = generator.integers(256, size=(2, 3, *[inner_side(size)] * 2, 3), dtype=np.uint8)
    colours = generator.integers(256, size=(2, 3, 3), dtype=np.uint8)
    frames = compositor.on_device()(torch.tensor(pictures), torch.tensor(colours))
    assert (frames.numpy() == compositor(pictures, colours)).all()


@pytest.mark.parametrize("world", ["reacher", "rooms"])
def test_it_compiles_as_one_graph(world):
    renderer = scene.find(world).device_renderer(*PATCHES[2])
    given = 100 * torch.rand(4, 4, generator=torch.manual_seed(0)), torch.ones(4, 3).byte()
    compiled = torch.compile(renderer, fullgraph=True, backend="eager")
    assert torch.equal(compiled(*given), renderer(*given))
