"""`wm-bench play`"""

from typing import Any


def play(nuisance: str = "grey", seed: int | None = None) -> None:
    """Push the block onto the green target with the mouse. R starts anew, and Esc quits.

    Args:
        nuisance: grey, stable or unpredictable.
        seed: Of the first episode.
    """
    import gymnasium as gym
    import numpy as np

    from wm_envs.core.window import HEIGHT
    from wm_envs.extras import require
    from wm_envs.frame import CELLS
    from wm_envs.push.geometry import ARENA

    pygame = require("pygame", "view")
    keywords: dict[str, Any] = {"obs_type": "state", "action_type": "absolute", "size": HEIGHT}
    with gym.make("NuisancePush-v0", -1, render_mode="human", nuisance=nuisance, **keywords) as env:
        target = env.reset(seed=seed)[0][:2]
        if pygame.display.get_driver() == "offscreen":
            raise OSError("play needs a display, and none was found")
        while True:
            restart = False
            for event in pygame.event.get():
                key = event.key if event.type == pygame.KEYDOWN else None
                if event.type == pygame.QUIT or key == pygame.K_ESCAPE:
                    return
                restart |= key == pygame.K_r
                if event.type == pygame.MOUSEMOTION:
                    cells = np.array(event.pos) * CELLS / HEIGHT
                    target = (cells - 1) / (CELLS - 2) * ARENA
            _, _, solved, _, info = env.step(target)
            pygame.display.set_caption(f"{info['coverage']:.0%} covered · R starts anew, Esc quits")
            if solved:
                print(f"solved, with {info['coverage']:.1%} of the target covered")
            if solved or restart:
                target = env.reset()[0][:2]
