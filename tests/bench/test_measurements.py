"""Measurements at settings large enough to mean something."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
import torch

from wm_agents import theory
from wm_bench import stats
from wm_bench.cell import Cell, Worker
from wm_bench.experiments import EXPERIMENTS
from wm_bench.linear import plane
from wm_bench.pixels.data import DataSettings
from wm_bench.report.linear import agrees
from wm_bench.runs.changes import Changes
from wm_bench.worlds.scenes.push import WORLD
from wm_envs.circles import CENTRES
from wm_envs.nuisance import Patch


def measure(experiment, condition, objective, form="", **changes):
    settings = Changes.of(changes).apply(EXPERIMENTS[experiment].presets["laptop"])
    cell = Cell(experiment, "", condition, objective, form, "", 1000)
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


@pytest.mark.parametrize(("objective", "kept"), [("jepa", 1), ("e2c", 0)])
def test_so_it_is_with_the_full_forms(objective, kept):
    metrics = measure("traps", "trap-jepa", objective, "full", planning_episodes=4)
    assert metrics[f"r2_mode_{kept}"] > 0.95
    assert (metrics["cost"] > 3) == (objective == "jepa")


@pytest.mark.parametrize(("objective", "circle"), [("vae", 0), ("obs", 1), ("jepa", 2)])
def test_a_transformer_keeps_and_attends_to_its_objectives_circle(objective, circle):
    experiment = EXPERIMENTS["circles"]
    cell = Cell("circles", "", "default", objective, "simplified", "", 1000)
    outcome = experiment.run(cell, experiment.presets["laptop"], Worker(torch.device("cpu")))
    assert outcome.metrics[f"predicted_mode_{circle}"]
    assert agrees(outcome.metrics, kept=0.9)
    assert np.abs(outcome.details["traversal"]).argmax() == circle
    x, y = np.divide(CENTRES[circle], 8).astype(int)
    assert np.array(outcome.details["attention"])[y - 1 : y + 1, x - 1 : x + 1].sum() > 0.5


@pytest.mark.parametrize(("horizon", "kept"), [(2, 0), (8, 1)])
def test_jepa_gives_up_the_persistent_mode_as_the_horizon_grows(horizon, kept):
    metrics = measure("horizon", f"horizon-{horizon}", "jepa")
    assert metrics[f"r2_mode_{kept}"] > 0.95
    assert agrees(metrics)
    measured = [metrics[f"predictability_mode_{j}"] for j in (0, 1)]
    expected = theory.predictability(np.array([0.9, 0.2]), np.array([0, 0.3]), horizon)
    assert measured == pytest.approx(expected, abs=0.02)


def test_each_system_of_a_grid_is_trained_on_its_own_data():
    experiment = EXPERIMENTS["boundary"]
    settings = replace(experiment.presets["laptop"], side=3, ties=12)
    cell = Cell("boundary", "", "", "jepa", "linear", "", 1000)
    outcomes = experiment.run_conditions(cell, settings, Worker(torch.device("cpu")))
    winners = [round(outcome.metrics["r2_mode_1"]) for outcome in outcomes.values()]
    assert winners[:9] == 3 * [0] + 6 * [1]
    assert set(winners[9:]) == {0, 1}
    assert outcomes["a0.5000-p0.4000"].metrics["margin"] == pytest.approx(0.1, abs=1e-4)


@pytest.mark.parametrize("objective", theory.OBJECTIVE_NAMES)
def test_a_line_holds_the_points_that_score_as_the_reference(objective):
    weights = theory.LossWeights()
    a, size = np.vstack([plane.REFERENCE, plane.line(objective, weights)]).T
    scores = theory.scores(objective, size * weights.sigma2, a, weights)
    np.testing.assert_allclose(scores, scores[0])


@pytest.mark.parametrize("r2", [(0.9, 0.0), (1.0, 0.1), (0.0, 1.0)])
def test_a_model_that_misses_the_prediction_does_not_agree(r2):
    predicted = {"predicted_mode_0": 1, "predicted_mode_1": 0}
    assert not agrees(predicted | {"r2_mode_0": r2[0], "r2_mode_1": r2[1]})


def test_walking_brings_the_pusher_to_its_goal_and_so_solves_some_tasks():
    tasks = WORLD.tasks.begin(200, 1000, obs_type="state")
    agent = WORLD.tasks.policy("walk", tasks, None, 0)
    first = agent({})[0]
    way = tasks.env.get_state()["goal"][:, :2] - tasks.env.get_state()["pose"][:, :2]
    np.testing.assert_allclose(first[:, 0] * way[:, 1], first[:, 1] * way[:, 0], atol=1e-9)
    assert 0.2 < tasks.attempt(agent).mean() < 0.55


def test_a_batchs_rewards_are_the_envs():
    data = WORLD.data(Patch(), DataSettings(episodes=1, steps=15, batch=1), 4)
    env = gym.make("wm_envs:NuisancePush-v0", obs_type="state")
    (states,), (actions,) = WORLD.scene.collect(1, 15, 4)
    env.reset(options={"state": states[0, :5]})
    rewards = [env.step(action)[1] for action in actions]
    assert rewards[4] != rewards[14]
    np.testing.assert_allclose(data.next_batch().rewards[:, 0], rewards[4::5], atol=1e-4)


def test_the_stable_patch_takes_over_jepas_latent_and_the_unpredictable_one_does_not():
    brief = {
        "data": {"episodes": 1000, "window": 2},
        "training": {"steps": 400},
        "tasks": 2,
        "probe_scenes": 2000,
    }
    assert measure("stable-token", "stable", "jepa", **brief)["patch_share"] > 0.3
    assert measure("stable-token", "unpredictable", "jepa", **brief)["patch_share"] < 0.05


def test_batches_differ_between_nuisances_only_in_the_patch():
    settings = DataSettings(episodes=20)
    grey, stable = (
        WORLD.data(Patch(name), settings, 3).next_batch() for name in ("grey", "stable")
    )
    assert torch.equal(grey.actions, stable.actions)
    differing = (grey.observations != stable.observations).any(-1).any(0).any(0)
    assert differing.nonzero().tolist() == [[0, 0], [0, 1], [1, 0], [1, 1]]


def test_a_windows_actions_are_the_previous_block_and_the_current_one():
    data = WORLD.data(Patch(), DataSettings(episodes=1, steps=15, batch=1), 0)
    observations, actions = data.next_batch()
    frames = WORLD.scene.renderer(36)(WORLD.scene.collect(1, 15, 0)[0][0, ::5], Patch().blank(4))
    assert np.array_equal(observations[:, 0], frames)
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


@pytest.mark.slow
def test_on_the_arm_the_stable_patch_takes_a_stock_cnn_from_planning_well_to_the_floor():
    experiment, found = EXPERIMENTS["stable-token"].on("reacher"), {}
    settings = replace(experiment.presets["demo"], tasks=50, probe_scenes=2000)
    for condition, steps in [("grey", 1000), ("stable", 500)]:
        cell = Cell("stable-token", experiment.env, condition, "jepa", "full", "", 1000)
        brief = settings.changed({"training": {"steps": steps}})
        found[condition] = experiment.run(cell, brief, Worker(torch.device("cpu"))).metrics
    assert found["stable"]["success"] < 0.35 < 0.5 < found["grey"]["success"]
    assert found["stable"]["patch_share"] > 0.7
