import json

import numpy as np
import pytest
import safetensors.torch
import torch

from wm_agents import checkpoint, device, probes
from wm_agents.networks.foreground import Foreground
from wm_agents.networks.linear import LinearNetworks
from wm_agents.networks.pixels import PixelNetworks, PixelSettings
from wm_agents.networks.whitening import Standardisation, Whitening
from wm_agents.objectives import OBJECTIVES
from wm_agents.objectives.base import ObjectiveSettings
from wm_agents.objectives.frozen import FrozenEncoder
from wm_agents.objectives.sigreg import sigreg
from wm_agents.trainer import TrainSettings, train
from wm_bench import worlds
from wm_bench.pixels.data import DataSettings
from wm_envs.nuisance import Patch

CPU = torch.device("cpu")


@pytest.fixture
def data():
    torch.manual_seed(0)
    return worlds.find("push").data(
        Patch("grey"), DataSettings(episodes=500, window=2, batch=64), seed=0
    )


def build(objective, data):
    networks = PixelNetworks(data.median_frame(), data.action_size, PixelSettings(predictor=(64,)))
    return OBJECTIVES[objective](networks, ObjectiveSettings(sigma2=10, sigreg=0.02))


@pytest.mark.parametrize("objective", sorted(OBJECTIVES.keys() - {"dinowm"}))
def test_each_objective_learns_from_pixels_and_survives_a_checkpoint(objective, data, tmp_path):
    model, held_out = build(objective, data), data.next_batch()
    before = model.total_loss(held_out).item()
    train(model, data.next_batch, TrainSettings(200, 3e-3, warmup=10, clip=1, bf16=True), CPU, iter)
    assert model.total_loss(held_out).item() < 0.8 * before

    path = tmp_path / "model.safetensors"
    path.write_bytes(checkpoint.dumps(model))
    loaded = checkpoint.load(path)
    assert type(loaded) is type(model)
    for expected, found in zip(
        model.transitions(held_out), loaded.transitions(held_out), strict=True
    ):
        assert torch.equal(expected, found)


def test_the_gates_gain_multiplies_their_weights(data):
    frames, latents = data.next_batch().observations, []
    for gain, scale in [(40, 3), (120, 1), (40, 1)]:
        torch.manual_seed(0)
        networks = PixelNetworks(data.median_frame(), 2, PixelSettings(gate_gain=gain))
        encoder = networks.encoder(whitened=False)
        with torch.no_grad():
            encoder.gate.normal_(std=0.01 * scale)
            latents.append(encoder(frames))
    assert torch.allclose(latents[0], latents[1], atol=1e-3)
    assert not torch.allclose(latents[2], latents[1], atol=1e-2)


def test_a_bad_checkpoint_is_refused_with_its_cause(tmp_path):
    path = tmp_path / "model.safetensors"
    path.write_bytes(
        checkpoint.dumps(OBJECTIVES["vae"](LinearNetworks(2, 1, 1, 1), ObjectiveSettings()))[:-4]
    )
    with pytest.raises(ValueError, match="not a whole safetensors file"):
        checkpoint.load(path)
    safetensors.torch.save_file({}, path, {"format_version": "99"})
    with pytest.raises(ValueError, match="format 99"):
        checkpoint.load(path)


@pytest.mark.parametrize("networks", [{"kind": "pixels"}, {"kind": "linear"}, None])
def test_a_checkpoint_that_misdescribes_its_networks_is_refused_by_name(networks, tmp_path):
    path = tmp_path / "model.safetensors"
    model = {"objective": "jepa", "form": "simplified", "losses": {}, "networks": networks}
    safetensors.torch.save_file({}, path, {"format_version": "4", "model": json.dumps(model)})
    with pytest.raises(ValueError, match=r"model\.safetensors has a damaged description"):
        checkpoint.load(path)


def test_refitting_a_predictor_leaves_the_encoder_as_it_is(data):
    model, batch = build("vae", data), data.next_batch()
    train(model, data.next_batch, TrainSettings(20, 1e-3), CPU, iter)
    latents = model.encode(batch.observations)
    refit = FrozenEncoder(model, model.networks.predictor()).eval()
    before = refit.total_loss(batch)
    train(refit, data.next_batch, TrainSettings(100, 3e-3, weight_decay=0.1), CPU, iter)
    assert torch.equal(model.encode(batch.observations), latents)
    assert refit.total_loss(batch) < before


def test_the_decoders_error_is_that_of_the_frame_it_paints(data):
    model, frames = build("vae", data), data.next_batch().observations
    latents = 20 * torch.randn(2, 64, 8)
    target = Foreground(model.networks.background)(frames.flatten(0, 1))
    expected = (model.decoder(latents).flatten(0, 1) - target).square().sum() / 128
    torch.testing.assert_close(model.decoder.error(latents, frames), expected, rtol=1e-4, atol=0)


@pytest.mark.parametrize("layer", [Whitening((3,)), Standardisation(3)], ids=type)
def test_a_normalised_latent_has_unit_variance_and_no_gradient_to_shrink(layer):
    torch.manual_seed(0)
    scale = torch.tensor(4.0, requires_grad=True)

    def latents(count):
        return layer(scale * (torch.randn(count, 3) @ torch.ones(3, 3).tril() + 5))

    for _ in range(100):
        loss = latents(256).square().mean()
    assert abs(torch.autograd.grad(loss, scale)[0]) < 1e-4
    layer.eval()
    covariance = torch.cov(latents(20_000).T)
    torch.testing.assert_close(covariance.diag(), torch.ones(3), atol=0.06, rtol=0)
    assert (abs(covariance[0, 1]) < 0.05) == isinstance(layer, Whitening)


def test_sigreg_is_the_epps_pulley_statistic_with_its_gradient():
    torch.manual_seed(0)
    latents = (2 * torch.randn(1, 50, 1)).requires_grad_()
    t = torch.linspace(-3, 3, 33)
    gaussian = torch.exp(-t * t / 2)
    distance = (torch.exp(1j * t * latents[0]).mean(0) - gaussian).abs().square()
    expected, found = 50 * torch.trapezoid(distance * gaussian, t), sigreg(latents)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(value, latents) for value in (found, expected))
    )


def test_the_probe_finds_a_nonlinear_feature_and_not_an_absent_one():
    generator = torch.Generator().manual_seed(0)
    values = torch.randn(8000, 3, generator=generator)
    targets = torch.stack([values[:, 0] * values[:, 1], values[:, 2]], dim=1)
    present, absent = probes.nonlinear_probe(values[:, :2], targets, generator)
    assert present > 0.95
    assert absent < 0.05


@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_the_nuisances_share_is_its_part_of_the_variance(share):
    torch.manual_seed(0)
    latents = np.sqrt(1 - share) * torch.randn(4000, 1, 2) + np.sqrt(share) * torch.randn(
        4000, 8, 2
    )
    assert probes.nuisance_share(latents) == pytest.approx(share, abs=0.02)


@pytest.mark.parametrize(("gpu", "expected"), [(True, "cuda"), (False, "cpu")])
def test_the_device_is_a_gpu_when_there_is_one(gpu, expected, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: gpu)
    assert (device.choose().type, device.choose("cpu").type) == (expected, "cpu")


@pytest.mark.parametrize(("native", "expected"), [(True, torch.bfloat16), (False, torch.float32)])
def test_bf16_is_used_only_where_the_hardware_has_it(native, expected, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": native})
    with device.mixed_precision(CPU):
        assert (torch.ones(2, 2) @ torch.ones(2, 2)).dtype == expected
