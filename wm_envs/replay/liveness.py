"""Whether an env's frames show anything, and go on changing."""

from collections.abc import Sequence

import numpy as np

from wm_envs.replay.pictures import ROUNDING, SIDE, differ
from wm_envs.replay.view import View

MOST_BLANK = 0.1
"""The share of frames that may be blank, as a game may flash."""
EPISODES, STEPS, EVERY = 8, 60, 5
"""The trial: its episodes, their steps, and the steps between two of their frames."""


def check_lively(view: View) -> None:
    """Under random actions, some episode must still change in its last third."""
    generator, films = np.random.default_rng(0), []
    for seed in range(EPISODES):
        steps = view.wander(seed, STEPS, generator)
        film = [view.picture(SIDE)]
        for step in steps:
            if step % EVERY == 0 or view.over:
                film.append(view.picture(SIDE))
        films.append(np.stack(film))
    check_films(films, str(view.env.unwrapped))
    if not any(_changes(film[-max(len(film) // 3, 2) :]) for film in films):
        raise ValueError(
            f"the frames of {view.env.unwrapped} stop changing: under random actions, they stand "
            f"still for the last third of each of {EPISODES} episodes of up to {STEPS} steps"
        )


def check_films(films: Sequence[np.ndarray], source: str) -> None:
    """Refuse episodes' pictures (T, side, side, 3) that are often blank, or that never change."""
    flat = [film[np.ptp(film, (1, 2)).max(-1) <= ROUNDING, 0, 0] for film in films]
    # Flat frames of many colours may be how the env shows its state.
    blank = np.unique(np.concatenate(flat) // 8, axis=0, return_counts=True)[1].max(initial=0)
    if blank > MOST_BLANK * (count := sum(map(len, films))):
        raise ValueError(
            f"the frames of {source} go blank: {blank:,} of {count:,} are one flat colour"
        )
    if not any(map(_changes, films)):
        raise ValueError(f"the frames of {source} never change within an episode")


def _changes(film: np.ndarray) -> bool:
    return differ(film, film[0])
