"""How much an audit measures."""

from dataclasses import dataclass

from wm_agents.planner import PlannerSettings
from wm_agents.settings import at_least_one, override
from wm_bench.measures.probes import DRAWS
from wm_bench.pixels.nuisances import Knobs
from wm_envs import checks

LARGEST_SMALL = 72
"""A model of larger frames is taken to be slow, and gets fewer of everything."""


@dataclass(frozen=True)
class AuditSettings(Knobs):
    planner: PlannerSettings
    scenes: int = 4_000
    """Frames for the probes."""
    share_scenes: int = 256
    """Scenes for `patch_share`, each under eight colours."""
    saliency_scenes: int = 32
    """Scenes whose saliency is mapped."""
    tasks: int = 100
    """Goal tasks under each nuisance. With 0 it does not plan."""
    fit_frames: int = 16_000
    """Frames on which a predictor is fitted."""
    fit_steps: int = 2_000
    """Steps of that fit."""

    def __post_init__(self) -> None:
        at_least_one(self, "saliency_scenes", "fit_frames", "fit_steps")
        checks.integer("share_scenes", self.share_scenes, 2)
        checks.integer("scenes", self.scenes, 4 * DRAWS)


def usual(planner: PlannerSettings, size: int) -> AuditSettings:
    if size <= LARGEST_SMALL:
        return AuditSettings(planner)
    most = {"samples": 64, "iterations": 6, "elites": 8}
    light = override(planner, {name: min(getattr(planner, name), most[name]) for name in most})
    return AuditSettings(light, 500, 32, 3, tasks=30, fit_frames=3_000)
