"""Spares an Atari env the loading of its game when it is reset to the same seed again.

That takes as long as hundreds of steps, and choosing a goal resets dozens of times to one seed.
"""

from functools import lru_cache
from typing import Any

import gymnasium as gym


def keep_loaded(env: gym.Env) -> None:
    game: Any = env.unwrapped
    if not (hasattr(game, "ale") and hasattr(game, "load_game")):
        return
    load = game.load_game

    @lru_cache(maxsize=1)
    def loaded(seed: int) -> Any:
        load()
        return game.ale.cloneState(include_rng=True)

    game.load_game = lambda: game.ale.restoreState(loaded(game.ale.getInt("random_seed")))
