"""How faint may a light be, and still break a planner? It is still, or it flickers."""

from dataclasses import dataclass
from typing import Any

from wm_bench.experiments.gauntlet import forecast_and_run
from wm_bench.experiments.on_pixels import Condition, Conditions, pixel_experiment
from wm_bench.pixels.setups import Nested, Setup
from wm_bench.pixels.tasks import World
from wm_bench.report import charts, forecasts, pixels
from wm_bench.report.matrix import CURVES, Matrix, models_of, solves
from wm_bench.report.section import Picture, Section
from wm_bench.report.text import listed
from wm_bench.runs.rows import Rows
from wm_envs.nuisance.light import GAIN

LIGHTS = {"light": "a light that differs between episodes", "flicker": "a light that flickers"}
TITLES = {"noise": "with sensor noise", "vit": "with a ViT"}


@dataclass(frozen=True)
class Strengths(Setup):
    strengths: tuple[float, ...] = (0.02, 0.05, 0.1, 0.3, 1)
    """Of the light. At 1 each channel's gain varies by ±30%."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in self.knobs():
            raise ValueError(f"light sets the {name} of its conditions itself; it takes strengths")


def notches(setup: Strengths) -> list[float]:
    if min(setup.strengths, default=0) <= 0:
        raise ValueError(f"strengths must be one or more numbers above 0, got {setup.strengths}")
    return sorted({*setup.strengths})


def conditions(setup: Strengths) -> Conditions:
    names = [f"{light}@{strength:g}" for strength in notches(setup) for light in LIGHTS]
    return {name: Condition({"nuisance": name}) for name in ["grey", *names]}


def presets(world: World) -> dict[str, Setup]:
    """The gauntlet's. A quick look has one strength."""
    brief: dict[str, Any] = {"smoke": {"strengths": (1,)}, "demo": {"strengths": (0.1,)}}
    each = world.recipes.gauntlet.items()
    return {name: Strengths(**vars(own), **brief.get(name, {})) for name, own in each}


def variants(world: World) -> dict[str, Nested]:
    vit = {name: own for name, own in world.recipes.variants.items() if name == "vit"}
    return {"noise": {"joined": "noise"}, **vit}


def section(rows: Rows, world: World) -> Section:
    floors, models = pixels.references(rows, world.tasks.floors), {}
    for label, own in models_of(rows, TITLES).items():
        models[f"{label} (simplified)" if own.where(form="simplified") else label] = own
    ticks = {0: "none"} | {own: f"±{100 * GAIN * own:.3g}%" for own in notches(rows.settings)}
    plain = {label: own.where(condition="grey") for label, own in models.items()}
    rates = [f"{label} {own.mean('success'):.0%}" for label, own in plain.items() if own]
    panels, tables = {}, []
    said = [f"Tasks solved with no nuisance: {listed(rates)}."] if rates else []
    for light, title in LIGHTS.items():
        names = {tick: f"{light}@{own:g}" if own else "grey" for own, tick in ticks.items()}
        lines = {
            label: {
                tick: own.where(condition=n) for tick, n in names.items() if own.where(condition=n)
            }
            for label, own in models.items()
        }
        matrix = Matrix(lines, [*names], floors)
        panels[title] = matrix.solved()
        tables.append(matrix.table(light, f"the strength of {title}"))
        for label, line in lines.items():
            if lit := {tick: own for tick, own in line.items() if tick != "none"}:
                said.append(solves(f"Under {title}, {label}", lit, "at {}"))
    figure = charts.lines(panels, "how far the light varies", "tasks solved (%)", [*ticks.values()])
    sentence, scores = forecasts.summary(rows, world.forecast_developed_under)
    return Section(
        f"A faint light: {world.title}",
        " ".join([*said, pixels.floor_verdict(models, floors), sentence]).strip(),
        "The light has no bearing on the task. A still light is perfectly predictable, so the "
        "theory says that JEPA keeps it however faint it is, and a flickering one never. A decoder "
        "keeps what is large, so it should break only once the light varies much. "
        + world.tasks.rule,
        [Picture("strengths", figure, CURVES), *tables, *scores],
    )


EXPERIMENT = pixel_experiment(
    "light", conditions, section, forecast_and_run, presets, variants, objectives=("jepa",)
)
