"""What the observations themselves show of the order of their rows."""

import numpy as np

COLUMNS = 64
"""Of wide observations, so many values are looked at."""
SHUFFLES = 20
MOST_ENVS = 256
UNRELATED, RELATED = 0.1, 0.2
JUMP = 3


def standardised(rows: np.ndarray, lead: int = 1) -> np.ndarray:
    """Some of the values that vary, after the `lead` axes that count rows. NaN becomes 0."""
    values = rows.reshape(*rows.shape[:lead], -1)
    flat = values.reshape(-1, values.shape[-1])
    varying = np.flatnonzero((flat != flat[:1]).any(0))
    chosen = values[..., varying[:: max(len(varying) // COLUMNS, 1)]].astype(np.float64)
    chosen = np.where(abs(chosen) < 1e15, chosen, 0)
    chosen -= chosen.mean(tuple(range(lead)))
    return chosen / np.maximum(chosen.std(tuple(range(lead))), 1e-300)


def has_order(values: np.ndarray) -> bool:
    """Whether neighbours along the first axis of (n, other, d) are far more alike, or more
    opposed, than after a shuffle. Steps are, and episodes are not."""
    centred, generator = values - values.mean(0), np.random.default_rng(0)
    scale = np.maximum(np.square(centred).sum((0, 1)), 1e-9)

    def strength(rows: np.ndarray) -> float:
        correlations = np.einsum("ijk,ijk->k", rows[1:], rows[:-1]) / scale
        return float(np.square(correlations + 1 / len(rows)).sum())

    chance = max(strength(generator.permutation(centred)) for _ in range(SHUFFLES))
    return strength(centred) > 2 * chance + 1e-9


def envs_in_turn(runs: list[np.ndarray]) -> int | None:
    """n, if a row of these standardised runs resembles that n rows before, and none between."""
    longest = max(map(len, runs))
    weakest = 0.0
    for lag in range(1, min(MOST_ENVS, longest // 4) + 1):
        pairs = [(run[lag:], run[:-lag]) for run in runs if len(run) > lag]
        products = sum((later * earlier).sum(0) for later, earlier in pairs)
        count = sum(len(later) for later, _ in pairs)
        likeness = np.asarray(products) / count
        bar = max(RELATED, 4 * weakest, 6 / count**0.5)
        if lag > 1 and likeness.mean() > bar:
            return lag
        # Among few envs, each is unlike the others merely because their mean was taken off.
        if likeness.mean() > UNRELATED + 3 / count**0.5 or likeness.mean() < -0.5:
            return None
        weakest = max(weakest, likeness.mean())
    return None


def jumps_at(values: np.ndarray, events: np.ndarray) -> bool:
    """Whether some standardised value moves far more at these rare transitions than at others."""
    count = int(events.sum())
    if not 0 < count <= len(events) / 3 or not values.size:
        return False
    moves = np.square(np.diff(values, axis=0))
    at, elsewhere = np.median(moves[events], axis=0), moves[~events].mean(0)
    # The median of a square is 0.45 of its mean. Of a few, it may be large by chance.
    return bool(((at > 0.45 * (JUMP + 60 / count) * elsewhere) & (at > 0.02)).any())
