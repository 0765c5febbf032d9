"""Stored checkpoints give what the code that wrote them gave, which is in expected.json."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

import wm_bench
from wm_agents.erasing.eraser import eraser_of
from wm_envs.rooms import SCENE

FOLDER = Path(__file__).parents[1] / "data" / "checkpoints-4"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


def answers(agent, shape, action_size):
    """For two observations: their latents, the first's next latent, and the way to the second."""
    values = np.arange(2 * np.prod(shape)).reshape(2, *shape) ** 2 % 251
    seen = values.astype(np.uint8) if len(shape) == 3 else values.astype(np.float32) / 50
    model = agent.model
    with torch.no_grad():
        state = model.predict(model.encode(torch.from_numpy(seen[0])), torch.ones(action_size))
    agent.bf16 = False  # Only some CPUs have it.
    agent.reset(seed=3)
    action = agent.act({"pixels" if len(shape) == 3 else "observation": seen[0], "goal": seen[1]})
    return {
        "latents": agent.encode(seen).ravel().tolist(),
        "predicted": model.expect(state).tolist(),
        "action": np.ravel(action).tolist(),
    }


@pytest.mark.parametrize("name", EXPECTED)
def test_an_agent_encodes_predicts_and_acts_as_it_did(name):
    expected = EXPECTED[name]
    found = answers(wm_bench.load(FOLDER / name), expected["shape"], expected["action_size"])
    for key, values in found.items():
        assert values == pytest.approx(expected[key], rel=1e-4, abs=2e-5), key


@pytest.mark.parametrize("name", ["eraser-frames", "eraser-frames-later"])
def test_an_eraser_of_frames_still_hides_the_patch(name):
    agent = wm_bench.load(FOLDER / f"{name}.safetensors")
    frames = np.zeros((3, 36, 36, 3), np.uint8)
    frames[1, :2, :2] = frames[2, 16:20, 16:20] = 255
    plain, patched, changed = agent.encode(frames)
    assert patched == pytest.approx(plain, abs=1e-6)
    assert changed != pytest.approx(plain, abs=1e-4)


@pytest.mark.parametrize("name", ["eraser-vectors", "eraser-vectors-later"])
def test_an_eraser_of_vectors_still_hides_the_constants(name):
    latents = wm_bench.load(FOLDER / f"{name}.safetensors").encode(np.eye(5, 4))
    assert (abs(latents[:4] - latents[4]).max(1) > 1e-6).tolist() == [True, True, False, False]


def test_a_mask_of_format_5_shows_and_encodes_what_it_did():
    """Its levels are rounded down, so another CPU may give some pixels one more or less."""
    folder = FOLDER.with_name("checkpoints-5")
    expected = json.loads((folder / "expected.json").read_text())["mask.safetensors"]
    agent = wm_bench.load(folder / "mask.safetensors")
    frames = SCENE.renderer(36)(expected["states"], 128)
    masks = eraser_of(agent.model)(torch.from_numpy(frames))
    assert masks.sum((1, 2)).ravel().tolist() == pytest.approx(expected["shown"], abs=10)
    assert agent.encode(frames).ravel() == pytest.approx(expected["latents"], abs=1e-3)
