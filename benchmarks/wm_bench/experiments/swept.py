"""An experiment on pixels that sweeps one knob, whose values are a setting of its own."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from wm_bench.experiments.on_pixels import Condition, pixel_experiment
from wm_bench.pixels.setups import Setup
from wm_bench.pixels.tasks import World
from wm_bench.report import knob
from wm_bench.report.section import LABELS, Section
from wm_bench.runs.experiment import Experiment
from wm_bench.runs.rows import Rows


class Point(NamedTuple):
    name: str
    """Of its condition."""
    condition: Condition
    value: str
    curve: str = ""


def swept_experiment(
    name: str,
    kind: type[Setup],
    points: Callable[[Any], Iterable[Point]],
    axis: str,
    introduction: str,
    **fields: Any,
) -> Experiment:
    """`kind` adds the knob's values to a world's settings, and `points` is given those."""

    def section(rows: Rows, world: World) -> Section:
        series: dict[str, dict[str, Rows]] = {}
        for objective in rows.objectives():
            for point in points(rows.settings):
                cells = rows.where(objective=objective, condition=point.name)
                for variant in sorted({cell.variant for cell in cells}):
                    label = ", ".join(filter(None, [LABELS[objective], point.curve, variant]))
                    series.setdefault(label, {})[point.value] = cells.where(variant=variant)
        values = [*dict.fromkeys(point.value for point in points(rows.settings))]
        return knob.section(series, values, axis, introduction, rows, world)

    return pixel_experiment(
        name,
        lambda setup: {point.name: point.condition for point in points(setup)},
        section,
        presets=lambda world: {n: kind(**vars(own)) for n, own in world.recipes.usual.items()},
        objectives=("jepa",),
        **fields,
    )
