"""Five full objectives trained from pixels, planning to goal images."""

from wm_bench.experiments.on_pixels import defining, pixel_experiment
from wm_bench.pixels.world import WorldFacts
from wm_bench.report import pixels
from wm_bench.report.section import LABELS, Section, listed
from wm_bench.runs.rows import Rows


def section(rows: Rows, world: WorldFacts) -> Section:
    groups = {LABELS[name]: rows.where(objective=name) for name in rows.objectives()}
    references = pixels.references(rows, [*world.floors, "oracle"])
    everyone = groups | references
    ranked = sorted(everyone, key=lambda label: -everyone[label].mean("success"))
    rates = [f"{label} {everyone[label].mean('success'):.0%}" for label in ranked]
    return Section(
        f"Planning from pixels: {world.title}",
        f"Tasks solved: {listed(rates)}.",
        "Every objective trains the same kind of encoder on the same frames. "
        + "The oracle is the same planner on the true simulator. " * ("Oracle" in references)
        + world.rule,
        [
            pixels.success_picture(everyone),
            pixels.probe_picture(groups),
            pixels.table(everyone, world),
            *pixels.loss_pictures(groups),
        ],
    )


EXPERIMENT = pixel_experiment(
    "push",
    lambda world: defining(world.presets("full"), conditions={"grey": {"nuisance": "grey"}}),
    section,
    references=("oracle",),
)
