"""The benchmark: experiments that set measurement beside theory, and the `wm-bench` command."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wm_bench.api.agents import evaluate
    from wm_bench.api.audit import audit
    from wm_bench.api.run import run
    from wm_bench.api.settings import settings
    from wm_bench.api.spectrum import spectrum
    from wm_bench.api.train import train
    from wm_bench.runs.runner import CellsFailed
    from wm_bench.worlds.gym.world import GymWorld
    from wm_bench.worlds.saved import load

__all__ = [
    "CellsFailed",
    "GymWorld",
    "audit",
    "evaluate",
    "load",
    "run",
    "settings",
    "spectrum",
    "train",
]
_HOMES = {
    "CellsFailed": "runs.runner",
    "GymWorld": "worlds.gym.world",
    "evaluate": "api.agents",
    "load": "worlds.saved",
}


def __getattr__(name: str) -> Any:
    """These load PyTorch, which `--help` should not wait for."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, f'api.{name}')}"), name)


def __dir__() -> list[str]:
    return __all__
