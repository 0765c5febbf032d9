import numpy as np
import pytest

from wm_agents import theory
from wm_envs.modes import PRESETS, ModeSystem

DEFAULT = ModeSystem(**PRESETS["default"])
TASK_B = np.array([1, 1, 1, 0, 0, 0, 0, 0])


def solve(objective, system=DEFAULT, latent=3):
    weights = theory.LossWeights()
    return theory.solve(objective, system.variance, system.predictability, latent, weights)


def cost(kept, system=DEFAULT, weights=None):
    weights = system.task_weights if weights is None else weights
    return theory.planning_cost(kept, system.persistence, system.control, weights, 2, 0.1, 10)


@pytest.mark.parametrize(
    ("objective", "kept", "loss", "cost_a", "cost_b"),
    [
        ("vae", [0, 1, 2], 2.77500, 21.973, 8.662),
        ("obs", [3, 4, 5], 3.02819, 10.725, 14.790),
        ("e2c", [0, 4, 5], 6.93481, 14.401, 12.887),
        ("dreamer", [0, 1, 4], 2.51688, 18.075, 11.119),
        ("jepa", [4, 5, 6], 0.37801, 5.726, 14.790),
    ],
)
def test_the_default_system_has_its_reference_values(objective, kept, loss, cost_a, cost_b):
    solution = solve(objective)
    assert solution.kept == kept
    assert solution.loss == pytest.approx(loss, abs=1e-5)
    assert (cost(kept), cost(kept, weights=TASK_B)) == pytest.approx((cost_a, cost_b), abs=1e-3)


@pytest.mark.parametrize(
    ("trap", "fooled", "costs"),
    [
        ("trap-vae", ["vae"], (0.208, 4.141)),
        ("trap-obs", ["obs", "jepa"], (2.555, 4.940)),
        ("trap-e2c", ["vae", "e2c", "dreamer"], (0.273, 4.219)),
        ("trap-dreamer", ["vae", "dreamer"], (0.544, 4.286)),
        ("trap-jepa", ["jepa"], (0.791, 4.688)),
    ],
)
def test_each_trap_fools_the_right_objectives(trap, fooled, costs):
    system = ModeSystem(**PRESETS[trap])
    assert [o for o in theory.OBJECTIVE_NAMES if solve(o, system, 1).kept == [1]] == fooled
    assert (cost([0], system), cost([1], system)) == pytest.approx(costs, abs=1e-3)


def test_a_mode_of_negative_score_is_dropped_even_with_room_for_it():
    ranks = [len(solve(objective, latent=8).kept) for objective in theory.OBJECTIVE_NAMES]
    assert ranks == [6, 8, 6, 7, 8]


def test_of_two_tied_modes_the_first_is_kept():
    assert solve("jepa", ModeSystem([1, 1], [0, 0.1], [0.01, 0]), 1).kept == [0]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: solve("gan"), "unknown objective 'gan'; valid: vae"),
        (lambda: solve("vae", latent=9), "k must be from 1 to the number of modes, 8"),
        (lambda: theory.LossWeights(sigma2=0), "sigma2"),
        (lambda: theory.LossWeights(beta=float("nan")), "beta"),
    ],
)
def test_bad_input_is_refused(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
