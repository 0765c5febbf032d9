"""No agent is saved or scored with NaN, none replaces another, and each knows its columns."""

import errno
import os

import numpy as np
import pandas as pd
import pytest
import torch

import wm_bench
from wm_agents.objectives import JEPA
from wm_agents.planner import Planner, PlannerSettings
from wm_bench.pixels import training

SMALL = {"world": "rooms", "preset": "smoke"}


@pytest.mark.parametrize(("value", "cause"), [(torch.nan, "holds NaN"), (1e30, "predictions")])
def test_weights_that_the_last_step_spoils_are_not_saved(value, cause, tmp_path):
    class Spoilt(JEPA):
        steps = 0

        def after_step(self):
            self.steps += 1
            for weight in self.predictor.parameters() if self.steps == 10 else ():
                weight.fill_(value)

    with pytest.raises(FloatingPointError, match=f"diverged.*{cause}"):
        wm_bench.train(objective=Spoilt, out=tmp_path / "agent", **SMALL)
    assert not any(tmp_path.iterdir())


def test_an_agent_with_nan_is_neither_saved_nor_used(tmp_path):
    agent = wm_bench.train(**SMALL)
    next(agent.model.encoder.parameters()).data.fill_(torch.nan)
    for use in (
        lambda: agent.save(tmp_path / "agent"),
        lambda: agent.encode(np.zeros((36, 36, 3), np.uint8)),
        lambda: wm_bench.evaluate(agent),
        lambda: wm_bench.audit(agent, tasks=0),
    ):
        with pytest.raises(ValueError, match="NaN or infinity"):
            use()
    assert not any(tmp_path.iterdir())


def test_an_infinite_cost_rules_a_plan_out_and_mostly_nan_is_refused():
    class Moved:
        def encode(self, observations):
            return observations

        def predict(self, latents, actions):
            return latents + actions

    def planned(beyond, limit=0.5):
        def cost(states, actions):
            return torch.where(states[-1, ..., 0] > limit, beyond, -states[-1, ..., 0])

        settings, generator = PlannerSettings(1, 64, 5, 8, 0.5), torch.Generator().manual_seed(0)
        return Planner(Moved(), cost, 1, settings, generator).plan(torch.zeros(1, 1)).item()

    assert planned(torch.inf) == pytest.approx(0.5, abs=0.02)
    with pytest.raises(ValueError, match="costs are NaN"):
        planned(torch.nan, limit=-0.5)


def test_of_two_overlapping_trainings_both_models_are_kept(tmp_path, monkeypatch):
    def overlapped(*given):
        monkeypatch.undo()
        wm_bench.train(out=tmp_path / "a.safetensors", seed=1, **SMALL)
        return training.train(*given)

    monkeypatch.setattr(training, "train", overlapped)
    with pytest.raises(FileExistsError, match=r"this model is in .*a-2\.safetensors"):
        wm_bench.train(out=tmp_path / "a.safetensors", seed=2, **SMALL)
    seeds = {path.stem: wm_bench.load(path).origin["seed"] for path in tmp_path.iterdir()}
    assert seeds == {"a": 1, "a-2": 2}


def test_a_full_disk_is_told_with_the_files_name_and_spoils_no_earlier_save(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    (agent := wm_bench.train(**SMALL)).save(path := tmp_path / "agent")
    saved, agent.origin["seed"] = path.read_bytes(), 1
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=f"No space left.*{path}"):
        agent.save(path)
    assert [own.read_bytes() for own in tmp_path.iterdir()] == [saved]


def test_named_columns_go_by_their_names(tmp_path):
    values = np.random.default_rng(0).normal(size=(400, 3))
    table = pd.DataFrame({"action": values[:, 0], "x": values[:, 1].cumsum(), "v": values[:, 2]})
    table.to_csv(log := tmp_path / "log.csv", index=False)
    agent = wm_bench.train(log, observation=["x", "v"], episode="none", preset="smoke")
    plain = table[agent.origin["observations"]].to_numpy()
    turned = table[["action", *agent.origin["observations"][::-1]]]
    by_row = [*turned.itertuples()], turned.to_dict("records"), [*turned.to_records()]
    whole = turned, turned.to_dict("list"), turned.to_records(), pd.DataFrame(plain)
    for given in (*whole, *by_row):
        assert np.array_equal(agent.encode(given), agent.encode(plain))
    actions = []
    for rows in (plain, turned.iloc):
        agent.reset()
        actions.append(agent.act({"observation": rows[0], "goal": rows[9]}))
    assert np.array_equal(*actions)
    with pytest.raises(ValueError, match="x is not among"):
        agent.encode(turned.rename(columns={"x": "place"}))
