"""A released path to `wm_agents.objectives.FULL_OBJECTIVES`."""

from typing import Any

from wm_agents import objectives


def __getattr__(name: str) -> Any:
    # Looked up late, as this file is imported while that table is being made.
    if name != "FULL_OBJECTIVES":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return objectives.FULL_OBJECTIVES
