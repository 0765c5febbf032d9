import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from wm_envs.push.geometry import HULL, RECTANGLES

ID = "wm_envs:NuisancePush-v0"
DATA = Path(__file__).parents[2] / "data" / "pusht_rollouts.jsonl"
ROLLOUTS = [json.loads(line) for line in DATA.read_text().splitlines()]


def as_complex(points):
    return np.asarray(points) @ [1, 1j]


def wall_depth(states):
    """How far the block is past the walls' inner faces."""
    vertices = as_complex(states[:, None, 2:4]) + np.exp(1j * states[:, 4:5]) * as_complex(HULL)
    return np.maximum(abs(vertices.real - 255.5), abs(vertices.imag - 255.5)).max(1) - 248.5


def distance_to_block(points, states):
    local = (points - as_complex(states[..., 2:4])) * np.exp(-1j * states[..., 4])
    nearest = [local.real.clip(a, b) + 1j * local.imag.clip(c, d) for a, b, c, d in RECTANGLES]
    return abs(local - np.array(nearest)).min(0)


def ram(walls, action_type):
    """The states of 200 episodes in which the pusher runs at the block at full speed."""
    envs = gym.make_vec(ID, 200, obs_type="state", walls=walls, action_type=action_type)
    states, generator = [envs.reset(seed=0)[1]["state"]], np.random.default_rng(0)
    for _ in range(200):
        now = states[-1]
        centre = now[:, 2:4] + 45 * np.column_stack([-np.sin(now[:, 4]), np.cos(now[:, 4])])
        heading = centre - now[:, :2] + generator.normal(0, 10, (200, 2))
        heading /= abs(heading).max(1, keepdims=True)
        actions = heading if action_type == "relative" else now[:, :2] + 500 * heading
        observations, *_, info = envs.step(actions)
        assert observations in envs.observation_space
        states.append(info["state"])
    return np.concatenate(states)


@pytest.mark.parametrize("walls", ["legacy", "solid"])
def test_it_follows_every_rollout_of_gym_pusht(walls):
    env = gym.make(ID, obs_type="state", action_type="absolute", walls=walls)
    assert len(ROLLOUTS) == 40
    for rollout in ROLLOUTS:
        env.reset(options={"state": rollout["start"]})
        infos = [env.step(target)[4] for target in rollout["targets"]]
        errors = np.array([info["state"][:5] for info in infos]) - rollout["states"]
        assert abs(errors[:, :4]).max() < 0.01
        assert abs(np.angle(np.exp(1j * errors[:, 4]))).max() < 5e-4
        coverage = [info["coverage"] for info in infos]
        np.testing.assert_allclose(coverage, rollout["coverage"], atol=1e-3)


@pytest.mark.parametrize("action_type", ["relative", "absolute"])
def test_ramming_never_gets_anything_through_a_solid_wall(action_type):
    states = ram("solid", action_type)
    depth = wall_depth(states)
    assert depth.max() <= 1 + 1e-9
    assert abs(states[:, :2] - 256).max() <= 241
    jammed = states[depth > -0.5]
    assert len(jammed) > 5000
    assert distance_to_block(as_complex(jammed[:, :2]), jammed).min() > 13 - 1e-6


def test_ramming_forces_the_block_through_a_legacy_wall():
    assert wall_depth(ram("legacy", "relative")).max() > 100


def test_a_relative_action_is_a_target_100_px_away():
    start = {"state": [200, 200, 230, 150, 1]}
    relative, absolute = (
        gym.make(ID, obs_type="state", action_type=t) for t in ("relative", "absolute")
    )
    relative.reset(options=start)
    absolute.reset(options=start)
    assert (relative.step([0.5, -0.25])[0] == absolute.step([250, 175])[0]).all()


