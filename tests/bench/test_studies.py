"""Measurements at settings large enough to mean something."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from wm_bench import stats
from wm_bench.cell import Cell, Worker
from wm_bench.experiments import EXPERIMENTS
from wm_bench.report.linear import agrees
from wm_bench.studies import push
from wm_bench.studies.push_data import DataSettings, PushData
from wm_envs.nuisance import Patch


def measure(experiment, condition, objective, **changes):
    settings = replace(EXPERIMENTS[experiment].presets["laptop"], **changes)
    cell = Cell(experiment, "", condition, objective, "", "", 1000)
    return EXPERIMENTS[experiment].run(cell, settings, Worker(torch.device("cpu"))).metrics


@pytest.mark.parametrize(("task", "exact"), [("task-a", 2.050), ("task-b", 8.662)])
def test_the_planner_on_the_full_state_is_near_the_exact_one(task, exact):
    assert -0.3 < measure("modes", task, "oracle")["cost"] - exact <= max(0.15 * exact, 0.5)


@pytest.mark.parametrize(("objective", "kept", "cost"), [("jepa", 1, 4.688), ("dreamer", 0, 0.791)])
def test_jepa_falls_into_its_trap_and_pays_where_dreamer_does_not(objective, kept, cost):
    metrics = measure("traps", "trap-jepa", objective)
    assert metrics[f"r2_mode_{kept}"] > 0.95
    assert agrees(metrics)
    assert metrics["cost"] == pytest.approx(cost, rel=0.1)


@pytest.mark.parametrize("r2", [(0.9, 0.0), (1.0, 0.1), (0.0, 1.0)])
def test_a_model_that_misses_the_prediction_does_not_agree(r2):
    predicted = {"predicted_mode_0": 1, "predicted_mode_1": 0}
    assert not agrees(predicted | {"r2_mode_0": r2[0], "r2_mode_1": r2[1]})


def test_the_oracle_solves_goal_tasks_and_random_actions_do_not():
    assert measure("push", "grey", "oracle", tasks=30)["success"] > 0.8
    assert measure("push", "grey", "random", tasks=30)["success"] < 0.15


def test_the_stable_patch_takes_over_jepas_latent_and_the_unpredictable_one_does_not():
    brief = {
        "data": DataSettings(episodes=1000, window=2),
        "training": replace(push.TRAINING, steps=600),
        "tasks": 2,
        "probe_scenes": 2000,
    }
    assert measure("stable-token", "stable", "jepa", **brief)["patch_share"] > 0.3
    assert measure("stable-token", "unpredictable", "jepa", **brief)["patch_share"] < 0.05


def test_batches_differ_between_nuisances_only_in_the_patch():
    settings = DataSettings(episodes=20)
    grey, stable = (
        PushData.collect(settings, Patch(name), 3).next_batch() for name in ("grey", "stable")
    )
    assert torch.equal(grey.actions, stable.actions)
    differing = (grey.observations != stable.observations).any(-1).any(0).any(0)
    assert differing.nonzero().tolist() == [[0, 0], [0, 1], [1, 0], [1, 1]]


def test_a_windows_actions_are_the_previous_block_and_the_current_one():
    data = PushData.collect(DataSettings(episodes=1, steps=15, batch=1), Patch(), 0)
    observations, actions = data.next_batch()
    assert torch.equal(observations[:, 0], data.frames(np.zeros(4, int), np.arange(0, 16, 5)))
    assert (actions[0, 0, :10] == 0).all()
    assert torch.equal(actions[1:, 0, :10], actions[:-1, 0, 10:])


def test_one_seed_gets_wilsons_interval():
    # Newcombe (1998), the first example: 81 of 263.
    interval = stats.success_interval(np.array([81 / 263]), np.array([263]))
    assert interval == pytest.approx((0.2553, 0.3662), abs=1e-4)


def test_seeds_that_disagree_widen_the_interval():
    tasks = np.full(3, 200)
    close, apart = (
        stats.success_interval(np.array(r), tasks) for r in ([0.5] * 3, [0.2, 0.5, 0.8])
    )
    assert apart[0] < close[0] - 0.1 < close[1] + 0.1 < apart[1]
