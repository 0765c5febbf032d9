"""95% intervals."""

import numpy as np

Z = 1.959964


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
    generator = np.random.default_rng(0)
    seeds = generator.integers(len(rates), size=(4000, len(rates)))
    counts = tasks[seeds].astype(int)
    means = (generator.binomial(counts, rates[seeds]) / counts).mean(1)
    lower, upper = np.quantile(means, [0.025, 0.975])
    return min(low, float(lower)), max(high, float(upper))
