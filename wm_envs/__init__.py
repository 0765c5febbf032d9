"""Gymnasium environments with exact knobs for variance and predictability.

Importing this package registers them.
"""

import gymnasium as gym

from wm_envs.wrapper import NuisancePatch

__all__ = ["NuisancePatch"]

for _name, _module, _steps in [
    ("SpectralModes", "modes", 200),
    ("SpectralCircles", "circles", 200),
    ("NuisancePush", "push", 300),
    ("NuisancePushGoal", "push", 50),
    ("NuisanceReacher", "reacher", 500),
    ("NuisanceReacherGoal", "reacher", 50),
    ("NuisanceRoomsGoal", "rooms", 50),
]:
    gym.register(
        f"{_name}-v0",
        entry_point=f"wm_envs.{_module}.env:{_name}Env",
        vector_entry_point=f"wm_envs.{_module}.env:{_name}VectorEnv",
        max_episode_steps=_steps,
        disable_env_checker=True,  # Its wrapper slows each step. The tests run its checks.
    )
