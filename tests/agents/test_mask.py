"""The eraser of frames, on a scene that the product does not have."""

import copy
import io

import pytest
import torch

from wm_agents import checkpoint
from wm_agents.batch import Batch
from wm_agents.device import CPU
from wm_agents.erasing import outlines, roles
from wm_agents.erasing.mask import Mask
from wm_agents.erasing.steadying import steadied
from wm_agents.networks.pixels import PixelNetworks, PixelSettings
from wm_agents.objectives import JEPA, VAE
from wm_agents.objectives.base import ObjectiveSettings
from wm_agents.trainer import TrainSettings, train

SIDE = 16
SMALL = PixelSettings(latent=4, encoder=(16,), predictor=(16,), encoder_kind="mlp")


def square(places):
    """The share of each pixel (..., SIDE, SIDE, 1) under a square of side 3."""
    y, x = (2 - (torch.arange(SIDE) - places[..., None]).abs()).clamp(0, 1).unbind(-2)
    return (y[..., :, None] * x[..., None, :])[..., None]


def scene(count=256):
    """An orange agent, and a blue square that moves by itself, on any floor and in any light."""
    starts, moves = 4 + 7 * torch.rand(2, count, 2), 2 * torch.rand(2, count, 2) - 1
    agent, other = square(torch.stack([starts, starts + 2 * moves], 1))
    floor = torch.nn.functional.interpolate(torch.rand(count, 3, 4, 4), SIDE, mode="bilinear")
    frames = 40 + 80 * floor.permute(0, 2, 3, 1)
    frames = frames.lerp(torch.tensor([30.0, 90, 210]), other)
    frames = frames.lerp(torch.tensor([210.0, 150, 30]), agent)
    frames *= 0.8 + 0.4 * torch.rand(count, 1, 1, 3)
    return Batch(frames.byte(), moves[:1]), agent[..., 0]


def windows():
    return scene()[0]


def model_of(kind, size=SIDE):
    networks = PixelNetworks(torch.full((size, size, 3), 80, dtype=torch.uint8), 2, SMALL)
    return kind(networks, ObjectiveSettings(sigreg=0.05, erase=True))


@pytest.fixture(scope="module")
def trained():
    torch.manual_seed(0)
    model, terms = model_of(JEPA), {}
    settings = TrainSettings(25, 0.01, erase_sample=4_096)
    train(model, windows, settings, CPU, iter, lambda _, own: terms.update(own))
    return model, terms


@pytest.fixture
def with_that_mask(trained, monkeypatch):
    state = trained[0]._eraser.state_dict()
    monkeypatch.setattr(Mask, "fit", lambda self, *_: self.load_state_dict(state))


def test_it_shows_the_agent_and_neither_the_floor_nor_what_moves_by_itself(trained):
    torch.manual_seed(1)
    (frames, _), agent = scene()
    masks = trained[0]._eraser(frames) / 255
    assert (masks[..., 0] - agent).abs().sum() < 0.3 * agent.sum()
    assert masks.sum(-1)[agent == 0].sum() < 0.03 * agent.sum()
    assert trained[0]._eraser.in_words().startswith("the eraser keeps the agent (3.")


def test_a_saved_or_copied_model_masks_a_frame_just_once(trained, tmp_path):
    model, frames = trained[0], windows().observations[0]
    (path := tmp_path / "model.safetensors").write_bytes(checkpoint.dumps(model))
    expected = model.encoder(model._eraser(frames))
    for own in (model, copy.deepcopy(model), checkpoint.load(path)):
        assert own.embed(frames).equal(expected)
        assert own.correct(expected, frames).equal(expected)
    with pytest.raises(ValueError, match="built for frames"):
        model.embed(frames.movedim(-1, 1))


def test_the_networks_take_off_black_only_behind_a_mask_that_found_something(trained):
    batch = Batch(windows().observations[[0, 0]], torch.randn(1, 256, 2))
    with pytest.warns(UserWarning, match="hides nothing"):
        (idle := model_of(JEPA)).fit_eraser(lambda: batch, 256)
    found = [own.encoder.foreground.background.unique().tolist() for own in (trained[0], idle)]
    assert found == [[0], [80]]


def test_a_loader_may_reuse_its_memory(trained):
    held, given = windows(), []

    def reusing():
        given.append(windows().actions)
        held.actions.copy_(given[-1])
        return held

    next_batch = trained[0]._eraser.erasing(reusing)
    first, _ = next_batch(), next_batch()
    assert first.actions.equal(given[0])


@pytest.mark.usefixtures("with_that_mask")
def test_a_decoder_gets_masks_for_targets_and_needs_no_further_term(trained):
    model, seen, terms = model_of(VAE), [], {}
    loss = model.loss
    model.loss = lambda batch: seen.append(batch.observations) or loss(batch)
    train(model, windows, TrainSettings(2, 0.01), CPU, iter, lambda _, own: terms.update(own))
    assert (seen[-1] == 0).float().mean() > 0.9
    assert ("outlines" in terms, "outlines" in trained[1]) == (False, True)


