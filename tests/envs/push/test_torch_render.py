import numpy as np
import pytest
import torch

from wm_bench import worlds
from wm_bench.pixels.data import DataSettings
from wm_envs.nuisance import Patch
from wm_envs.push import Renderer
from wm_envs.push.torch_render import TorchRenderer

DEVICES = ["cpu", *(["cuda"] if torch.cuda.is_available() else [])]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("size", "look"),
    [
        (18, {}),
        (36, {"patch_size": 18, "contrast": 0.5}),
        (72, {"patch_size": 4, "texture": "noise"}),
        (252, {}),
    ],
)
def test_it_is_within_2_of_the_numba_renderer(size, look, device):
    generator, patch = np.random.default_rng(0), Patch("stable", **look)
    poses = generator.uniform(-100, 612, (3, 40, 5))
    poses[0, :, :2] = poses[0, :, 2:4] + generator.normal(0, 30, (40, 2))
    poses[1, :, 4] = np.arange(40) * np.pi / 4
    colours = generator.integers(256, size=(3, 40, 3), dtype=np.uint8)
    renderer = TorchRenderer(size, patch).to(device)
    frames = renderer(*(torch.tensor(array, device=device) for array in (poses, colours)))
    assert frames.dtype == torch.uint8
    assert abs(frames.cpu().numpy().astype(int) - Renderer(size, patch)(poses, colours)).max() <= 2


def test_off_the_cpu_training_frames_are_drawn_on_the_device():
    # The meta device holds no values, so drawing there also shows that none is read back.
    data = worlds.find("push").data(
        Patch("stable"), DataSettings(episodes=4), 0, torch.device("meta")
    )
    data.renderer = None
    frames = data.next_batch().observations
    assert (frames.device.type, frames.shape) == ("meta", (4, 64, 36, 36, 3))


def test_drawing_batches_ahead_changes_none_of_them():
    single, ahead = (
        worlds.find("push").data(Patch("stable"), DataSettings(episodes=9), 0) for _ in range(2)
    )
    single.ahead, ahead.ahead = 1, 3
    for _ in range(4):
        assert all(map(torch.equal, single.next_batch(), ahead.next_batch()))


def test_it_compiles_as_one_graph():
    renderer, poses = TorchRenderer(36), 512 * torch.rand(4, 5, generator=torch.manual_seed(0))
    colours = torch.zeros(4, 3, dtype=torch.uint8)
    compiled = torch.compile(renderer, fullgraph=True, backend="aot_eager")
    assert torch.equal(compiled(poses, colours), renderer(poses, colours))
