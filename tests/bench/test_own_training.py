"""A function fit(data, seed) as an objective, and latents that are not vectors."""

import json
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn

import wm_bench
from wm_agents.objectives import JEPA
from wm_bench import worlds
from wm_bench.cell import Worker
from wm_bench.pixels import training
from wm_bench.runs.runner import CellsFailed

pytestmark = pytest.mark.usefixtures("pool")
SMOKE = {"world": "reacher", "preset": "smoke", "nuisances": "light"}
SOURCE = """
import numpy as np

class Model:
    def encode(self, frames):
        return np.asarray(frames)[:, 10:26:4, 10:26:4].astype(float)

    def predict(self, latents, actions):
        return np.asarray(latents) + np.asarray(actions).sum(1)[:, None, None, None]

def my_fit(data, seed):
    for _ in range(3 + seed):
        frames, actions = data.next_batch()
    assert frames.shape == (2, 16, 36, 36, 3) and actions.shape == (1, 16, data.action_size)
    assert [*vars(data)] == ["next_batch", "action_size"]
    return Model()
"""


class Pooled(nn.Module):
    """Its latent has 48 numbers, in any shape."""

    def __init__(self, action_size=10, shape=(16, 3)):
        super().__init__()
        self.shape, self.drop = shape, nn.Dropout(0.5)
        self.moves = torch.randn(action_size, 48, generator=torch.Generator().manual_seed(0))

    def encode(self, frames):
        pooled = nn.functional.avg_pool2d(frames.permute(0, 3, 1, 2) / 255, 9)
        return self.drop(pooled).reshape(-1, *self.shape)

    def predict(self, latents, actions):
        assert latents.shape == (len(actions), *self.shape)
        return latents + 0.01 * (actions @ self.moves).view(latents.shape)


def tokens(data, seed):
    return Pooled(data.action_size)


def flat(data, seed):
    return Pooled(data.action_size, (48,))


def values(results, **where):
    for name, value in where.items():
        results = results[results[name].fillna("") == value]
    return dict(zip(results.metric, results.value, strict=True))


def test_a_function_gets_every_measure_and_a_row_with_its_frames(tmp_path):
    (file := tmp_path / "mine.py").write_text(SOURCE)
    given = {"objectives": [f"{file}:my_fit", "spr"], "out": tmp_path / "run", **SMOKE}
    results = wm_bench.run("gauntlet", seeds=2, **given)
    own = values(results, objective="my_fit", condition="light", seed=1)
    ours = values(results, objective="spr", condition="light", seed=1)
    unknown = ("loss", "forecast", "train_steps", "leaves")
    assert {name for name in ours if not name.startswith(unknown)} <= own.keys()
    assert not any(name.startswith(unknown[:3]) for name in own)
    assert own["train_frames"] == 4 * 2 * 16
    assert ours["train_frames"] == ours["train_steps"] * 2 * 16
    assert own["train_seconds"] > 0
    assert own["nuisance_share"] > 0.1
    assert "success" in values(results, objective="my_fit", variant="tested-light")
    table = (tmp_path / "run/tables/gauntlet-reacher-leaderboard.csv").read_text()
    assert ",112" in next(line for line in table.splitlines() if "my_fit" in line)

    file.write_text(SOURCE.replace("3 + seed", "4 + seed"))
    with pytest.raises(ValueError, match="another version of my_fit"):
        wm_bench.run("gauntlet", **given)


def test_a_latents_shape_changes_no_figure(tmp_path, undrawn):
    results = wm_bench.run("gauntlet", objectives=[tokens, flat], out=tmp_path, **SMOKE)
    first, second = (values(results, objective=n, condition="light") for n in ("tokens", "flat"))
    assert first | {"train_seconds": 0} == second | {"train_seconds": 0}


class Careless:
    """`Pooled`, with a state, in numpy, within a dict, and changing all that it is given."""

    def __init__(self):
        self.parts = {"model": Pooled()}

    def embed(self, frames):
        latents = self.parts["model"].encode(frames).numpy()
        frames.zero_()
        return latents

    def encode(self, frames):
        return np.pad(self.embed(frames), [(0, 0), (0, 1), (0, 0)])

    def correct(self, states, frames):
        return self.encode(frames)

    def expect(self, states):
        return states[:, :16].numpy()

    def predict(self, states, actions):
        states[:, :16] = self.parts["model"].predict(states[:, :16], actions)
        actions.zero_()
        return states.numpy()


