"""The standard test: any objective under grey and nine nuisances, each forecast before training."""

from collections.abc import Sequence
from dataclasses import replace

from wm_agents.objectives import JEPA, OBJECTIVES
from wm_agents.theory import SCORED
from wm_bench.cell import Cell, Outcome
from wm_bench.experiments.on_pixels import Condition, Conditions, Trial, pixel_experiment
from wm_bench.measures.forecast import forecast
from wm_bench.measures.probes import share_name
from wm_bench.measures.thresholds import ENTERS
from wm_bench.pixels.nuisances import named
from wm_bench.pixels.recipes import STOCK
from wm_bench.pixels.setups import Nested, Setup
from wm_bench.pixels.tasks import World
from wm_bench.report import forecasts, gallery, leaderboard
from wm_bench.report.leaderboard import TESTED, Leaderboard
from wm_bench.report.section import Section
from wm_bench.runs import release
from wm_bench.runs.experiment import Experiment
from wm_bench.runs.rows import Rows
from wm_bench.worlds.scenes.drawn import DrawnWorld
from wm_envs.nuisance.lookup import Choice, is_built_in

VERSION = release.GAUNTLET
RANKED = {
    1: ("flickering", "large-flickering", "cycling", "stable", "moving", "large-slow"),
    2: ("stable", "faint-light", "light", "flicker", "floor", "video", "camera", "paint", "twin"),
}
"""Any change to these makes a new version, whose rows are not ranked with this one's."""
REMEDIES: dict[str, Nested] = {
    "erase": {"losses": {"erase": True}},
    "inverse": {"losses": {"inverse": 10.0}},
}
OF_JEPA = REMEDIES.keys() - {"erase"}
TITLES = {
    "stock": "with the stock networks",
    "erase": "with the eraser",
    "inverse": "with inverse dynamics",
}


def forecast_and_run(trial: Trial) -> Outcome:
    """The forecast knows only our scores, and no remedy."""
    cell, tuning, own = trial.cell, trial.tuning, trial.worker.own
    nuisance, said = trial.world.nuisance(trial.condition.keywords), {}
    plain = own in (None, OBJECTIVES.get(cell.objective)) and not tuning.losses.remedies
    if plain and cell.objective in SCORED:
        said = forecast(cell.objective, tuning, trial.world, nuisance, cell.seed)
    outcome, agent = trial.run()
    entered = {"enters": float(outcome.metrics[share_name(nuisance)] >= ENTERS)}
    shown = gallery.details(trial.world, trial.condition.keywords, agent.size, agent.model)
    metrics = said | outcome.metrics | entered
    return replace(outcome, metrics=metrics, details=outcome.details | shown)


def measure(trial: Trial) -> Outcome:
    variant = trial.cell.variant
    if variant in OF_JEPA and not issubclass(trial.worker.kind or JEPA, JEPA):
        raise ValueError(f"the variant {variant} needs a class that extends JEPA; try erase")
    outcome = forecast_and_run(trial)
    return replace(outcome, metrics=outcome.metrics | {leaderboard.VERSION: VERSION})


def wanted(cell: Cell, setup: Setup) -> bool:
    """Of ours, only JEPA has a remedy other than the eraser."""
    is_other = cell.objective in OBJECTIVES and cell.objective != "jepa"
    return not (is_other and cell.variant in OF_JEPA)


def section(rows: Rows, world: World) -> Section:
    trained = rows.trained()
    version = 1 if trained.having(leaderboard.VERSION, False) else VERSION
    ranked = [*RANKED[version]]
    if not isinstance(world, DrawnWorld):  # It cannot show them all.
        ranked = rows.present("condition", ranked)
    board = Leaderboard(rows, ranked, world.tasks.floors, TITLES, version)
    sentence, tables = forecasts.summary(rows, world.forecast_developed_under)
    if version < VERSION:  # Its forecasts were made by another rule.
        sentence, tables = "", []
    return Section(
        f"The gauntlet, version {version}: {world.title}",
        f"{board.headline()} {sentence}".strip(),
        "Each model trains and plans under one nuisance, which changes the frames and has no "
        f"bearing on the task. Under grey there is none. {gallery.in_words(board.matrix.columns)} "
        + world.tasks.rule,
        [*gallery.pictures(trained, board.matrix.columns, TITLES), *board.blocks(), *tables],
        f"gauntlet version {version}",
    )


def under(nuisances: Sequence[Choice] = ()) -> Experiment:
    """By default, under those of its own that a world can show."""
    keywords = named([*nuisances] or [*RANKED[VERSION]])

    def conditions(world: World) -> Conditions:
        """A model that trains under grey is also tested under each of the others."""
        refusals = {name: world.why_not(own) for name, own in keywords.items()}
        if nuisances and any(refusals.values()):
            raise ValueError(next(filter(None, refusals.values())))
        shown = {name: own for name, own in keywords.items() if not refusals[name]}
        for own in (own for own in shown.values() if not is_built_in(own["nuisance"])):
            gallery.details(world, own, STOCK.data.size)  # A fault of the user's shows at once.
        tests = {f"{TESTED}{name}": own for name, own in shown.items() if name != "grey"}
        return {
            n: Condition(own, controls=tests if n == "grey" else {}) for n, own in shown.items()
        }

    return pixel_experiment(
        "gauntlet",
        {},
        section,
        measure,
        presets=lambda world: world.recipes.gauntlet,
        variants=lambda world: {**REMEDIES, **world.recipes.gauntlet_variants},
        in_world=conditions,
        wanted=wanted,
        under=under,
    )


EXPERIMENT = under()
