"""The CPU seconds that all the subspaces take, from the covariance of a random coupled system."""

import time

import numpy as np

from wm_agents.spectrum.subspaces import kept_subspaces
from wm_agents.theory import LossWeights

ACTIONS = 4


def covariance(d: int, generator: np.random.Generator) -> np.ndarray:
    """Of (x, u, x′) in the steady state. The columns' variances fall from 6."""
    a = np.diag(generator.uniform(0, 1, d)) + generator.normal(0, 0.6 / d**0.5, (d, d))
    a *= 0.95 / abs(np.linalg.eigvals(a)).max()
    b, zero = generator.normal(0, 0.3, (d, ACTIONS)), np.zeros((d, ACTIONS))
    state, power = b @ b.T + np.diag(generator.uniform(0.1, 1, d)), a
    for _ in range(8):
        state, power = state + power @ state @ power.T, power @ power
    lag = a @ state
    joint = np.block([[state, zero, lag.T], [zero.T, np.eye(ACTIONS), b.T], [lag, b, state]])
    unit = np.sqrt(6 / (1 + np.arange(d) / 3) / np.diag(state))
    units = np.concatenate([unit, np.ones(ACTIONS), unit])
    return joint * np.outer(units, units)


for d in (16, 128, 1024):
    joint = covariance(d, np.random.default_rng(0))
    for k in (8, 64) if d > 64 else (8,):
        started = time.process_time()
        kept_subspaces(joint, d, k, LossWeights())
        print(f"{d:5} columns, k = {k:2}: {time.process_time() - started:.1f} s")
