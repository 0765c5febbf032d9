"""The standard test: any objective under grey and six nuisances, each forecast before training."""

from dataclasses import replace

from wm_agents.objectives import JEPA, OBJECTIVES
from wm_agents.theory import SCORED
from wm_bench.cell import Cell, Outcome
from wm_bench.experiments.on_pixels import Condition, Trial, pixel_experiment
from wm_bench.measures.forecast import forecast
from wm_bench.measures.probes import share_name
from wm_bench.measures.thresholds import ENTERS
from wm_bench.pixels.setups import Nested, Setup
from wm_bench.pixels.tasks import World, nuisance_of
from wm_bench.report import forecasts
from wm_bench.report.leaderboard import Leaderboard
from wm_bench.report.section import Section
from wm_bench.runs.rows import Rows
from wm_envs import nuisance as nuisances

VERSION = 1
CONDITIONS = {
    "grey": Condition({"nuisance": "grey"}),
    "flickering": Condition({"nuisance": "unpredictable"}),
    "large-flickering": Condition({"nuisance": "unpredictable", "patch_size": 9}),
    "cycling": Condition({"nuisance": "stable", "cycle": 40}),
    "stable": Condition({"nuisance": "stable"}),
    "moving": Condition({"nuisance": "stable", "speed": 1.0}),
    "large-slow": Condition({"nuisance": "stable", "patch_size": 9, "drift": 4}),
}
"""Any change to these makes a new version, whose rows are not ranked with this one's."""
OPTIONAL = {
    "other-corner": Condition({"nuisance": "stable", "corner": "bottom-right"}),
    "drifting": Condition({"nuisance": "stable", "drift": 4}),
} | {
    name: Condition({"nuisance": name})
    for name in nuisances.names()
    if name not in nuisances.PATCHES
}
"""For `--nuisances`. They do not count towards a rank."""
DEVELOPED_IN, DEVELOPED_UNDER = "reacher", ("stable", "large-flickering", "moving")
"""Of the forecast's rule. Every other cell is held out."""
REMEDIES: dict[str, Nested] = {
    "erase": {"losses": {"erase": True}},
    "erase-inverse": {"losses": {"erase": True, "inverse": 10.0}},
    "inverse": {"losses": {"inverse": 10.0}},
    "shuffle": {"losses": {"still": 0.05}},
}
TITLES = {
    "erase": "with the eraser",
    "erase-inverse": "with the eraser and inverse dynamics",
    "inverse": "with inverse dynamics",
    "shuffle": "with the shuffle",
}


def measure(trial: Trial) -> Outcome:
    """The forecast knows only our scores, and no remedy."""
    cell, tuning, own = trial.cell, trial.tuning, trial.worker.own
    if cell.variant not in ("", "erase") and not issubclass(own or JEPA, JEPA):
        raise ValueError(f"the variant {cell.variant} needs a class that extends JEPA; try erase")
    nuisance, said = nuisance_of(trial.condition.keywords), {}
    plain = own in (None, OBJECTIVES.get(cell.objective)) and not tuning.losses.remedies
    if plain and cell.objective in SCORED:
        said = forecast(cell.objective, tuning, trial.world, nuisance, cell.seed)
    outcome = trial.run()[0]
    entered = {"enters": float(outcome.metrics[share_name(nuisance)] >= ENTERS)}
    return replace(outcome, metrics=said | outcome.metrics | entered)


def wanted(cell: Cell, setup: Setup) -> bool:
    """Of ours, only JEPA has a remedy other than the eraser."""
    return (
        cell.variant in ("", "erase")
        or cell.objective == "jepa"
        or cell.objective not in OBJECTIVES
    )


def section(rows: Rows, world: World) -> Section:
    board = Leaderboard(rows, [*CONDITIONS][1:], world.tasks.floors, TITLES)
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
        "one's colour drifts. " + world.tasks.rule,
        [*board.blocks(), *tables],
    )


EXPERIMENT = pixel_experiment(
    "gauntlet",
    CONDITIONS,
    section,
    measure,
    presets=lambda world: world.recipes.gauntlet,
    variants=lambda world: REMEDIES,
    optional=OPTIONAL,
    wanted=wanted,
)
