"""Each kernel gives the values and gradients of the PyTorch code that it stands in for."""

from unittest import mock

import pytest
import torch

from wm_agents import fused
from wm_agents.fused.foreground import strongest
from wm_agents.networks.foreground import GAIN, Foreground
from wm_agents.networks.pixels import PixelNetworks, PixelSettings
from wm_agents.objectives.sigreg import sigreg
from wm_envs.nuisance import Patch
from wm_envs.push import SCENE, Renderer


def scenes(size=36, patch_size=1):
    patch = Patch("unpredictable", patch_size=patch_size)
    renderer = Renderer(size, patch)
    frames = renderer(SCENE.collect(6, 3, seed=0)[0], patch.sample(6, 3, seed=0))
    return torch.from_numpy(frames), torch.from_numpy(renderer.background)


def assert_same(function, parameters):
    results = []
    for on in (False, True):
        torch.manual_seed(0)
        with fused.enabled(on):
            value = function()
        slopes = torch.autograd.grad((value * torch.randn(value.shape)).sum(), parameters)
        results.append([value.detach(), *slopes])
    assert not all(map(torch.equal, *results)), "the kernel did not run"
    for plain, own in zip(*results, strict=True):
        assert (own - plain).norm() < 2e-3 * plain.norm()


@pytest.mark.parametrize(("size", "patch_size"), [(36, 1), (54, 5)])
def test_moments(size, patch_size):
    frames, background = scenes(size, patch_size)
    torch.manual_seed(0)
    encoder = PixelNetworks(background, 2, PixelSettings(pixel_share=0.1)).encoder(False).eval()
    with torch.no_grad():
        encoder.gate.normal_(std=0.05)
    assert_same(lambda: encoder(frames), [encoder.colour, encoder.gate])


@pytest.mark.parametrize("size", [18, 36])
def test_blob_error(size):
    frames, background = scenes(size)
    torch.manual_seed(0)
    decoder = PixelNetworks(background, 2, PixelSettings()).decoder()
    latents = (8 * torch.randn(6, 4, 8)).requires_grad_()
    assert_same(lambda: decoder.error(latents, frames), [latents, decoder.layers[-1].weight])
    with fused.enabled():
        assert decoder.error(latents * torch.nan, frames).isnan()


@pytest.mark.parametrize("shape", [(4, 64, 8), (2, 3, 37, 5)])
def test_sigreg(shape):
    latents = torch.rand(shape, generator=torch.Generator().manual_seed(0), requires_grad=True)
    assert_same(lambda: sigreg(latents), [latents])


@pytest.mark.parametrize("count", [1, 20, 64, 400])
def test_the_strongest_pixels_are_found_also_among_ties(count):
    frames, background = scenes(patch_size=9)
    frames, foreground = frames.flatten(0, 1), Foreground(background)
    differences, indices = strongest(frames, foreground.background, count)
    own, expected = GAIN * differences.mT, foreground.strongest(frames, count)[0]
    torch.testing.assert_close(*(part.abs().sum(-1).sort().values for part in (own, expected)))
    everything = foreground.images(frames).flatten(2).mT
    there = everything.gather(1, indices.long()[..., None].expand(-1, -1, 3))
    torch.testing.assert_close(own, there * own.any(-1, keepdim=True))


def test_a_frames_differences_are_the_same_to_the_bit():
    frames, background = scenes(patch_size=9)
    foreground = Foreground(background)
    with fused.enabled(), mock.patch.object(torch.Tensor, "sub_", side_effect=AssertionError):
        own = foreground.images(frames.transpose(0, 1))
    torch.testing.assert_close(own, foreground.images(frames.transpose(0, 1)), rtol=0, atol=0)
    assert own.is_contiguous(memory_format=torch.channels_last)
