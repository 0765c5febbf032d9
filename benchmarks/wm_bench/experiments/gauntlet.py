"""The standard test: any objective under grey and six nuisances, each forecast before training."""

from dataclasses import replace

from wm_agents.objectives import JEPA, OBJECTIVES
from wm_agents.theory import SCORED
from wm_bench.experiments.on_pixels import Trial, defining, pixel_experiment
from wm_bench.measures.evaluation import patch_of
from wm_bench.measures.forecast import forecast
from wm_bench.pixels.settings import Law, Setup
from wm_bench.pixels.world import WorldFacts
from wm_bench.report import forecasts
from wm_bench.report.leaderboard import Leaderboard
from wm_bench.report.section import Section
from wm_bench.runs.cell import Cell, Outcome
from wm_bench.runs.rows import Rows
from wm_bench.runs.thresholds import ENTERS

VERSION = 1
LAWS: dict[str, Law] = {
    "grey": {"nuisance": "grey"},
    "flickering": {"nuisance": "unpredictable"},
    "large-flickering": {"nuisance": "unpredictable", "patch_size": 9},
    "cycling": {"nuisance": "stable", "cycle": 40},
    "stable": {"nuisance": "stable"},
    "moving": {"nuisance": "stable", "speed": 1.0},
    "large-slow": {"nuisance": "stable", "patch_size": 9, "drift": 4},
}
"""Any change to these makes a new version, whose rows are not ranked with this one's."""
DEVELOPED_IN, DEVELOPED_UNDER = "reacher", ("stable", "large-flickering", "moving")
"""Of the forecast's rule. Every other cell is held out."""
REMEDIES = {
    "erase": {"tuning": {"losses": {"erase": True}}},
    "erase-inverse": {"tuning": {"losses": {"erase": True, "inverse": 10.0}}},
    "inverse": {"tuning": {"losses": {"inverse": 10.0}}},
    "shuffle": {"tuning": {"losses": {"still": 0.05}}},
}
TITLES = {
    "erase": "with the eraser",
    "erase-inverse": "with the eraser and inverse dynamics",
    "inverse": "with inverse dynamics",
    "shuffle": "with the shuffle",
}


def measure(trial: Trial) -> Outcome:
    """The forecast knows only our scores, and no remedy."""
    cell, setup, own = trial.cell, trial.setup, trial.worker.own
    if cell.variant not in ("", "erase") and not issubclass(own or JEPA, JEPA):
        raise ValueError(f"the variant {cell.variant} needs a class that extends JEPA; try erase")
    losses, said = setup.tunings[trial.tuned_as].losses, {}
    plain = own in (None, OBJECTIVES.get(cell.objective)) and not losses.remedies
    if plain and cell.objective in SCORED:
        said = forecast(cell.objective, setup, trial.world, patch_of(trial.law), cell.seed)
    outcome = trial.run()[0]
    entered = {"enters": float(outcome.metrics["patch_share"] >= ENTERS)}
    return replace(outcome, metrics=said | outcome.metrics | entered)


def wanted(cell: Cell, setup: Setup) -> bool:
    """Of ours, only JEPA has a remedy other than the eraser."""
    return (
        cell.variant in ("", "erase")
        or cell.objective == "jepa"
        or cell.objective not in OBJECTIVES
    )


def section(rows: Rows, world: WorldFacts) -> Section:
    board = Leaderboard(rows, world.floors, TITLES)
    sentence, tables = forecasts.summary(
        rows, lambda cell: world.name == DEVELOPED_IN and cell.condition in DEVELOPED_UNDER
    )
    return Section(
        f"The gauntlet, version {VERSION}: {world.title}",
        f"{board.headline()} {sentence}".strip(),
        "Each model trains and plans under a patch in the frame's border, which has no bearing on "
        "the task. A flickering one takes a new colour in every frame, and a stable one keeps its "
        "colour for an episode. A cycling one goes round the hues in 40 steps, and a moving one "
        "goes round the border, a cell in each step. The large ones cover 17 cells, and the slow "
        "one's colour drifts. " + world.rule,
        [*board.blocks(), *tables],
    )


EXPERIMENT = pixel_experiment(
    "gauntlet",
    lambda world: defining(world.presets("gauntlet"), conditions=LAWS, variants=REMEDIES),
    section,
    measure,
    on_request=lambda setup: [*setup.variants],
    wanted=wanted,
)
