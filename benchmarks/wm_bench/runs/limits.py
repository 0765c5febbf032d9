"""The most that each whole-number setting may be, so that a slip is refused before any work."""

from typing import Any

LIMITS = {
    10**9: ("training.steps", "warmup", "refit_steps", "fit_steps", "ppo_steps", "sac_steps"),
    10**7: ("episodes", "frames"),
    10**6: ("tasks", "scenes", "steps", "erase_sample", "clips"),
    10**5: ("batch", "samples", "elites", "restarts", "envs", "error_batches", "iterations"),
    2**14: ("encoder", "predictor", "decoder", "hidden", "directions"),
    2**12: ("latent", "widths", "width", "recurrent", "channels", "size", "patch", "ties"),
    2**10: ("window", "block", "memory", "history", "horizon", "horizons", "execute", "pairs"),
    2**8: ("depth", "heads", "side", "shares", "cells"),
}
"""The words with which a setting's path ends. The first that fits counts."""


def most(path: str) -> int | None:
    for limit, ends in LIMITS.items():
        if any(f".{path}".endswith((f".{end}", f"_{end}")) for end in ends):
            return limit
    return None


def check(path: str, value: Any) -> None:
    """Of a value, or of each in a list. Its type is for the setting to check."""
    for own in value if isinstance(value, list | tuple) else [value]:
        if isinstance(own, int) and (limit := most(path)) and own > limit:
            raise ValueError(f"{path} may be {limit:,} at most, got {own:,}")
