"""DINO-WM, on a tiny DINOv2 with random weights."""

from copy import deepcopy
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers

import wm_bench
from wm_agents import trainer
from wm_agents.batch import Batch
from wm_agents.device import CPU
from wm_agents.networks import dino
from wm_agents.networks.linear import LinearNetworks
from wm_agents.networks.pixels import PixelNetworks, PixelSettings
from wm_agents.objectives import OBJECTIVES
from wm_agents.objectives.base import ObjectiveSettings

TINY = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "image_size": 28}


def save(folder, seed=0):
    torch.manual_seed(seed)
    network = transformers.Dinov2Model(transformers.Dinov2Config(**TINY)).eval()
    network.save_pretrained(folder)
    dino._pretrained.cache_clear()
    return network


def build(folder, erase=False, **own):
    torch.manual_seed(0)
    kind = OBJECTIVES["dinowm"].with_settings({"backbone": str(folder), "side": 28, **own})
    networks = PixelNetworks(torch.zeros(28, 28, 3), 1, PixelSettings(action_scale=1))
    return kind(networks, ObjectiveSettings(erase=erase))


def shades():
    """A frame's left half is dark or light, as the action before it says."""
    actions = torch.randint(2, (3, 16, 1)).float()
    frames = torch.zeros(3, 16, 28, 28, 3, dtype=torch.uint8)
    frames[..., :14, :] = (255 * actions).byte()[..., None, None]
    return Batch(frames, actions[1:])


def test_its_latent_is_the_networks_patch_tokens(tmp_path):
    network, frames = save(tmp_path), torch.randint(256, (2, 3, 28, 28, 3), dtype=torch.uint8)
    images = (frames / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor(
        [0.229, 0.224, 0.225]
    )
    expected = network(images.flatten(0, 1).permute(0, 3, 1, 2)).last_hidden_state[:, 1:]
    found = build(tmp_path).encode(frames)
    torch.testing.assert_close(found, expected.view(2, 3, 4, 16), atol=0.05, rtol=0.02)  # For bf16.


def test_registers_are_used_but_are_no_part_of_the_latent(tmp_path):
    config = transformers.Dinov2WithRegistersConfig(**TINY, patch_size=14)
    transformers.Dinov2WithRegistersModel(config).save_pretrained(tmp_path)
    assert build(tmp_path).encode(shades().observations).shape == (3, 16, 4, 16)
    assert dino._pretrained(str(tmp_path))[0].embeddings.register_tokens.shape == (1, 4, 16)


def test_a_bad_setting_is_refused_before_any_cell(tmp_path):
    save(tmp_path)
    own = {"dinowm.backbone": str(tmp_path), "dinowm.side": 30}
    with pytest.raises(ValueError, match=r"cannot run with .* patch, 14; got 30"):
        wm_bench.run("gauntlet", objectives="dinowm", preset="smoke", set=own, out=tmp_path / "run")


def test_it_encodes_each_frame_once_and_only_its_predictor_learns(tmp_path):
    save(tmp_path)
    model, encoded, batch = build(tmp_path, frames=200, width=32), [], shades()
    before, tokens = model.total_loss(batch), model.encode(batch.observations)
    hook = model.encoder.register_forward_hook(
        lambda _, x, __: encoded.append(x[0][..., 0, 0, 0].numel())
    )
    trainer.train(model, shades, trainer.TrainSettings(150, 1e-2), CPU, iter)
    hook.remove()
    assert sum(encoded) == 5 * 48
    assert torch.equal(model.encode(batch.observations), tokens)
    assert model.total_loss(batch) < before / 100


def test_a_first_load_leaves_the_random_numbers_alone(tmp_path):
    save(tmp_path)
    first, second = (build(tmp_path).predictor.positions for _ in range(2))
    assert torch.equal(first, second)


def test_a_checkpoint_has_no_backbone_and_refuses_another(tmp_path, monkeypatch):
    save(folder := tmp_path / "dino")
    monkeypatch.chdir(tmp_path)
    own = {"dinowm.backbone": "dino", "dinowm.side": 28}
    path = tmp_path / "model.safetensors"
    agent = wm_bench.train(objective="dinowm", world="reacher", preset="smoke", set=own, out=path)
    monkeypatch.chdir(folder)
    assert {name.split(".")[0] for name, _ in agent.model.named_parameters()} == {"predictor"}
    frames = np.random.default_rng(0).integers(256, size=(2, 3, 36, 36, 3), dtype=np.uint8)
    seen = {"pixels": frames[0], "goal": frames[1]}
    np.testing.assert_array_equal(wm_bench.load(path).plan(seen), agent.plan(seen))
    save(folder, seed=1)
    with pytest.raises(ValueError, match="now has other weights"):
        wm_bench.load(path)


def test_what_it_cannot_use_is_refused(tmp_path):
    save(tmp_path / "dino")
    with pytest.raises(ValueError, match=r"multiple of .* patch, 14; got 36"):
        build(tmp_path / "dino", side=36)
    with pytest.raises(ValueError, match="is no DINOv2"):
        build(tmp_path)
    transformers.ViTModel(transformers.ViTConfig(**TINY, patch_size=14)).save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="is no DINOv2"):
        build(tmp_path)
    with pytest.raises(ValueError, match="dinowm needs frames"):
        OBJECTIVES["dinowm"](LinearNetworks(2, 1, 1, 1), ObjectiveSettings())


def test_a_resumed_training_ends_exactly_as_an_unbroken_one(tmp_path):
    save(tmp_path)
    kept = []

    def run(start):
        model = build(tmp_path, frames=100, width=32)
        snapshots = SimpleNamespace(
            load=lambda: start, is_due=lambda: True, save=lambda own: kept.append(deepcopy(own))
        )
        trainer.train(model, shades, trainer.TrainSettings(60, 1e-2), CPU, iter, None, snapshots)
        return model.predictor.new.weight

    assert torch.equal(run(None), run(kept[0]))
    assert len(kept) == 3 + 2