def test_a_state_saved_in_mid_push_holds_the_blocks_pending_motion():
    env = gym.make(ID, obs_type="state")
    env.reset(options={"state": [200, 180, 210, 200, 0]})
    env.step([0, 1])
    state = env.unwrapped.get_state()
    expected = env.step([0, 1])[0]
    env.unwrapped.set_state(state)
    assert (env.step([0, 1])[0] == expected).all()
    assert abs(state["body"][0, -3:]).max() > 100


def test_no_start_has_the_pusher_in_the_block_or_the_block_in_a_wall():
    states = gym.make_vec(ID, 5000, obs_type="state").reset(seed=0)[1]["state"]
    assert wall_depth(states).max() < 0
    assert distance_to_block(as_complex(states[:, :2]), states).min() > 15
    assert (states[:, 5:] == 0).all()


def test_coverage_equals_a_count_of_points():
    env, generator = gym.make(ID, obs_type="state"), np.random.default_rng(0)
    axis = np.arange(130, 330, 0.5) + 0.123
    points = (axis + 1j * (axis[:, None] + 50)).ravel()
    points = points[distance_to_block(points, np.array([0, 0, 256, 256, np.pi / 4])) == 0]
    for angle in [*generator.uniform(0, 7, 20), *(np.arange(8) * np.pi / 4)]:
        state = np.array([20, 20, *generator.normal(256, 30, 2), angle])
        counted = np.mean(distance_to_block(points, state) == 0)
        assert env.reset(options={"state": state})[1]["coverage"] == pytest.approx(
            counted, abs=0.01
        )


@pytest.mark.parametrize(("shift", "ends"), [(0, True), (1, True), (2, False), (300, False)])
def test_the_episode_ends_above_95_percent_coverage(shift, ends):
    env = gym.make(ID, obs_type="state")
    env.reset(options={"state": [30, 30, 256 + min(shift, 180), 256, np.pi / 4]})
    _, reward, terminated, _, info = env.step([0, 0])
    assert terminated is info["is_success"] is ends
    assert reward == min(info["coverage"] / 0.95, 1)


@pytest.mark.parametrize("angle", [-1e-9, -1e-20, 2 * np.pi, -7, 100])
def test_the_angle_is_reported_from_0_up_to_2_pi(angle):
    observation, info = gym.make(ID, obs_type="state").reset(
        options={"state": [30, 30, 256, 256, angle]}
    )
    for reported in (float(observation[4]), info["state"][4]):
        assert 0 <= reported < 2 * np.pi
        assert np.exp(1j * reported) == pytest.approx(np.exp(1j * angle), abs=1e-6)


@pytest.mark.parametrize(
    ("state", "cause"),
    [([1, 2, 3], "shape"), ([1, 2, 3, np.nan, 0], "NaN"), ([600, 2, 3, 4, 0], "between 0 and 512")],
)
def test_a_bad_start_is_refused(state, cause):
    with pytest.raises(ValueError, match=cause):
        gym.make(ID).reset(options={"state": state})


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"nuisance": "noisy"}, "unknown nuisance 'noisy'; valid: 'grey', 'stable'"),
        ({"obs_type": "image"}, "unknown obs_type 'image'; valid: 'pixels', 'state'"),
        ({"action_type": ["relative"]}, "unknown action_type"),
        ({"walls": None}, "unknown walls"),
        ({"size": 224}, "multiple of 18"),
        ({"size": 0}, "size must be an integer of at least 18"),
        ({"size": 1_000_000}, "GB of memory"),
        ({"nuisance": "stable", "retention": 0.5}, "retention needs nuisance='unpredictable'"),
        ({"hold": 5}, "hold needs nuisance='unpredictable'"),
        ({"nuisance": "unpredictable", "retention": 1.5}, "retention must be between 0 and 1"),
        ({"nuisance": "unpredictable", "hold": 0}, "hold must be an integer of at least 1"),
    ],
)
def test_a_bad_keyword_is_refused_with_its_cause(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        gym.make(ID, **keywords)
