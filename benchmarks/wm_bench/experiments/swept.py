"""An experiment on pixels that sweeps one knob, whose values are a setting of its own."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from wm_bench.experiments.on_pixels import Condition, pixel_experiment
from wm_bench.pixels.setups import Setup
from wm_bench.pixels.tasks import World
from wm_bench.report import pixels
from wm_bench.report.matrix import Matrix, models_of, solves
from wm_bench.report.section import Section
from wm_bench.runs.experiment import Experiment
from wm_bench.runs.rows import Rows


class Notch(NamedTuple):
    """A condition, with its place in the figure."""

    name: str
    condition: Condition
    value: str
    curve: str = ""


def knob_experiment(
    name: str,
    kind: type[Setup],
    notches: Callable[[Any], Iterable[Notch]],
    knob: str,
    introduction: str,
    titles: Mapping[str, str] | None = None,
    **fields: Any,
) -> Experiment:
    """`kind` adds the knob's values to a world's settings, and `notches` is given those.

    `titles` are words for the controls, and `fields` are further ones of `Experiment`.
    """

    def section(rows: Rows, world: World) -> Section:
        lines: dict[str, dict[str, Rows]] = {}
        for model, own in models_of(rows, titles).items():
            for notch in notches(rows.settings):
                if cells := own.where(condition=notch.name):
                    label = f"{model}, {notch.curve}" if notch.curve else model
                    lines.setdefault(label, {})[notch.value] = cells
        values = [*dict.fromkeys(notch.value for notch in notches(rows.settings))]
        floors = pixels.references(rows, world.tasks.floors)
        said = [solves(label, line, "at {}") for label, line in lines.items()]
        return Section(
            f"Success by {knob}: {world.title}",
            " ".join([*said, pixels.floor_verdict(models_of(rows.where(variant="")), floors)]),
            f"{introduction} {world.tasks.rule}",
            Matrix(lines, values, floors).curves("sweep", knob),
        )

    return pixel_experiment(
        name,
        lambda setup: {notch.name: notch.condition for notch in notches(setup)},
        section,
        presets=lambda world: {n: kind(**vars(own)) for n, own in world.recipes.usual.items()},
        objectives=("jepa",),
        **fields,
    )
