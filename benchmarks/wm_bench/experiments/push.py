"""Five full objectives trained from pixels, planning to goal images."""

from wm_bench.experiments.on_pixels import Condition, pixel_experiment
from wm_bench.pixels.tasks import World
from wm_bench.report import pixels
from wm_bench.report.matrix import models_of
from wm_bench.report.section import Section
from wm_bench.report.text import listed
from wm_bench.runs.rows import Rows


def section(rows: Rows, world: World) -> Section:
    groups = models_of(rows)
    references = pixels.references(rows, [*world.tasks.floors, *world.tasks.ceilings])
    everyone = groups | references
    ranked = sorted(everyone, key=lambda label: -everyone[label].mean("success"))
    rates = [f"{label} {everyone[label].mean('success'):.0%}" for label in ranked]
    return Section(
        f"Planning from pixels: {world.title}",
        f"Tasks solved: {listed(rates)}.",
        "Every objective trains the same kind of encoder on the same frames. An oracle, if the "
        "world has one, is the same planner on the true simulator. " + world.tasks.rule,
        [
            pixels.success_picture({"": everyone}),
            pixels.probe_picture(groups),
            pixels.table(everyone, world),
            *pixels.loss_pictures(groups),
        ],
    )


EXPERIMENT = pixel_experiment(
    "push",
    {"grey": Condition({"nuisance": "grey"})},
    section,
    presets=lambda world: world.recipes.full,
    ceilings=True,
)
