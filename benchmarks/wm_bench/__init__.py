"""The benchmark: experiments that set measurement beside theory, and the `wm-bench` command."""

from typing import Any

__all__ = ["evaluate", "load"]


def __getattr__(name: str) -> Any:
    """These load PyTorch, which `--help` should not wait for."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from wm_bench import saved_agents

    return getattr(saved_agents, name)
