"""The window of `render_mode="human"`."""

from functools import cache
from typing import Any

import numpy as np

from wm_envs.extras import require

HEIGHT = 576


def show(frame: np.ndarray, fps: int) -> None:
    """Show a uint8 frame (height, width, 3), then wait out the rest of 1/fps seconds."""
    pygame = require("pygame", "view")
    size = (HEIGHT * frame.shape[1] // frame.shape[0], HEIGHT)
    screen = pygame.display.get_surface()
    if screen is None or screen.get_size() != size:
        try:
            pygame.display.init()
        except pygame.error as error:
            raise OSError(f"no window can be opened: {error}") from None
        pygame.display.set_caption("wm-envs")
        screen = pygame.display.set_mode(size)
    picture = pygame.surfarray.make_surface(frame.swapaxes(0, 1))
    screen.blit(pygame.transform.scale(picture, size), (0, 0))
    pygame.event.pump()
    pygame.display.flip()
    _clock().tick(fps)


def close() -> None:
    require("pygame", "view").display.quit()


@cache
def _clock() -> Any:
    """Kept out of the env, which must stay fit to pickle."""
    return require("pygame", "view").time.Clock()
