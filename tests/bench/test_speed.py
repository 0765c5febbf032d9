"""The benchmark's arithmetic and wiring. No test asserts a speed."""

import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch

from wm_agents.objectives.jepa import JEPA
from wm_bench.speed import (
    comparisons,
    footprint,
    gpu,
    nuisances,
    peer,
    planning,
    starting,
    training,
)


def test_a_ratio_is_the_median_over_rounds_after_the_warm_up():
    ours = iter([1, 10, 20, 30, 40, 50, 60, 700])
    row = comparisons.compare("", lambda _: next(ours), "", lambda _: 10, 3, seconds=0)
    assert (row.ours, row.theirs, row.ratio) == (40, 10, 4)


@pytest.mark.slow
def test_every_row_is_measured_against_the_right_side_of_the_peer():
    rates = {"state": 2, "pixels": 1, "rollout": 4, "dm_control": 3}
    rows = list(comparisons.measure(lambda kind, _: rates[kind], 0.001))
    assert [(row.theirs, row.target) for row in rows[:4]] == [(2, 15), (1, 20), (2, 500), (1, 30)]
    assert [(row.theirs, row.target) for row in rows[-3:-1]] == [(4, 50), (3, 30)]
    assert all(row.ours > 0 for row in rows)


def test_a_venv_that_cannot_get_dm_control_is_still_used(tmp_path, monkeypatch, capsys):
    def pip(command, **_):
        return subprocess.CompletedProcess(command, peer.GYM_PUSHT[0] not in command, "", "offline")

    for name in ("bin/python", "Scripts/python.exe"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()
    monkeypatch.setattr(peer.subprocess, "run", pip)
    assert peer.install(tmp_path).exists()
    assert "offline\nthe rows that need it are left out" in capsys.readouterr().err


def test_only_the_rows_of_a_missing_peer_are_left_out(tmp_path, monkeypatch):
    (tmp_path / "dm_control.py").write_text("raise ImportError('not here')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(comparisons, "_pushing_and_modes", lambda *_: [])
    monkeypatch.setattr(comparisons, "steps_of", lambda *_, **__: lambda _: 1)
    with peer.running(Path(sys.executable)) as rate:
        assert [row.name for row in comparisons.measure(rate, 0.001)] == ["64 arms, 252 px"]


@pytest.mark.parametrize("id", [comparisons.PUSH, comparisons.REACHER])
def test_a_batch_and_single_envs_do_the_same_work_to_the_bit(id):
    """They take different short cuts, and 70 pushing envs are more than the solver has lanes."""
    keywords = {"obs_type": "state", "size": 18, "nuisance": "unpredictable"}
    batch, singles = (
        gym.make_vec(id, 70, mode, **keywords) for mode in ("vector_entry_point", "sync")
    )
    batch.reset(seed=0)
    singles.reset(seed=0)
    batch.action_space.seed(0)
    for _ in range(30):
        actions = batch.action_space.sample()
        for _ in range(5):
            np.testing.assert_equal(batch.step(actions), singles.step(actions))
    colours = [state["colour"][0] for state in singles.call("get_state")]
    np.testing.assert_equal(batch.get_state()["colour"], colours)


def test_memory_grows_linearly_with_the_envs():
    footprint.bytes_per_env(1)  # Loads the kernels.
    assert 0.7 < footprint.bytes_per_env(10_240) / footprint.bytes_per_env(1024) < 1.1


def test_the_gpu_benchmark_runs_on_the_cpu_too():
    result = gpu.measure(torch.device("cpu"), 0.01, frames=4, steps=2)
    assert min(result.values()) > 0


def test_both_planners_are_measured(monkeypatch):
    monkeypatch.setattr(comparisons, "ROUNDS", 1)
    rows = list(planning.measure(0.001, count=2))
    assert [row.name for row in rows] == ["CEM, 2 tasks", "MPPI, 2 tasks"]
    assert all(row.ours > 0 for row in rows)


def test_the_peer_plans_as_many_tasks_from_as_many_samples(monkeypatch):
    monkeypatch.setattr(comparisons, "ROUNDS", 1)
    predicted = []
    monkeypatch.setattr(
        JEPA, "predict", lambda _, latents, __: predicted.append(latents[..., 0].numel()) or latents
    )

    def work(name, ours, against, theirs, target, seconds):
        totals = []
        for side in (ours, theirs):
            predicted.clear()
            side(0)
            totals.append(sum(predicted))
        return totals

    monkeypatch.setattr(planning, "compare", work)
    # Ours also carries each task's state through the actions that it chose.
    arm, push = ([3 * (plans + 1), 3 * plans] for plans in (64 * 5, 160 * 10 * 5))
    assert list(planning.beside_peer(0, count=3)) == [arm, arm, push, push]


def test_the_nuisances_are_measured_without_their_peer_too(monkeypatch, capsys):
    monkeypatch.setattr(comparisons, "ROUNDS", 1)
    monkeypatch.setattr(nuisances, "DRAWN", ["camera"])
    monkeypatch.setitem(sys.modules, "stable_worldmodel.envs.pusht.env", None)
    rows = [*nuisances.measure(0)]
    assert [row.target for row in rows] == [0.1, 5]
    assert all(row.ours > 0 and row.theirs > 0 for row in rows)
    assert "Push-T is left out" in capsys.readouterr().err


@pytest.mark.slow
def test_a_training_step_and_the_starts_are_measured(monkeypatch):
    monkeypatch.setattr(comparisons, "ROUNDS", 1)
    rows = [*training.measure(0), *starting.measure(0)]
    assert [row.target for row in rows] == [0.8, 1 / 3, 1 / 3, 1 / 3]
    assert all(row.ratio > 0 for row in rows)


def test_the_command_starts_without_the_heavy_libraries():
    code = f"""
import sys, contextlib, wm_bench.cli
for words, _ in {[*starting.CALLS.values()]}:
    with contextlib.suppress(SystemExit):
        wm_bench.cli.main(words.split())
print({{"torch", "numba", "gymnasium", "pandas", "matplotlib"}} & sys.modules.keys())
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("set()\n")