def test_how_a_model_is_written_changes_no_plan_and_no_later_cell():
    def careless(data, seed):
        model = Careless()
        torch.set_grad_enabled(False)
        torch.set_default_dtype(torch.float64)
        return model

    world, plans = worlds.find("reacher"), []
    frames = np.random.default_rng(0).integers(256, size=(2, 3, 36, 36, 3), dtype=np.uint8)
    for fit in (careless, tokens):
        given = world, {}, world.recipes.gauntlet["smoke"], 0, Worker(torch.device("cpu"), own=fit)
        agent = training.train("jepa", *given).agent
        plans.append([agent.plan({"pixels": frames[0], "goal": frames[1]}) for _ in range(2)])
    np.testing.assert_allclose(*plans, atol=1e-5)
    assert torch.is_grad_enabled()
    assert torch.get_default_dtype() == torch.float32


def test_a_run_that_is_extended_has_the_rows_of_a_whole_one(tmp_path, undrawn):
    both = SMOKE | {"objectives": tokens, "nuisances": ["light", "stable"]}
    wm_bench.run("gauntlet", out=tmp_path / "a", **both | {"nuisances": "light"})
    extended, whole = (
        wm_bench.run("gauntlet", out=tmp_path / name, **both).query("metric != 'train_seconds'")
        for name in "ab"
    )
    assert "tested-stable" in set(extended.variant)
    assert {*extended.itertuples(False)} == {*whole.itertuples(False)}


def test_a_latents_shape_changes_no_audit():
    few = {"scenes": 64, "share_scenes": 4, "saliency_scenes": 1, "fit_frames": 64, "fit_steps": 3}
    for fit in (False, True):
        given = {"world": "reacher", "tasks": 4, "nuisances": "light", "fit_predictor": fit}
        first, second = (
            wm_bench.audit(Pooled(shape=shape), set=few, **given) for shape in [(4, 4, 3), (48,)]
        )
        assert "success" in set(first.metric)
        assert first.equals(second)


def test_a_latents_shape_changes_no_audit_of_a_log(tmp_path):
    generator = np.random.default_rng(0)
    frames = generator.integers(256, size=(12, 31, 36, 36, 3), dtype=np.uint8)
    np.savez(
        log := tmp_path / "log.npz", observations=frames, actions=generator.random((12, 30, 2))
    )
    few = {"clips": 24, "share_frames": 4, "map_cells": 2, "map_pairs": 2}
    first, second = (wm_bench.audit(Pooled(shape=s), data=log, set=few) for s in [(16, 3), (48,)])
    assert "action_choice" in set(first.metric)
    assert first.equals(second)


class Grid(JEPA):
    """The stock JEPA, but that its 12 numbers lie as 4 tokens."""

    shape = (4, 3)

    def build(self, networks):
        super().build(networks)
        self.encoder = nn.Sequential(self.encoder, nn.Unflatten(-1, self.shape))


def test_our_trainer_makes_the_same_of_tokens_as_of_a_vector(tmp_path):
    given = {"world": "reacher", "preset": "smoke", "set": {"networks.latent": 12}}
    grid = wm_bench.train(objective=Grid, out=tmp_path / "grid.safetensors", **given)
    plain = wm_bench.train(**given)
    assert grid.origin["losses"] == plain.origin["losses"]
    frames = torch.randint(256, (2, 5, 36, 36, 3), dtype=torch.uint8)
    assert grid.model.encode(frames).shape == (2, 5, 4, 3)
    seen = {"pixels": frames[0].numpy(), "goal": frames[1].numpy()}
    loaded = wm_bench.load(tmp_path / "grid.safetensors", Grid)
    np.testing.assert_allclose(loaded.plan(seen), plain.plan(seen), atol=1e-5)


class Column(Grid):
    """Each number of its latent is a token."""

    shape = (-1, 1)


class Flat(JEPA):
    pass


@pytest.mark.parametrize("experiment", ["modes", "fingerprint", "harmonics", "circles"])
def test_a_latents_shape_changes_no_experiment_of_the_theory(tmp_path, undrawn, experiment):
    rows = wm_bench.run(experiment, objectives=[Column, Flat], preset="smoke", out=tmp_path)
    column, flat = (
        rows.query(f"objective == '{name}' and metric != 'train_seconds'").value
        for name in ("Column", "Flat")
    )
    assert len(flat)
    np.testing.assert_allclose(column, flat, atol=1e-4)


@pytest.mark.parametrize("kind", ["motion", "transformer"])
def test_a_predictor_with_a_memory_refuses_tokens_by_name(kind):
    with pytest.raises(ValueError, match="needs a latent that is a vector"):
        wm_bench.train(objective=Column, preset="smoke", set={"networks.predictor_kind": kind})


