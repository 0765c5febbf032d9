"""95% intervals."""

from functools import cache

import numpy as np

Z = 1.959964
DRAWS = 2000
"""Of a paired bootstrap."""
MANY_SEEDS = 100
"""From so many on, the bootstrap of a mean success is taken as normal."""


def wilson(successes: float, trials: float) -> tuple[float, float]:
    """Wilson's score interval for a chance of success."""
    centre = (successes + Z**2 / 2) / (trials + Z**2)
    half = Z * np.sqrt(successes * (1 - successes / trials) + Z**2 / 4) / (trials + Z**2)
    return float(max(centre - half, 0)), float(min(centre + half, 1))


def success_interval(rates: np.ndarray, tasks: np.ndarray) -> tuple[float, float]:
    """For the mean success over seeds, given each seed's rate and number of tasks.

    Wilson's interval over all tasks knows nothing of how training varies. With several seeds it
    is therefore widened to hold a bootstrap that draws seeds, and then tasks within each.
    """
    low, high = wilson(float(rates @ tasks), float(tasks.sum()))
    if len(rates) == 1:
        return low, high
    if len(rates) >= MANY_SEEDS:
        half = Z * np.sqrt((rates.var() + np.mean(rates * (1 - rates) / tasks)) / len(rates))
        lower, upper = np.clip(rates.mean() + np.array([-half, half]), 0, 1)
    else:
        generator = np.random.default_rng(0)
        seeds = generator.integers(len(rates), size=(4000, len(rates)))
        counts = tasks[seeds].astype(int)
        means = (generator.binomial(counts, rates[seeds]) / counts).mean(1)
        lower, upper = np.quantile(means, [0.025, 0.975])
    return min(low, float(lower)), max(high, float(upper))


def paired_bootstrap(differences: np.ndarray) -> tuple[float, float]:
    """For the mean of paired differences (seeds, tasks). It draws seeds, and then tasks in each."""
    seeds, tasks = differences.shape
    redrawn = _shares(tasks) @ differences.T
    low, high = np.quantile(redrawn.take(_picks(seeds)).mean(1), [0.025, 0.975])
    return float(low), float(high)


@cache
def _shares(tasks: int) -> np.ndarray:
    """(DRAWS, tasks): each task's share of a draw."""
    return np.random.default_rng(0).multinomial(tasks, np.full(tasks, 1 / tasks), DRAWS) / tasks


@cache
def _picks(seeds: int) -> np.ndarray:
    """(DRAWS, seeds) flat indices, each of one draw of tasks in one seed."""
    return np.random.default_rng(1).integers(DRAWS * seeds, size=(DRAWS, seeds))


def mean_interval(values: np.ndarray) -> tuple[float, float]:
    """Student's interval for the mean of two or more values, such as seeds' paired differences."""
    half = _student(len(values) - 1) * values.std(ddof=1) / np.sqrt(len(values))
    return float(values.mean() - half), float(values.mean() + half)


def ratio_interval(tops: np.ndarray, bottoms: np.ndarray) -> tuple[float, float]:
    """Student's interval for a ratio of sums, to which each of two or more episodes adds a term."""
    ratio = tops.sum() / bottoms.sum()
    return mean_interval(ratio + (tops - ratio * bottoms) / bottoms.mean())


@cache
def _student(freedom: int) -> float:
    """The 97.5% quantile. With t = √ν tan θ, the density of θ is proportional to cos^(ν−1) θ."""
    edges = np.linspace(0, np.pi / 2, 20_001)
    mass = np.cumsum(np.cos((edges[:-1] + edges[1:]) / 2) ** (freedom - 1))
    return float(np.sqrt(freedom) * np.tan(np.interp(0.95 * mass[-1], mass, edges[1:])))
