"""How much an audit measures."""

from dataclasses import dataclass

from wm_agents.planner import PlannerSettings
from wm_agents.settings import at_least_one, override
from wm_bench.measures.probes import DRAWS
from wm_bench.pixels.nuisances import Knobs
from wm_envs import checks

LARGEST_SMALL = 72
"""A model of larger frames is taken to be slow. It gets less of all but its probes' data."""


@dataclass(frozen=True)
class AuditSettings(Knobs):
    """In a world."""

    planner: PlannerSettings
    scenes: int = 4_000
    """Frames for the probes."""
    share_scenes: int = 256
    """Scenes for a nuisance's share, each under eight of its values."""
    saliency_scenes: int = 32
    """Scenes whose saliency is mapped."""
    tasks: int = 100
    """Goal tasks under each nuisance. With 0 it does not plan."""
    fit_frames: int = 16_000
    """Frames on which a predictor is fitted."""
    fit_steps: int = 2_000
    """Steps of that fit."""
    thorough: bool = True
    """Without this, it probes only under grey and the nuisances that were named, and plans only
    under those and the patches."""

    def __post_init__(self) -> None:
        at_least_one(self, "saliency_scenes", "fit_frames", "fit_steps")
        checks.integer("share_scenes", self.share_scenes, 2)
        checks.integer("scenes", self.scenes, 4 * DRAWS)


@dataclass(frozen=True)
class LogSettings(Knobs):
    """On a log."""

    clips: int = 400
    """The most that are taken from it."""
    block: int = 5
    """The steps between two frames of a clip, for a model with no predictor."""
    share_frames: int = 256
    """Frames for a nuisance's share, each under eight of its values."""
    map_cells: int = 18
    """Along each side of the map."""
    map_pairs: int = 32
    """Pairs of episodes that are mapped."""

    def __post_init__(self) -> None:
        at_least_one(self, "block", "map_cells", "map_pairs")
        checks.integer("clips", self.clips, 8)
        checks.integer("share_frames", self.share_frames, 2)


def usual(planner: PlannerSettings, size: int) -> AuditSettings:
    if size <= LARGEST_SMALL:
        return AuditSettings(planner)
    most = {"samples": 64, "iterations": 6, "elites": 8}
    light = override(planner, {name: min(getattr(planner, name), most[name]) for name in most})
    few = {"share_scenes": 32, "saliency_scenes": 3, "tasks": 30, "fit_frames": 3_000}
    return override(AuditSettings(light, thorough=False), few)


def usual_on_log(size: int) -> LogSettings:
    if size <= LARGEST_SMALL:
        return LogSettings()
    return LogSettings(share_frames=48, map_cells=9, map_pairs=12)
