"""Envs in worker processes, forked or spawned: python async_workers.py

The native batch, `gym.make_vec(id, n)`, is faster. Use workers to wrap each env on its own.
"""

import multiprocessing

import gymnasium as gym


def make() -> gym.Env:
    # With the prefix, a new process imports wm_envs by itself.
    return gym.make("wm_envs:NuisancePush-v0", nuisance="stable", size=72)


if __name__ == "__main__":
    env = make()
    env.reset(seed=0)
    expected = env.step([0.5, 0.5])[0]

    for method in sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())):
        envs = gym.vector.AsyncVectorEnv([make, make], context=method)
        envs.reset(seed=0)
        frames = envs.step([[0.5, 0.5], [0.0, 0.0]])[0]
        print(f"{method}: {frames.shape}, as in this process: {(frames[0] == expected).all()}")
        envs.close()
