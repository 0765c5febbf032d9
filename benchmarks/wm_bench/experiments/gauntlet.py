"""The standard test: any objective under grey and six nuisances."""

from wm_bench.pixels.experiment import defining, pixel_experiment
from wm_bench.pixels.settings import Law
from wm_bench.report.section import Section

LAWS: dict[str, Law] = {
    "grey": {"nuisance": "grey"},
    "flickering": {"nuisance": "unpredictable"},
    "large-flickering": {"nuisance": "unpredictable", "patch_size": 9},
    "cycling": {"nuisance": "stable", "cycle": 40},
    "stable": {"nuisance": "stable"},
    "moving": {"nuisance": "stable", "speed": 1.0},
    "large-slow": {"nuisance": "stable", "patch_size": 9, "drift": 4},
}

EXPERIMENT = pixel_experiment(
    "gauntlet",
    lambda world: defining(world.presets("gauntlet"), conditions=LAWS),
    lambda rows, world: Section("", "", "", []),
)