@pytest.mark.usefixtures("with_that_mask")
def test_a_training_that_resumes_meets_the_same_batches():
    class First:
        contents = b""

        def load(self):
            return self.contents and torch.load(io.BytesIO(self.contents))

        def is_due(self):
            return not self.contents

        def save(self, snapshot):
            torch.save(snapshot, buffer := io.BytesIO())
            self.contents = buffer.getvalue()

    snapshots, losses = First(), []
    for _ in range(2):
        torch.manual_seed(0)
        batches = iter([scene(16)[0] for _ in range(60)])
        model, settings = model_of(JEPA), TrainSettings(60, 0.01)
        losses.append(train(model, batches.__next__, settings, CPU, iter, snapshots=snapshots))
    assert losses[0] == losses[1]


@pytest.mark.parametrize("size", [3, 17, 100])
def test_frames_of_any_size_keep_it(size):
    mask = Mask(size)
    mask.kept[0, 0] = mask.layers.head[-1].bias[:4] = 1
    masks = mask(torch.randint(256, (2, 5, size, size, 3), dtype=torch.uint8))
    assert (masks.shape, masks.dtype) == ((2, 5, size, size, 3), torch.uint8)
    assert masks.flatten(0, -2).any(0).tolist() == [True, False, False]


@pytest.mark.parametrize("moving", [True, False])
def test_if_the_actions_move_nothing_it_warns_and_hides_nothing(moving):
    torch.manual_seed(0)
    frames = windows().observations[[0, int(moving)]]
    with pytest.warns(UserWarning, match="hides nothing"):
        (mask := Mask(SIDE)).fit(lambda: Batch(frames, torch.randn(1, 256, 2)), 1_024)
    assert mask(frames).equal(frames)


@pytest.mark.parametrize("change", ["light", "slide"])
def test_a_change_of_the_whole_background_is_taken_out_and_a_things_move_is_not(change):
    torch.manual_seed(0)
    floor = torch.nn.functional.interpolate(torch.rand(8, 3, 12, 12), 33, mode="bilinear")
    first = 40 + 120 * floor[..., :32, :32]
    second = 40 + 120 * floor[..., 1:, :32] if change == "slide" else 1.3 * first
    second[..., 14:17, 14:17] = 255
    is_left = (steadied(first, second) != first).any(1).any(0)[:-1]
    assert is_left.nonzero().tolist() == [[y, x] for y in (14, 15, 16) for x in (14, 15, 16)]


def sums_of(*things):
    """The moments of layers, each given as its places (2, n, 2)."""
    return roles.moments(square(torch.stack(things, 2))[..., 0])


def test_layers_are_told_apart_by_how_much_of_their_motion_the_actions_explain():
    torch.manual_seed(0)
    starts, (actions, own, other) = 4 + 7 * torch.rand(3, 4_096, 2), torch.rand(3, 4_096, 2) - 0.5
    steps = torch.stack([actions, 0.6 * actions + 0.8 * own, other])
    agent, pushed, free = torch.stack([starts, starts + steps], 1)
    halved = torch.tensor([1, 0.5, 1, 0.5])[:, None]  # The agent lies in two layers.
    found = roles.moved(halved * sums_of(pushed, agent, free, agent), actions)
    assert found.tolist() == [[0, 1, 0, 1], [1, 0, 0, 0]]


def test_a_still_thing_is_shown_only_if_it_changes_what_the_actions_do():
    torch.manual_seed(0)
    start, actions = 4 + 7 * torch.rand(4_096, 2), torch.rand(4_096, 2) - 0.5
    (shut, lamp), marks = torch.rand(2, 4_096, 1, 1).round(), torch.zeros(4_096, SIDE, SIDE)
    marks[:, :2, :2], marks[:, -2:, -2:] = shut, lamp
    sums = sums_of(torch.stack([start, start + actions * (1 - shut[:, 0])]))
    reached = torch.ones(SIDE, SIDE, dtype=torch.bool)
    found = roles.obstacles(marks, sums, actions, reached)
    assert found.nonzero().tolist() == [[y, x] for y in (0, 1) for x in (0, 1)]
    reached[:3] = False
    assert not roles.obstacles(marks, sums, actions, reached).any()


def test_the_outlines_term_is_least_for_a_latent_that_holds_every_thing():
    torch.manual_seed(0)
    places = 3 + 9 * torch.rand(256, 3, 2)
    masks = (255 * square(places)[..., 0]).byte().permute(0, 2, 3, 1)
    whole, part = (outlines.missed(lambda _, n=n: places[:, :n], masks) for n in (3, 2))
    assert whole < 0.02 < 0.05 < part


def test_beside_a_still_thing_jepa_adds_inverse_dynamics_and_is_saved_so(
    trained, monkeypatch, tmp_path
):
    state = trained[0]._eraser.state_dict() | {"obstacles": torch.ones(SIDE, SIDE)}
    monkeypatch.setattr(Mask, "fit", lambda self, *_: self.load_state_dict(state))
    model, terms = model_of(JEPA), {}
    train(model, windows, TrainSettings(1, 0.01), CPU, iter, lambda _, own: terms.update(own))
    assert ("inverse" in terms, "inverse" in trained[1]) == (True, False)
    (path := tmp_path / "model.safetensors").write_bytes(checkpoint.dumps(model))
    frames = windows().observations[0]
    assert checkpoint.load(path).embed(frames).equal(model.embed(frames))
