"""How well the estimate recovers known systems from 100,000 transitions: the worst of 20 seeds."""

import gymnasium as gym
import numpy as np

from wm_agents.spectrum import Moments, estimate

EPISODES, STEPS, SEEDS = 500, 200, 20
TARGETS = np.array([0.05, 0.03, 0.03])


def system(variance, persistence, control):
    return {"variance": variance, "persistence": persistence, "control": control}


spread = np.linspace(-0.9, 0.9, 32)
SYSTEMS = {
    "default": {},
    "trap-jepa": {"preset": "trap-jepa"},
    "equal p": system([2, 2, 1], [0.9, -0.5, 0.5], [0, 0.3, 0]),
    "equal p and ρ": system([2, 2], [0.5, 0.5], [0, 0.5]),
    "p from 1e-6 to 1e4": system([1e4, 1, 1e-6, 1e-6], [0.5, 0.9, 0.8, -0.3], [0.2, 0, 0.3, 0]),
    "no noise": system([1, 1, 1], [0, 0.6, 0.8], [1, 0.64, 0.36]),
    "32 modes of equal p": system([1] * 32, spread, (1 - spread**2) * (np.arange(32) % 2) / 2),
    "32 identical modes": system([1] * 32, [0.8] * 32, [0] * 32),
    "32 modes, p 1 to 1.2": system(np.linspace(1, 1.2, 32), [0.8] * 32, [0] * 32),
    "4 near, slow modes": system([1.12, 1.08, 1.04, 1], [0.95] * 4, [0.05] * 4),
    "ρ = 0.97": system([2, 1], [0.5, 0.97], [0.2, 0]),
    "ρ = 0.99": system([2, 1], [0.5, 0.99], [0.2, 0]),
    "ρ = 0.999": system([2, 1], [0.5, 0.999], [0.2, 0]),
}


def errors(env, seed):
    """The largest error of p (as a share), of ρ and of c, and the misfit."""
    actions = np.random.default_rng(seed).normal(0, 0.2, (STEPS, *env.action_space.shape))
    observations = np.stack(
        [env.reset(seed=seed * EPISODES)[0], *(env.step(a)[0] for a in actions)]
    )
    moments = Moments(observations.shape[2], actions.shape[2])
    for episode in range(EPISODES):
        moments.add(observations[:, episode], actions[:, episode])
    found, true = estimate(moments, EPISODES), env.world.system
    # Found and true modes are paired, the closest first, and swapped while that brings them closer.
    coordinates = [np.c_[np.log(s.variance), s.persistence, s.control] for s in (found, true)]
    distances = np.square((coordinates[0][:, None] - coordinates[1]) / TARGETS).sum(2)
    match, free = np.empty(len(distances), int), distances.copy()
    for _ in match:
        ours, theirs = np.unravel_index(free.argmin(), free.shape)
        match[ours], free[ours], free[:, theirs] = theirs, np.inf, np.inf
    while True:
        gains = distances[:, match].diagonal()[:, None] - distances[:, match]
        gains = gains + gains.T
        if gains.max() < 1e-9:
            break
        pair = [*np.unravel_index(gains.argmax(), gains.shape)]
        match[pair] = match[pair[::-1]]
    return [
        abs(found.variance / true.variance[match] - 1).max(),
        abs(found.persistence - true.persistence[match]).max(),
        abs(found.control - true.control[match]).max(),
        found.misfit.max(),
    ]


for name, keywords in SYSTEMS.items():
    env = gym.make_vec("wm_envs:SpectralModes-v0", EPISODES, **keywords)
    table = np.array([errors(env, seed) for seed in range(SEEDS)])
    p, rho, c, misfit = table.max(0)
    within = (table[:, :3] <= TARGETS).all(1).sum()
    print(f"{name:20} p {p:5.1%}  ρ {rho:.3f}  c {c:.3f}  misfit {misfit:.3f}  within: {within}")
