import multiprocessing

import gymnasium as gym
import numpy as np
import pytest

import wm_envs  # noqa: F401

IDS = [id for id, spec in gym.registry.items() if str(spec.entry_point).startswith("wm_envs")]
every_id = pytest.mark.parametrize("id", IDS)


@pytest.fixture
def rl():
    """Importing TorchRL makes workers spawn, which is slow and would outlast the test."""
    before = multiprocessing.get_start_method(allow_none=True)
    import torchrl.envs

    multiprocessing.set_start_method("fork", force=True)
    yield torchrl.envs
    multiprocessing.set_start_method(before, force=True)


def small(id):
    return {"max_episode_steps": 4} | ({"size": 36} if "Nuisance" in id else {})


def assert_replays(rollout, id, seed, key, steps):
    """One env's first steps are those of `gym.make`'s env under the same actions."""
    env = gym.make(id, render_mode="rgb_array", **small(id))
    env.reset(seed=seed)
    env.reset()  # TorchRL's `set_seed` resets once, and its `rollout` again.
    for step in rollout[:steps].unbind(0):
        seen, reward, terminated, truncated, _ = env.step(step["action"].numpy())
        seen = seen[key] if isinstance(seen, dict) else env.render() if key == "pixels" else seen
        assert np.array_equal(step["next", key], seen)
        assert step["next", "reward"].item() == pytest.approx(reward)
        assert step["next", "done"].item() == (terminated or truncated)
        if terminated or truncated:
            env.reset()


def rolled(env, steps):
    env.set_seed(0)
    rollout = env.rollout(steps, break_when_any_done=False)
    env.close()
    return rollout


@every_id
@pytest.mark.parametrize("from_pixels", [False, True])
def test_gym_env_gives_the_envs_own_steps(rl, id, from_pixels):
    env = rl.GymEnv(id, from_pixels=from_pixels, **small(id))
    rl.check_env_specs(env)
    key = "observation" if "Modes" in id and not from_pixels else "pixels"
    assert_replays(rolled(env, 9), id, 0, key, 9)


@every_id
def test_gym_env_with_num_envs_gives_each_envs_own_steps_within_an_episode(rl, id):
    env = rl.GymEnv(id, num_envs=2, from_pixels="Modes" not in id, **small(id))
    rollout = rolled(env, 3)
    for i in range(2):
        unended = int((rollout["next", "done"].any(0).cumsum(0) == 0).sum())
        assert unended > 0
        assert_replays(rollout[i], id, i, "observation" if "Modes" in id else "pixels", unended)


@every_id
def test_a_native_batch_gives_each_envs_own_steps_across_episodes(rl, id):
    env = rl.GymWrapper(gym.make_vec(id, 2, autoreset_mode="Disabled", **small(id)))
    rollout = rolled(env, 9)
    for i in range(2):
        assert_replays(rollout[i], id, i, "pixels" if "Goal" in id else "observation", 9)


def test_frame_skip_is_left_to_torchrl_and_a_misspelt_keyword_is_still_refused(rl):
    env = rl.GymEnv("NuisanceReacher-v0", frame_skip=2, **small("NuisanceReacher-v0"))
    assert len(env.rollout(9)) == 2
    with pytest.raises(ValueError, match="'sise'; valid"):
        rl.GymEnv("NuisancePush-v0", sise=36)
