"""When a world's tasks are too easy to tell models apart."""

from collections.abc import Mapping

CHANCE = ("random", "held-random")
"""The floors that know nothing of the goal."""
HIGH = 0.35


def warning(floors: Mapping[str, float], title: str) -> str:
    """A sentence, or nothing if chance does badly enough."""
    if (level := max((floors.get(name, 0) for name in CHANCE), default=0)) < HIGH:
        return ""
    return (
        f"The floor is high: in {title}, random actions solve {level:.0%} of the tasks, so success "
        "says little. Go by the probes and the patch's share, or give a stricter --rule."
    )
