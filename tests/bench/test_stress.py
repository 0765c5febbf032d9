"""The experiments that set a nuisance against a planner, and how they are judged."""

import numpy as np
import pytest
import torch

from wm_bench import stats
from wm_bench.cell import Cell
from wm_bench.experiments import retention
from wm_bench.measures import evaluation, evidence
from wm_bench.pixels.tasks import Attempts
from wm_bench.report import paired
from wm_bench.runs.rows import Rows
from wm_bench.worlds.scenes.push import WORLD


def rows_of(successes, condition="grey", objective="jepa", **metrics):
    return {
        Cell("", "", condition, objective, "", "", seed): {"success": success} | metrics
        for seed, success in successes.items()
    }


@pytest.mark.parametrize(("count", "quantile"), [(2, 12.706), (3, 4.303), (10, 2.262)])
def test_a_means_interval_is_students(count, quantile):
    values = np.arange(count) ** 2.0
    half = quantile * values.std(ddof=1) / count**0.5
    expected = values.mean() - half, values.mean() + half
    assert stats.mean_interval(values) == pytest.approx(expected, abs=2e-3)


def test_a_loss_is_paired_by_seed_and_leaves_out_seeds_without_a_partner():
    base, hurt = Rows(rows_of({0: 0.9, 1: 0.5, 2: 0.1})), Rows(rows_of({3: 0.0, 1: 0.4, 0: 0.8}))
    assert paired.lost(hurt, base) == "10.0 (10.0 to 10.0)"


def test_no_interval_holds_more_than_all_the_points():
    base, hurt = Rows(rows_of({0: 0.9, 1: 0.9})), Rows(rows_of({0: 0.8, 1: 0.1}))
    assert paired.lost(hurt, base) == "45.0 (-100.0 to 100.0)"


def test_saliency_lies_on_the_cells_that_an_encoder_reads():
    class Reader:
        def encode(self, frames):
            return torch.stack([frames[..., 0, 1, 0], frames[..., 5, 35, 2]], -1).float()

    frame = torch.zeros(36, 36, 3, dtype=torch.uint8)
    frame[0, 1, 0], frame[5, 35, 2] = 3, 2
    found = evidence.saliency(Reader(), frame, torch.zeros_like(frame))
    assert (found[0, 0], found[2, 17], found.sum()) == (9, 4, 13)


def test_tasks_that_need_a_turn_are_also_counted_apart():
    starts, goals = np.full((2, 3, 5), 0.1)
    goals[:, 4] += np.radians([345, 25, 330])
    attempts = Attempts(np.array([True, True, False]), WORLD.tasks.belonging(starts, goals))
    metrics = evaluation.success(attempts).metrics
    assert (metrics["success_turned"], metrics["tasks_turned"]) == (0.5, 2)


def test_at_a_retention_of_1_the_frames_and_the_goal_are_those_of_the_stable_patch():
    *_, last = retention.notches(retention.EXPERIMENT.presets["laptop"])
    assert last.name == "retention-1-matched"
    law = last.condition.keywords
    kept, stable = (
        WORLD.tasks.begin(4, 0, size=18, **own) for own in (law, {"nuisance": "stable"})
    )
    for _ in range(7):
        first, second = (tasks.env.step(np.zeros((4, 2)))[0] for tasks in (kept, stable))
        assert all(np.array_equal(first[name], second[name]) for name in ("pixels", "goal"))
