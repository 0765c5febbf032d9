"""The list of the envs. A new one takes a line here."""

import gymnasium as gym

SPECTRAL = [("SpectralModes", "modes", 200), ("SpectralCircles", "circles", 200)]
"""Each env's name, its package, and its time limit."""
IN_SCENES = [
    ("NuisancePush", "push", 300),
    ("NuisancePushGoal", "push", 50),
    ("NuisanceReacher", "reacher", 500),
    ("NuisanceReacherGoal", "reacher", 50),
    ("NuisanceRoomsGoal", "rooms", 50),
]
"""The same, for the packages that have a `SCENE`."""


def register() -> None:
    for name, package, steps in SPECTRAL + IN_SCENES:
        gym.register(
            f"{name}-v0",
            entry_point=f"wm_envs.{package}.env:{name}Env",
            vector_entry_point=f"wm_envs.{package}.env:{name}VectorEnv",
            max_episode_steps=steps,
            disable_env_checker=True,  # Its wrapper slows each step. The tests run its checks.
        )
