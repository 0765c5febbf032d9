"""Keeps the OpenGL contexts of Gymnasium's MuJoCo envs apart.

Such an env draws in whichever context is current, and frees its buffers there too. So once another
copy has been made or closed, it draws in the wrong one or in none, and its frames are black.
"""

import weakref
from typing import Any

import gymnasium as gym

_entered: weakref.WeakSet[Any] = weakref.WeakSet()
"""The renderer that was entered last, if it lives."""


def enter(env: gym.Env) -> None:
    """Before anything that may draw."""
    if (renderer := _renderer(env)) and renderer.viewer:
        renderer.viewer.make_context_current()
        _entered.clear()
        _entered.add(renderer)


def free_with(env: gym.Env) -> None:
    """Have `free` done when the env is dropped."""
    if renderer := _renderer(env):
        weakref.finalize(env.unwrapped, _free, renderer)


def free(env: gym.Env) -> None:
    """Before the env is closed."""
    if renderer := _renderer(env):
        _free(renderer)


def _renderer(env: gym.Env) -> Any:
    return getattr(env.unwrapped, "mujoco_renderer", None)


def _free(renderer: Any) -> None:
    if viewer := renderer.viewer:
        viewer.make_context_current()
        viewer.con.free()
        viewer.free()
        renderer.viewer = None
        renderer._viewers.clear()
    _entered.discard(renderer)
    for other in _entered:  # The garbage collector may have interrupted its drawing.
        if other.viewer:
            other.viewer.make_context_current()