@pytest.mark.parametrize("experiment", ["modes", "circles", "latent-width"])
@pytest.mark.parametrize(("given", "reason"), [("dinowm", "pretrained"), (tokens, "a function")])
def test_what_brings_its_own_networks_is_refused_where_ours_are_the_point(
    tmp_path, experiment, given, reason
):
    with pytest.raises(ValueError, match=f"{experiment} trains networks of its own.* {reason};"):
        wm_bench.run(experiment, objectives=given, preset="smoke", out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_no_row_of_a_pretrained_model_is_named_for_networks_that_it_lacks(tmp_path, undrawn):
    given = {"objectives": "dinowm", "world": "reacher", "preset": "smoke", "out": tmp_path}
    with pytest.raises(ValueError, match="which no model of this run uses"):
        wm_bench.run("gauntlet", sweep={"networks.latent": [4, 8]}, **given)
    with pytest.raises(CellsFailed, match=r"vit sets networks\..* no bearing on dinowm"):
        wm_bench.run("light", variants="vit", **given)


def test_with_the_eraser_a_function_sees_only_masks(tmp_path, undrawn, monkeypatch):
    def found(mask, next_batch, transitions):
        mask.kept[0, 0] = 1

    def fit(data, seed):
        def encode(frames):
            assert not frames[..., 1:].any()
            return frames[:, ::9, ::9, 0]

        for _ in range(40):
            encode((frames := data.next_batch().observations)[0])
            frames.fill_(255)  # The next batch must not show this.
        return SimpleNamespace(encode=encode, predict=lambda latents, actions: latents)

    monkeypatch.setattr("wm_agents.erasing.mask.Mask.fit", found)
    results = wm_bench.run("gauntlet", objectives=fit, variants="erase", out=tmp_path, **SMOKE)
    assert "kept_agent" in values(results, objective="fit", variant="erase")


def nothing(data, seed):
    pass


def encoder_alone(data, seed):
    return SimpleNamespace(encode=Pooled().encode)


def sampling(data, seed):
    return SimpleNamespace(encode=lambda x: torch.randn(len(x), 2), predict=lambda z, _: z)


def normalising(data, seed):
    norm = nn.BatchNorm1d(48)
    return SimpleNamespace(
        encode=lambda x: norm(Pooled(shape=(48,)).eval().encode(x)), predict=lambda z, _: z
    )


def sized(data, seed):
    (model := Pooled()).size = 8
    return model


def raising(data, seed):
    raise KeyError("my bug")


@pytest.mark.parametrize(
    ("fit", "more", "message"),
    [
        (nothing, {}, "the NoneType that it returned has no encode"),
        (encoder_alone, {}, "has no predict"),
        (sampling, {}, "other latents for the same frames"),
        (normalising, {}, "another latent in another batch"),
        (sized, {}, "size of 8 asks for other frames"),
        (raising, {}, "KeyError: 'my bug'"),
        (tokens, {"variants": "inverse"}, "inverse sets losses.inverse, which has no bearing"),
    ],
)
def test_a_fault_fails_its_cells_and_is_named(tmp_path, undrawn, fit, more, message):
    with pytest.raises(CellsFailed, match=message):
        wm_bench.run("gauntlet", objectives=fit, out=tmp_path, **SMOKE | more)


def seedless(data):
    pass


@pytest.mark.parametrize(
    ("fit", "more", "message"),
    [
        (seedless, {}, r"seedless must take the arguments \(data, seed\)"),
        (lambda data, seed: None, {}, "make it with def"),
        (partial(tokens), {}, "make it with def"),
        (tokens, {"set": {"tokens.rate": 1}}, "tokens is a function, and so has no setting rate"),
        (tokens, {"sweep": {"training.steps": [1, 2]}}, "which no model of this run uses"),
        (tokens, {"dry_run": True}, "cannot time tokens"),
    ],
)
def test_what_a_function_cannot_do_is_refused_before_any_cell(tmp_path, fit, more, message):
    with pytest.raises(ValueError, match=message):
        wm_bench.run("gauntlet", objectives=fit, out=tmp_path / "run", **SMOKE | more)
    assert not (tmp_path / "run").exists()


def test_a_function_has_no_checkpoint_and_no_linear_form(tmp_path):
    with pytest.raises(ValueError, match="a checkpoint needs a subclass of Objective"):
        wm_bench.train(objective=tokens, preset="smoke")
    with pytest.raises(ValueError, match="modes trains networks of its own"):
        wm_bench.run("modes", objectives=tokens, preset="smoke", out=tmp_path)


def test_a_sweep_of_the_data_reaches_a_function(tmp_path):
    def drawn(data, seed):
        data.next_batch()
        return Pooled(data.action_size)

    given = SMOKE | {"nuisances": "grey", "sweep": {"data.batch": [4, 8]}}
    results = wm_bench.run("gauntlet", objectives=drawn, out=tmp_path, **given)
    frames = results[results.metric == "train_frames"]
    assert dict(zip(frames.variant, frames.value, strict=True)) == {
        "data.batch=4": 8,
        "data.batch=8": 16,
    }
    assert (
        "drawn"
        in json.loads((tmp_path / "run.json").read_text())["experiments"].popitem()[1]["objectives"]
    )
