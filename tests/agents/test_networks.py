"""Every kind of encoder, decoder and predictor, on frames of a square that moves."""

from dataclasses import replace

import pytest
import torch

from wm_agents import checkpoint, probes
from wm_agents.batch import Batch
from wm_agents.networks.choices import KINDS
from wm_agents.networks.mlp import Sizes
from wm_agents.networks.pixels import PixelNetworks, PixelSettings
from wm_agents.networks.transformer import Block, HistoryTransformer, TransformerSettings
from wm_agents.objectives import FULL_OBJECTIVES, OBJECTIVES
from wm_agents.objectives.base import ObjectiveSettings
from wm_agents.trainer import TrainSettings, train

CPU, SIZE = torch.device("cpu"), 18
TINY = TransformerSettings(width=16, depth=1, heads=2, head_width=8, hidden=32)
SMALL = PixelSettings(4, (32,), (32,), (32,), 1.0, channels=(8, 8), vit=TINY, transformer=TINY)
BACKGROUND = torch.full((SIZE, SIZE, 3), 128, dtype=torch.uint8)


def frames(places):
    """A bar whose left edge is at `places` (...), in pixels."""
    offsets = torch.arange(SIZE) - places[..., None]
    bars = (offsets >= 0) & (offsets < 5)
    pictures = BACKGROUND.repeat(*places.shape, 1, 1, 1)
    pictures[..., 6:10, :, 0] += 100 * bars[..., None, :].byte()
    return pictures


def windows(count=32):
    places = torch.randint(14, (2, count))
    return Batch(frames(places), places.diff(dim=0)[..., None] / 5, places[1:] / 14)


def build(objective, **kinds):
    torch.manual_seed(0)
    networks = PixelNetworks(BACKGROUND, 1, replace(SMALL, **kinds))
    return objective(networks, ObjectiveSettings(sigma2=0.1, sigreg=0.02))


def reloaded(model, folder):
    (path := folder / "model.safetensors").write_bytes(checkpoint.dumps(model))
    return checkpoint.load(path)


@pytest.mark.parametrize(
    ("encoder", "decoder"),
    [
        ("linear", "cnn"),
        ("moments", "blobs"),
        ("keypoints", "linear"),
        ("cnn", "cnn"),
        ("pooled", "cnn"),
        ("vit", "vit"),
    ],
)
def test_each_encoder_and_decoder_learns_where_the_bar_is(encoder, decoder, tmp_path):
    model, batch = (
        build(FULL_OBJECTIVES["e2c"], encoder_kind=encoder, decoder_kind=decoder),
        windows(),
    )
    before = model.loss(batch)["reconstruction"]
    # Keypoints start in the middle of the frame, and take longer to find anything.
    steps = 600 if encoder == "keypoints" else 200
    train(model, windows, TrainSettings(steps, 0.005, warmup=10, clip=10), CPU, iter)
    assert model.loss(batch)["reconstruction"] < 0.5 * before
    places = torch.arange(14).repeat(20)
    latents = model.embed(frames(places)).detach()
    assert probes.nonlinear_probe(latents, places[:, None].float(), torch.Generator()) > 0.95
    assert torch.equal(reloaded(model, tmp_path).embed(frames(places)), latents)


@pytest.mark.parametrize("kind", KINDS["predictor_kind"])
def test_each_predictor_learns_what_an_action_does(kind, tmp_path):
    model = build(OBJECTIVES["jepa"], predictor_kind=kind, latent=1)
    train(model, windows, TrainSettings(200, 0.01, warmup=10, clip=1), CPU, iter)
    before, predicted, after = model.transitions(batch := windows(200))
    assert (predicted - after).square().mean() < 0.1 * (before - after).square().mean()
    assert torch.equal(reloaded(model, tmp_path).transitions(batch)[1], predicted)


@pytest.mark.parametrize("objective", sorted(OBJECTIVES.keys() - {"dinowm"}))
@pytest.mark.parametrize("encoder", KINDS["encoder_kind"])
def test_every_full_form_takes_every_encoder_in_bf16(objective, encoder):
    model = build(FULL_OBJECTIVES[objective], encoder_kind=encoder, decoder_kind="cnn")
    with torch.autocast("cpu", torch.bfloat16):
        model.total_loss(windows(4)).backward()
        states = model.eval().predict(model.encode(windows(4).observations), torch.ones(2, 4, 1))
    assert all(each.grad.isfinite().all() for each in model.encoder.parameters())
    assert (states.dtype, model.expect(states).shape) == (torch.float32, (2, 4, 4))


@pytest.mark.parametrize("objective", sorted(OBJECTIVES.keys() - {"dinowm"}))
def test_every_simplified_form_takes_a_predictor_with_a_memory(objective):
    assert build(OBJECTIVES[objective], predictor_kind="transformer").total_loss(windows(4)) > 0


@pytest.mark.parametrize("decoder", KINDS["decoder_kind"])
def test_a_decoders_error_is_that_of_the_frames_it_gives(decoder):
    model, observations = build(OBJECTIVES["vae"], decoder_kind=decoder), windows().observations
    train(model, windows, TrainSettings(2, 0.01), CPU, iter)
    latents = torch.randn(2, 32, 4)
    target = model.decoder.foreground(observations.flatten(0, 1))
    expected = (model.decoder(latents).flatten(0, 1) - target).square().sum() / 64
    torch.testing.assert_close(
        model.decoder.error(latents, observations), expected, rtol=1e-4, atol=0
    )


def test_the_transformer_predictor_sees_three_steps_and_none_that_have_not_happened():
    torch.manual_seed(0)
    predictor = HistoryTransformer(Sizes(2, 1, (), 0, 1.0), TINY, history=3).eval()
    torch.nn.init.normal_(predictor.blocks[0].modulation.weight)
    latents, memory = torch.randn(4, 2, requires_grad=True), torch.zeros(predictor.memory)
    reach = []
    for latent in latents:
        predicted, memory = predictor(torch.cat([latent, memory]), torch.ones(1)).split([2, 8])
        latent_use, position_use = torch.autograd.grad(
            predicted.sum(), [latents, predictor.positions], retain_graph=True
        )
        reach.append((latent_use.any(1).int().tolist(), position_use.any(1).int().tolist()))
    assert reach[0] == ([1, 0, 0, 0], [0, 0, 1])
    assert reach[3] == ([0, 1, 1, 1], [1, 1, 1])


def test_the_attention_shown_is_the_attention_used():
    torch.manual_seed(0)
    block, tokens = Block(replace(TINY, heads=1)), torch.randn(3, 5, 16)
    values = block.project(block.norms[0](tokens))[..., -8:]
    mixed = tokens[:, 0] + block.merge((block.first_attention(tokens)[:, None] @ values)[:, 0])
    torch.testing.assert_close(block(tokens)[:, 0], mixed + block.mlp(block.norms[1](mixed)))


def test_a_kind_that_does_not_exist_or_fit_is_refused():
    with pytest.raises(ValueError, match="unknown encoder_kind 'ViT'; valid: cnn, conv, keypoints"):
        PixelSettings(encoder_kind="ViT")
    with pytest.raises(ValueError, match="patch must divide the frame's side, 18; got 4"):
        build(OBJECTIVES["jepa"], encoder_kind="vit", patch=4)
